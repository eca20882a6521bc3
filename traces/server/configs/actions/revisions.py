"""Taking in a config. A worker loads it; see `loading`."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Checkout, Choice
from traces.documents.tpv import Tpv
from traces.server import sites
from traces.server.configs.actions import contents
from traces.server.models import Blob, Revision, RevisionFile, Run
from traces.server.runs import runs
from traces.sources.config import uploads as upload_limits
from traces.sources.config.repository import helm

# Someone is waiting for it, so it goes before the chunks of a review.
LOAD_PRIORITY = 10
# So that the form of an earlier try still works after Back.
TRIES_KEPT = timedelta(days=1)


def upload(
    site_name: str, uploads: list[Upload], options: ImportOptions, *, by: str, message: str = "", commit: str = ""
) -> Revision:
    uploads = checked(uploads, options)
    added = {*options.variable_files, *options.added_variable_files, *options.sources.values()}
    own = [upload for upload in uploads if upload.name not in added]
    if not options.checkout and len(own) == 1 and helm.is_values(own[0]):
        options = options.but(checkout=Checkout(form="helm", choice=Choice(playbook=own[0].name)))
    with transaction.atomic():
        revision = Revision(site=sites.named(site_name), author=by, message=message, commit=commit)
        return create(revision, uploads, options)


def try_again(failed: Revision, uploads: list[Upload], options: ImportOptions, *, by: str) -> Revision:
    """An upload that TPV could not load is kept for a day after its next try."""
    uploads = checked(uploads, options)
    inherited = ("site", "message", "commit", "draft", "base", "supersedes", "checks_upstream")
    kept = {name: getattr(failed, name) for name in inherited}
    with transaction.atomic():
        revision = create(Revision(author=by, **kept), uploads, options, fetched_for=failed)
        Revision.objects.filter(pk=failed.pk, number=None).update(retried_at=timezone.now())
        forget_old_tries()
    return revision


def forget_old_tries() -> None:
    Revision.objects.filter(number=None, retried_at__lt=timezone.now() - TRIES_KEPT).delete()


def with_dispatcher(source: Revision, dispatcher: str, *, by: str) -> Revision:
    """Choose a dispatcher, which then gets every job. With an empty name, the job_conf decides again."""
    if dispatcher and dispatcher not in source.dispatchers:
        raise bad_input("The job_conf has no such dispatcher.")
    options = ImportOptions(**source.options | {"dispatcher": dispatcher or None})
    message = f"With the dispatcher {dispatcher}"[:500] if dispatcher else "As the job_conf routes"
    return _with_options(source, options, by=by, message=message)


def with_tpv(source: Revision, tpv: Tpv, *, by: str) -> Revision:
    """Make a revision of the same config for another version of TPV."""
    options = ImportOptions(**source.options | {"tpv": tpv})
    return _with_options(source, options, by=by, message=f"With TPV {tpv.label}")


def _with_options(source: Revision, options: ImportOptions, *, by: str, message: str) -> Revision:
    """Load the same files again. A draft's edits are in no repository, so it stays a draft of the same base."""
    revision = Revision(site=source.site, author=by, message=message, commit=source.commit)
    if source.draft:
        revision.draft = True
        revision.base = source.base
        revision.supersedes = source
        revision.message = f"{source.message} · {message}"[:500]
    return create(revision, contents.uploads(source), options, fetched_for=source)


def checked(uploads: list[Upload], options: ImportOptions) -> list[Upload]:
    if not uploads:
        raise bad_input("There are no config files. Give .yml, .yaml, .xml or .j2 files, or an archive of them.")
    if options.checkout:
        return upload_limits.checked(uploads, upload_limits.MAX_REPOSITORY_FILES + upload_limits.MAX_FILES)
    return upload_limits.checked(uploads)


@transaction.atomic
def create(
    revision: Revision,
    uploads: list[Upload],
    options: ImportOptions,
    run: Run | None = None,
    fetched_for: Revision | None = None,
) -> Revision:
    revision.options = options.model_dump()
    revision.run = run or runs.enqueue("revision", priority=LOAD_PRIORITY)
    revision.save()
    # In one order everywhere, so that two uploads of the same files cannot deadlock.
    digests = {text: Blob.store(text) for text in sorted({upload.text for upload in uploads})}
    RevisionFile.objects.bulk_create(
        RevisionFile(
            revision=revision,
            role="upload",
            position=position,
            name=upload.name,
            blob_id=digests[upload.text],
            saved=upload.saved.model_dump(exclude_defaults=True),
        )
        for position, upload in enumerate(uploads)
    )
    if fetched_for:
        _keep_fetched(fetched_for, revision)
    return revision


def _keep_fetched(source: Revision, revision: Revision) -> None:
    """What was fetched for the source stands, so that the two differ only by the edit."""
    for file in source.files.filter(role="config", upload="").exclude(url=""):
        file.pk = None
        file.revision = revision
        file.save()
    # It holds what was fetched for other dispatchers. Loading replaces it.
    revision.routing_id = source.routing_id
    revision.save(update_fields=["routing"])
