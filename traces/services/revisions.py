"""Uploading, drafting and deploying."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from traces.analysis import editing
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.models import Blob, Deployment, Revision, RevisionFile, Run, Site
from traces.services import audit, contents, replays, runs, sites
from traces.sources import uploads as upload_limits

# Someone is waiting for it, so it goes before the chunks of a review.
LOAD_PRIORITY = 10


def upload(
    site_name: str, uploads: list[Upload], options: ImportOptions, *, by: str, message: str = "", commit: str = ""
) -> Revision:
    uploads = _checked(uploads)
    with transaction.atomic():
        return create(
            Revision(site=sites.named(site_name), author=by, message=message, commit=commit), uploads, options
        )


def try_again(failed: Revision, uploads: list[Upload], options: ImportOptions, *, by: str) -> Revision:
    """An upload that TPV could not load is kept only until its next try."""
    uploads = _checked(uploads)
    kept = {name: getattr(failed, name) for name in ("site", "message", "commit", "draft", "base", "checks_upstream")}
    with transaction.atomic():
        revision = create(Revision(author=by, **kept), uploads, options)
        _keep_fetched(failed, revision)
        Revision.objects.filter(pk=failed.pk, number=None).delete()
    return revision


def _keep_fetched(source: Revision, revision: Revision) -> None:
    """What was fetched for the source stands, so that the two differ only by the edit."""
    for file in source.files.filter(role="config", upload="").exclude(url=""):
        file.pk, file.revision = None, revision
        file.save()


def draft(source: Revision, texts: dict[str, str], *, by: str, message: str, upstream: bool = False) -> Revision:
    """Once loaded, a draft is reviewed against the revision that it grew from."""
    uploads = _checked(
        [Upload(name=each.name, text=texts.get(each.name, each.text)) for each in contents.uploads(source)]
    )
    base = source.base if source.draft and source.base and not source.deployments.exists() else source
    revision = Revision(
        site=source.site, author=by, message=message[:500], draft=True, base=base, checks_upstream=upstream
    )
    with transaction.atomic():
        create(revision, uploads, ImportOptions(**source.options))
        if not upstream:
            _keep_fetched(source, revision)
    return revision


def edit(source: Revision, name: str, text: str, *, by: str, message: str = "") -> Revision:
    original = source.files.get(role="upload", name=name).text
    return draft(
        source,
        {name: editing.with_line_ends_of(original, text)},
        by=by,
        message=message or (source.draft and source.message) or f"Edit {name}",
    )


def take_offline(source: Revision, destination: str, *, by: str) -> Revision:
    texts = editing.take_offline(
        contents.config(source), contents.config_files(source), contents.uploads(source), destination
    )
    return draft(source, texts, by=by, message=f"What if {destination} goes offline?")


def check_upstream(source: Revision, *, by: str) -> Revision:
    if not source.files.exclude(url="").exists():
        raise bad_input("This revision has no file from a URL.")
    return draft(source, {}, by=by, message="Upstream changes", upstream=True)


def with_dispatcher(source: Revision, dispatcher: str, *, by: str) -> Revision:
    if dispatcher not in source.dispatchers:
        raise bad_input("The job_conf has no such dispatcher.")
    options = ImportOptions(**source.options | {"dispatcher": dispatcher})
    message = f"With the dispatcher {dispatcher}"[:500]
    return upload(source.site.name, contents.uploads(source), options, by=by, message=message, commit=source.commit)


def patch(revision: Revision) -> str:
    return editing.patch(contents.uploads(revision.base) if revision.base else [], contents.uploads(revision))


def _checked(uploads: list[Upload]) -> list[Upload]:
    if not uploads:
        raise bad_input("There are no config files. Give .yml, .yaml, .xml or .j2 files, or an archive of them.")
    return upload_limits.checked(uploads)


def create(revision: Revision, uploads: list[Upload], options: ImportOptions, run: Run | None = None) -> Revision:
    revision.options = options.model_dump()
    revision.run = run or runs.enqueue("revision", Run.Queue.BULK, priority=LOAD_PRIORITY)
    revision.save()
    # In one order everywhere, so that two uploads of the same files cannot deadlock.
    digests = {text: Blob.store(text) for text in sorted({each.text for each in uploads})}
    RevisionFile.objects.bulk_create(
        RevisionFile(revision=revision, role="upload", position=position, name=each.name, blob_id=digests[each.text])
        for position, each in enumerate(uploads)
    )
    return revision


@transaction.atomic
def deploy(revision: Revision, *, by: str, at: datetime | None = None) -> Deployment:
    """`at` is for a deploy that is recorded late. It may not precede the one that it replaces."""
    if revision.number is None:
        raise bad_input("Only a revision that TPV has loaded can be marked as deployed.")
    site: Site = sites.locked(revision.site)
    current, now = site.deployment, timezone.now()
    if current and current.revision_id == revision.pk:
        return current
    if at and (at > now or (current and at < current.at)):
        raise bad_input("The time must lie between the last deployment and now.")
    site.deployments.filter(until=None).update(until=at or now)
    deployment = Deployment.objects.create(site=site, revision=revision, by=by, at=at or now)
    audit.record(by, "deployed", revision, site)
    replays.refresh(Site.objects.get(pk=site.pk))
    return deployment
