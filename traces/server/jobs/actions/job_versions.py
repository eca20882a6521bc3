"""Decides which import's version of a job is active.

If several imports contain a job, one version is active. The others are kept, so that undoing any import leaves the job
as the remaining imports would have left it.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from traces.documents.job import RecordedJob
from traces.engine import parallel
from traces.server.jobs.actions import job_names, usage
from traces.server.models import (
    InactiveVersion,
    JobImport,
    ReviewedJob,
    Run,
    Site,
    StoredJob,
    StoredRecord,
    pack,
    unpack,
)
from traces.server.models.jobs import note_change

_BATCH = 500
_SHARED = ("email", "username", "settled", "source_id")


def as_job(
    site: Site, recorded: RecordedJob, source: JobImport | None, imported_at: datetime | None = None
) -> StoredJob:
    job = recorded.job
    assert job.id
    if job.usage:  # it has rows of its own, so that it can be added to any version
        recorded = recorded.but(job=job.but(usage=None))
    email, username = (job.user.email, job.user.effective_username) if job.user else ("", "")
    return StoredJob(
        site=site,
        galaxy_id=job.id,
        tool_id=job.tool.id,
        email=email,
        username=username,
        destination=recorded.destination or "",
        failure=recorded.fate.failure or "",
        unrouted=recorded.fate.unrouted or "",
        state=recorded.fate.state or "",
        was_resubmitted=recorded.fate.resubmissions > 0,
        settled=job.untyped_params and recorded.fate.is_final,
        time=recorded.time or imported_at or timezone.now(),
        packed=pack(recorded),
        source=source,
    )


def overwrite(number: int, new: StoredJob) -> None:
    """Give the stored job with this number all that `new` says. It keeps its address."""
    columns = (*_SHARED, "tool_id", "destination", "failure", "unrouted", "state", "was_resubmitted", "time", "packed")
    StoredJob.objects.filter(pk=number).update(
        edition=F("edition") + 1, **{name: getattr(new, name) for name in columns}
    )


def inactive_copy(job: StoredJob) -> InactiveVersion:
    return InactiveVersion(job=job, packed=job.packed, **{name: getattr(job, name) for name in _SHARED})


def _are_equal(new: bytes, stored: bytes) -> bool:
    """The stored job may be the same in an earlier version's form."""
    return new == stored or new == pack(unpack(RecordedJob, stored))


def as_inactive(other: StoredJob, stored: StoredJob) -> InactiveVersion:
    packed = b"" if _are_equal(bytes(other.packed), bytes(stored.packed)) else other.packed
    return InactiveVersion(job=stored, packed=packed, **{name: getattr(other, name) for name in _SHARED})


def bring_in(upload: JobImport) -> tuple[int, int]:
    """Put all that an import has read into effect, under the site's lock.

    Return how many of its jobs another import has brought meanwhile, and how many stored jobs it has changed.
    """
    site = upload.site
    overtaken = let_in(upload, StoredJob.objects.filter(arriving=upload.run))
    is_recorded = Exists(StoredRecord.objects.filter(job=OuterRef("job")))  # the recorder saw more than any import
    better = upload.inactive_versions.exclude(packed=b"").exclude(is_recorded)
    if not upload.overwrites:
        # The first full version stays, since it has the user's roles and tags nearest to the job's time.
        better = better.filter(settled=True, job__settled=False)
    if upload.replaces:
        better = better.exclude(job__source=upload.replaces)
    changed = list(better.values_list("pk", flat=True))
    for chunk in parallel.chunks(changed, _BATCH):
        _swap(site, list(InactiveVersion.objects.filter(pk__in=chunk).select_related("job")))
    return overtaken, len(changed)


def make_way(site: Site, galaxy_ids: Iterable[object], upload: JobImport | None = None) -> None:
    """Send jobs with these ids back to waiting, if another import has let them in and has not ended.

    Its command may have been killed, so nothing may build on them. The site must be locked.
    """
    for number, run in site.job_imports.filter(is_entering=True).values_list("pk", "run"):
        if not upload or number != upload.pk:
            site.jobs.filter(source=number, arriving=None, galaxy_id__in=galaxy_ids).update(arriving=run)


def let_in(upload: JobImport, arriving: QuerySet[StoredJob]) -> int:
    """Let jobs in, under the site's lock. Return how many of them another import has brought meanwhile."""
    site = upload.site
    make_way(site, arriving.values("galaxy_id"), upload)
    overtaken = arriving.filter(Exists(site.imported_jobs.filter(galaxy_id=OuterRef("galaxy_id"))))
    numbers = list(overtaken.values_list("pk", flat=True))
    for chunk in parallel.chunks(numbers, _BATCH):
        late = {job.galaxy_id: job for job in StoredJob.objects.filter(pk__in=chunk)}
        stored = site.imported_jobs.filter(galaxy_id__in=late)
        InactiveVersion.objects.bulk_create(as_inactive(late[job.galaxy_id], job) for job in stored)
        for job in stored:
            late[job.galaxy_id].usages.update(job=job)
        usage.follow(site, {job.pk: unpack(RecordedJob, job.packed).job for job in stored})
        StoredJob.objects.filter(pk__in=chunk).only("id").delete()
    if arriving.update(arriving=None):
        note_change(site.pk)
    return len(numbers)


def withdraw(upload: JobImport, successor: JobImport | None = None) -> int:
    """Take out all that an import has stored, under the site's lock. Return how many of its versions were active."""
    upload.inactive_versions.all().delete()
    upload.usages.all().delete()
    InactiveVersion.objects.filter(job__source=upload, source__run__state=Run.Status.FAILED).delete()
    active_count = upload.jobs.count()
    inherited = upload.jobs.filter(Exists(InactiveVersion.objects.filter(job=OuterRef("pk"))))
    for chunk in parallel.chunks(list(inherited.values_list("pk", flat=True)), _BATCH):
        versions: dict[int, list[InactiveVersion]] = {}
        for version in InactiveVersion.objects.filter(job__in=chunk).select_related("job"):
            versions.setdefault(version.job_id, []).append(version)
        numbers = {version.source_id for rivals in versions.values() for version in rivals}
        sources = JobImport.objects.select_related("run").defer("gzipped", "report").in_bulk(numbers - {None})
        unfinished = {
            source.pk: source.run
            for source in sources.values()
            if source.run and not source.run.is_done and source != successor
        }
        heirs = []
        for rivals in versions.values():
            usable = [version for version in rivals if version.source_id not in unfinished] or rivals
            heirs.append(_heir(usable, sources, upload, successor))
        _swap(upload.site, heirs)
        for number, run in unfinished.items():
            if StoredJob.objects.filter(pk__in=chunk, source=number).update(arriving=run):
                note_change(upload.site_id)
    upload.inactive_versions.all().delete()
    for chunk in parallel.chunks(list(upload.jobs.values_list("pk", flat=True)), _BATCH):
        StoredJob.objects.filter(pk__in=chunk).only("id").delete()
    job_names.prune(upload.site)
    return active_count


def _heir(
    versions: list[InactiveVersion], sources: dict[int, JobImport], going: JobImport, successor: JobImport | None
) -> InactiveVersion:
    """Choose as if the other imports ran again in order, and the successor in the place of the one that goes."""

    def turn(version: InactiveVersion) -> int:
        takes_its_place = successor and version.source_id == successor.pk and not successor.overwrites
        return going.pk if takes_its_place else version.source_id or 0

    heir, *later = sorted(versions, key=turn)
    for version in later:
        is_meant_to_win = version.source_id and sources[version.source_id].overwrites
        if is_meant_to_win or (version.settled and not heir.settled):
            heir = version
    if successor and not heir.settled and not (heir.source_id and sources[heir.source_id].overwrites):
        return next((version for version in versions if version.source_id == successor.pk), heir)
    return heir


def _swap(site: Site, versions: Sequence[InactiveVersion]) -> None:
    """Make each version active, and keep the job's former version as inactive. The job keeps its address."""
    outgoing = []
    taking_effect: dict[int, RecordedJob] = {}
    same: dict[int | None, list[int]] = {}
    for version in versions:
        old = version.job
        if not version.packed:
            same.setdefault(version.source_id, []).append(old.pk)
            outgoing.append(as_inactive(old, old))
            continue
        taking_effect[old.pk] = unpack(RecordedJob, version.packed)
        new = as_job(site, taking_effect[old.pk], None, old.time)
        new.source_id = version.source_id
        overwrite(old.pk, new)
        InactiveVersion.objects.filter(job=old, packed=b"").update(packed=old.packed)
        outgoing.append(inactive_copy(old))
        if (old.email, old.username) != (new.email, new.username):
            ReviewedJob.objects.filter(recorded=old).delete()  # erasure finds these through the job's user
    for source, numbers in same.items():
        StoredJob.objects.filter(pk__in=numbers).update(source=source)
    InactiveVersion.objects.filter(pk__in=[version.pk for version in versions]).delete()
    InactiveVersion.objects.bulk_create(outgoing)
    if taking_effect:
        job_names.note(site, taking_effect.values())
        usage.follow(site, {number: recorded.job for number, recorded in taking_effect.items()})
        note_change(site.pk)
