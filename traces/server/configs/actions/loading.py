"""A worker's side of an upload: find the files that TPV reads, then have TPV load them."""

from contextlib import suppress

from traces.documents.base import InputError, Problem
from traces.documents.files import ImportOptions, Upload
from traces.engine.client import Engine
from traces.redaction import discovery
from traces.server import audit, sites
from traces.server.configs.actions import contents, findings, private_texts, revisions, tpv_versions
from traces.server.models import Blob, Revision, Run
from traces.server.models.revisions import UNCHECKED
from traces.server.runs import runs
from traces.sources.config import fetch
from traces.storage import stored
from traces.workflows import explaining, importing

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


class Loaded:
    """What TPV makes of a config, in its stored form, which takes too long to make while the site is locked."""

    def __init__(self, engine: Engine, uploads: list[Upload], options: ImportOptions) -> None:
        self.uploads = uploads
        self.options = options
        self.tpv_version = engine.config.tpv_version
        self.config = stored.write(engine.config)
        self.dump = stored.write(engine.dump())
        self.private = discovery.private_in_engine(engine, uploads, options.variables)

    def store(self, revision: Revision, number: int | None = None) -> None:
        """Lint comes afterwards, since it takes most of the time. A commit has its number beforehand."""
        revision.number = number or sites.take_numbers(revision.site, 1)
        revision.tpv_version = self.tpv_version
        revision.config_id = Blob.store(self.config)
        revision.dump_id = Blob.store(self.dump)
        revision.checks_digest = UNCHECKED
        revision.save()
        private_texts.store(revision, self.private)
        if not revision.followed:
            audit.record(revision.author, "uploaded", revision, revision.site)

    def store_as_new(self, revision: Revision, imported: importing.Imported) -> None:
        """Store a revision that a worker has made itself, and that nobody has uploaded."""
        revisions.create(revision, self.uploads, self.options, runs.already_done("revision"))
        store_files(revision, imported)
        self.store(revision)
        findings.request_check(revision)


def request_warm_up(revision: Revision) -> None:
    runs.enqueue("warm-up", Run.Queue.QUICK, priority=-1, about=revision)


def warm_up(run: Run) -> runs.Step:
    """The first trace on a new revision then need not wait for TPV to load it."""
    with suppress(InputError):  # the revision's own run reports that
        explaining.prepare(contents.engine(runs.subject(run, Revision)))
    return runs.Step()
