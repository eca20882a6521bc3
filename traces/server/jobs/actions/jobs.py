"""Imports of jobs that ran. One takes effect whole or not at all, and can be undone or replaced."""

import gzip
import io
import itertools
import time
from collections.abc import Iterable
from typing import IO, cast

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.job import RecordedJob
from traces.documents.job_import import Report, TableOptions
from traces.engine import parallel
from traces.server import audit, sites
from traces.server.configs.actions import tools
from traces.server.jobs.actions import job_names, job_versions, replays, usage
from traces.server.jobs.actions.erased_users import ErasedUsers
from traces.server.models import InactiveVersion, JobImport, Run, Site, StoredJob
from traces.server.models.jobs import note_change
from traces.server.runs import runs
from traces.sources.jobs import job_ids, left_out
from traces.sources.jobs.job_tables import MAX_BYTES, MAX_JSON_LINE, JobTable, Row
from traces.text import wording

BATCH = 1000
LET_IN_AT_ONCE = 5000
# SQLite lets a waiting writer try again only this often.
PAUSE_SECONDS = 0.11
# As many as a request has time to read.
PREVIEW_ROWS = 50_000


def receive(site: Site, name: str, file: IO[bytes], size: int, *, by: str) -> JobImport:
    """Keep the file for a preview. No job is stored yet."""
    if size > MAX_BYTES:
        raise bad_input(
            f"The file is larger than {MAX_BYTES // 1024**2} MB. Split it, or use `vortexui import-jobs`.", name
        )
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=3) as target:
        target.writelines(left_out.kept_lines(file, MAX_JSON_LINE))
    upload = JobImport(site=site, name=name[:255], author=by, gzipped=packed.getvalue())
    table(upload, TableOptions())  # refuses what is no table at all
    upload.save()
    return upload


def table(upload: JobImport, options: TableOptions) -> JobTable:
    return JobTable(upload.name, cast(IO[bytes], gzip.GzipFile(fileobj=io.BytesIO(upload.gzipped))), options)


def history(site: Site) -> QuerySet[JobImport]:
    return site.job_imports.exclude(run=None).select_related("run").defer("gzipped").order_by("-id")


def undoable(site: Site) -> QuerySet[JobImport]:
    return history(site).filter(run__state=Run.Status.DONE, undone_at=None, knows_its_jobs=True)


def numbered(site: Site, number: int) -> JobImport:
    if not (upload := history(site).filter(pk=number).first()):
        raise bad_input(f"{site} has no import {number}.")
    return upload


def earlier_import(site: Site, number: int) -> JobImport:
    """Find an import that is to be undone or replaced."""
    upload = numbered(site, number)
    if upload.undone_at:
        raise bad_input(f"Import {number} has been taken back already.")
    if not upload.knows_its_jobs:
        raise bad_input(
            f"Import {number} was made before imports could be undone. "
            "Import the right file, and let it correct stored jobs."
        )
    if not upload.can_be_undone:
        raise bad_input(f"Import {number} has not stored anything.")
    return upload


def forecast(site: Site, rows: Iterable[Row], replaces: JobImport | None = None, limit: int | None = None) -> Report:
    """Return what an import would report, for its first `limit` rows. Nothing is stored."""
    report = Report()
    names = tools.for_tables(site)
    identified = names.resolved(job_ids.identified(rows))
    staying = site.imported_jobs.exclude(source=replaces) if replaces else site.imported_jobs
    for batch in parallel.chunks(itertools.islice(identified, limit), BATCH):
        recorded = report.note(batch)
        known = staying.filter(galaxy_id__in=[row.job.id for row in recorded]).count()
        report.known += known
        report.added += len(recorded) - known
    report.tool_names = names.remarks()
    report.is_partial = next(identified, None) is not None
    report.taken_back = replaces.jobs.count() if replaces else 0
    return report


@transaction.atomic
def confirm(
    upload: JobImport, options: TableOptions, *, replaces: JobImport | None = None, overwrite: bool = False
) -> None:
    if JobImport.objects.select_for_update().filter(pk=upload.pk, run=None).exists():
        iter(table(upload, options))  # refuses columns without a tool
        upload.options = options.model_dump()
        upload.run = runs.enqueue("job-import")
        upload.replaces = replaces
        upload.overwrites = overwrite
        upload.save(update_fields=["options", "run", "replaces", "overwrites"])


def read_upload(run: Run) -> runs.Step:
    upload = run.jobimport
    report = _stage(upload, table(upload, TableOptions(**upload.options)), run)
    _let_most_in(upload, run, report)

    def finish() -> None:
        _finish(upload, report)
        _announce(upload, report)

    return runs.Step(finish)


def import_now(
    site: Site,
    rows: Iterable[Row],
    *,
    by: str,
    name: str = "recorded jobs",
    replaces: JobImport | None = None,
    overwrite: bool = False,
) -> Report:
    upload = JobImport(site=site, name=name[:255], author=by, replaces=replaces, overwrites=overwrite)
    return import_into(upload, rows)


def import_into(upload: JobImport, rows: Iterable[Row]) -> Report:
    """Save the import and carry it out in this process."""
    # Without a claim, no worker takes it over.
    run = upload.run = Run.objects.create(kind="job-import", queue=Run.Queue.BULK, state=Run.Status.RUNNING)
    upload.save()
    try:
        report = _stage(upload, rows, run)
        _let_most_in(upload, run, report)
        runs.complete(run, runs.Step(lambda: _finish(upload, report)))
    except BaseException as error:
        runs.fail(run, error.problems if isinstance(error, InputError) else [Problem(message="It was interrupted.")])
        raise
    if not Run.objects.filter(pk=run.pk, state=Run.Status.DONE).exists():
        raise bad_input("The import was cancelled, and nothing of it is stored.")
    _announce(upload, report)
    return report


@transaction.atomic
def undo(upload: JobImport, *, by: str) -> int:
    """Return the number of jobs that are deleted, or go back to another import's version."""
    run = Run.objects.select_for_update().filter(jobimport=upload, state__in=Run.UNFINISHED).first()
    if run:  # none of its jobs is in effect, and its command may have been killed
        runs.cancel(run, by=by)
        audit.record(by, "cancelled", f"import {upload.pk}", upload.site)
        return 0
    site = sites.locked(upload.site)
    taken_back = _take_back(earlier_import(site, upload.pk))
    audit.record(by, "undid", f"import {upload.pk}, of {wording.count(taken_back, 'job')}", site)
    replays.refresh(site)
    return taken_back


def _stage(upload: JobImport, rows: Iterable[Row], run: Run) -> Report:
    """New jobs wait as arriving, and stored jobs get an inactive version. Nothing that a page shows changes yet."""
    report = Report()
    names = tools.for_tables(upload.site)
    try:
        with transaction.atomic():
            if runs.lock(run):  # an earlier attempt may have been interrupted
                upload.take_back_unfinished()
                upload.inactive_versions.all().delete()
        # A row without an id gets one from what the file says, so names are resolved only after that.
        resolved = names.resolved(job_ids.identified(rows))
        for batch in parallel.chunks(ErasedUsers(upload.site).among(resolved), BATCH):
            read = report.note(batch)
            jobs = [job_versions.as_job(upload.site, recorded, upload) for recorded in read]
            if not _stage_batch(upload, read, jobs, run, report):
                break
    except BaseException as error:
        if isinstance(error, InputError | KeyboardInterrupt) and runs.still_claimed(run).exists():
            upload.inactive_versions.all().delete()
        raise
    upload.inactive_versions.filter(source__run__state=Run.Status.FAILED).delete()
    report.tool_names = names.remarks()
    return report


@transaction.atomic
def _stage_batch(upload: JobImport, read: list[RecordedJob], jobs: list[StoredJob], run: Run, report: Report) -> bool:
    if not runs.lock(run):
        return False
    runs.still_claimed(run).update(touched_at=timezone.now())
    site = sites.locked(upload.site)
    galaxy_ids = [job.galaxy_id for job in jobs]
    job_versions.make_way(site, galaxy_ids)
    same_ids = site.imported_jobs.filter(galaxy_id__in=galaxy_ids)
    stored = {job.galaxy_id: job for job in same_ids.only("site", "galaxy_id", "packed", "source", "arriving")}
    new = [job for job in jobs if job.galaxy_id not in stored]
    for job in new:
        job.arriving = run
    StoredJob.objects.bulk_create(new)
    InactiveVersion.objects.bulk_create(
        job_versions.as_inactive(job, stored[job.galaxy_id]) for job in jobs if job.galaxy_id in stored
    )
    job_names.note(upload.site, (recorded for recorded in read if recorded.job.id not in stored))
    usage.stage(upload, read, stored | {job.galaxy_id: job for job in new})
    known = sum(not upload.replaces_id or job.source_id != upload.replaces_id for job in stored.values())
    report.known += known
    report.added += len(jobs) - known
    return True


def _let_most_in(upload: JobImport, run: Run, report: Report) -> None:
    """Let the jobs in once all are read, and in steps: a million in one transaction would block other writers."""
    if report.added < 2 * LET_IN_AT_ONCE:
        return
    numbers = list(StoredJob.objects.filter(arriving=run).order_by("pk").values_list("pk", flat=True))
    for chunk in parallel.chunks(numbers, LET_IN_AT_ONCE):
        with transaction.atomic():
            if not runs.lock(run):
                return
            runs.still_claimed(run).update(touched_at=timezone.now())
            sites.locked(upload.site)
            JobImport.objects.filter(pk=upload.pk).update(is_entering=True)
            overtaken = job_versions.let_in(upload, StoredJob.objects.filter(arriving=run, pk__in=chunk))
        report.added -= overtaken
        report.known += overtaken
        time.sleep(PAUSE_SECONDS)


def _finish(upload: JobImport, report: Report) -> None:
    site = sites.locked(upload.site)
    replaced = undoable(site).filter(pk=upload.replaces_id).first() if upload.replaces_id else None
    if replaced and not (report.added or report.known):
        raise bad_input(f"No row can be used, so import {replaced.pk} stays as it is.", upload.name)
    if JobImport.objects.filter(pk=upload.pk, is_entering=True).update(is_entering=False):
        note_change(site.pk)
    overtaken, report.updated = job_versions.bring_in(upload)
    report.added -= overtaken
    report.known += overtaken
    if replaced:
        report.taken_back = _take_back(replaced, upload)
    report.of_other_tools = upload.usages.filter(tool="").count()
    report.with_usage -= report.of_other_tools
    JobImport.objects.filter(pk=upload.pk).update(gzipped=b"", report=report)


def _take_back(upload: JobImport, successor: JobImport | None = None) -> int:
    taken_back = job_versions.withdraw(upload, successor)
    upload.site.sizings.filter(run__state__in=Run.ENDED).delete()
    report = Report(**upload.report or {})
    report.problems = []  # they quote its cells
    report.tool_names = []
    JobImport.objects.filter(pk=upload.pk).update(undone_at=timezone.now(), report=report)
    return taken_back


def _announce(upload: JobImport, report: Report) -> None:
    if changed := report.added + report.updated:
        audit.record(upload.author, "uploaded", wording.count(changed, "job"), upload.site)
    if upload.replaces_id:
        audit.record(upload.author, "replaced", f"import {upload.replaces_id} by import {upload.pk}", upload.site)
    if changed or report.taken_back:
        replays.refresh(upload.site)
