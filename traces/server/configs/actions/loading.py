"""A worker's side of an upload: find the files that TPV reads, then have TPV load them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from traces.documents.base import InputError, Problem
from traces.documents.files import ImportOptions
from traces.documents.findings import Findings
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.server import audit, sites
from traces.server.configs.actions import contents, tpv_versions
from traces.server.models import Blob, Revision, Run
from traces.server.models.revisions import UNCHECKED
from traces.server.runs import runs
from traces.sources.config import fetch
from traces.storage import stored
from traces.workflows import explaining, importing, linting

UNCHANGED = "Nothing has changed upstream."


def assemble(run: Run) -> runs.Step:
    revision = run.revision
    options = ImportOptions(**revision.options)
    uploads = contents.uploads(revision)
    fetched = contents.remote_texts(revision)
    if revision.checks_upstream:
        uploads = [upload for upload in uploads if upload.name not in options.sources.values()]
        options.sources = {}
    imported = importing.assemble(uploads, options, lambda url: fetched.get(url) or fetch.fetch(url))
    imported.tpv = tpv_versions.settled(revision, imported.tpv)
    if revision.checks_upstream and revision.base:
        before = {file.url: file for file in contents.all_files(revision.base) if file.url}
        files = [*imported.files, *(imported.routing.other_files if imported.routing else ())]
        remote = [(file, before[file.url]) for file in files if file.url in before]
        if all(new.text == old.text for new, old in remote):
            raise InputError(Problem(message=UNCHANGED, code="unchanged-upstream"))
        for new, old in remote:
            new.name = old.name  # or the review would show one file gone and another added

    def store() -> None:
        store_files(revision, imported)
        options.checkout = imported.checkout
        Revision.objects.filter(pk=revision.pk).update(options=options)
        if not revision.draft:
            request_warm_up(revision)

    return runs.Step(store, parts=[])


def store_files(revision: Revision, imported: importing.Imported) -> None:
    revision.files.filter(role="config").delete()
    digests = {text: Blob.store(text) for text in sorted({file.text for file in imported.files})}
    for position, file in enumerate(imported.files):
        fields = dict(file) | {"upload": file.upload or "", "url": file.url or ""}
        revision.files.create(role="config", position=position, blob_id=digests[fields.pop("text")], **fields)
    revision.dispatcher = imported.dispatcher or ""
    revision.dispatchers = imported.dispatchers
    revision.vaulted = imported.vaulted
    revision.tpv = imported.tpv.model_dump()
    revision.save(update_fields=["dispatcher", "dispatchers", "vaulted", "tpv"])
    contents.store_routing(revision, imported.routing)


@dataclass
class Loaded:
    """With the documents in their stored form, which takes too long to make while the site is locked."""

    tpv_version: str
    config: str
    dump: str
    findings: str
    checks_digest: str = ""

    @classmethod
    def by(cls, engine: Engine, installed: Sequence[str] = ()) -> "Loaded":
        loaded = cls.unchecked(engine)
        loaded.findings = stored.write(Findings(findings=linting.findings(engine, installed)))
        loaded.checks_digest = site_findings.checks_digest(installed)
        return loaded

    @classmethod
    def unchecked(cls, engine: Engine) -> "Loaded":
        config = stored.write(engine.config)
        dump = stored.write(engine.dump())
        return cls(engine.config.tpv_version, config, dump, "", UNCHECKED)

    def store(self, revision: Revision, number: int | None = None) -> None:
        """A commit has its number beforehand."""
        revision.number = number or sites.take_numbers(revision.site, 1)
        revision.tpv_version = self.tpv_version
        revision.config_id = Blob.store(self.config)
        revision.dump_id = Blob.store(self.dump)
        revision.findings_id = Blob.store(self.findings) if self.findings else None
        revision.checks_digest = self.checks_digest
        revision.save()
        if not revision.followed:
            audit.record(revision.author, "uploaded", revision, revision.site)


def request_warm_up(revision: Revision) -> None:
    runs.enqueue("warm-up", Run.Queue.QUICK, priority=-1, arguments=runs.About(revision=revision.pk))


def warm_up(run: Run) -> runs.Step:
    """The first trace on a new revision then need not wait for TPV to load it."""
    revision = Revision.objects.filter(pk=runs.about(run).revision).first()
    with suppress(InputError):  # the revision's own run reports that
        if revision:
            explaining.prepare(contents.engine(revision))
    return runs.Step()
