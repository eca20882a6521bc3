"""Storing jobs that ran."""

import gzip
import hashlib
import io
from collections import Counter
from collections.abc import Iterable
from typing import IO, cast

from django.db import transaction
from django.utils import timezone

from traces.analysis import wording
from traces.documents.base import Document, Problem, bad_input
from traces.documents.job import RecordedJob, Unknown
from traces.models import Job, JobImport, Run, Site, pack
from traces.services import audit, replays, runs
from traces.sources import left_out
from traces.sources.job_tables import MAX_BYTES, MAX_JSON_LINE, JobTable, Row, TableOptions
from traces.workflows import parallel

BATCH = 1000
PROBLEMS_KEPT = 200


class Report(Document):
    added: int = 0
    known: int = 0
    updated: int = 0  # of the known
    bad: int = 0
    problems: list[Problem] = []
    lacks: list[Unknown] = []
    unrouted: Counter[str] = Counter()


def receive(site: Site, name: str, file: IO[bytes], size: int, *, by: str) -> JobImport:
    """Keeps the file for a preview. No job is stored yet."""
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


@transaction.atomic
def confirm(upload: JobImport, options: TableOptions) -> None:
    if JobImport.objects.select_for_update().filter(pk=upload.pk, run=None).exists():
        iter(table(upload, options))  # refuses columns without a tool
        upload.options, upload.run = options.model_dump(), runs.enqueue("job-import", Run.Queue.BULK)
        upload.save(update_fields=["options", "run"])


def read_upload(run: Run) -> runs.Step:
    upload = run.jobimport
    Job.objects.filter(arriving=run).only("id").delete()  # from an attempt that was interrupted
    report = store(upload.site, table(upload, TableOptions(**upload.options)), run)

    def finish() -> None:
        Job.objects.filter(arriving=run).update(arriving=None)
        JobImport.objects.filter(pk=upload.pk).update(gzipped=b"", report=report.model_dump(mode="json"))
        _announce(upload.site, report, upload.author)

    return runs.Step(finish)


def import_now(site: Site, rows: Iterable[Row], *, by: str) -> Report:
    report = store(site, rows)
    _announce(site, report, by)
    return report


def _announce(site: Site, report: Report, by: str) -> None:
    if changed := report.added + report.updated:
        audit.record(by, "uploaded", wording.count(changed, "job"), site)
        replays.refresh(site)


def store(site: Site, rows: Iterable[Row], run: Run | None = None) -> Report:
    report, repeats = Report(), Counter[str]()
    for batch in parallel.chunks(rows, BATCH):
        problems = [row for row in batch if isinstance(row, Problem)]
        report.bad += len(problems)
        report.problems += problems[: PROBLEMS_KEPT - len(report.problems)]
        recorded = [row for row in batch if isinstance(row, RecordedJob)]
        report.lacks = list(dict.fromkeys([*report.lacks, *(fact for row in recorded for fact in row.job.unknown)]))
        report.unrouted.update(row.fate.unrouted for row in recorded if row.fate.unrouted)
        jobs = {job.galaxy_id: job for job in reversed([_job(site, row, repeats, run) for row in recorded])}
        with transaction.atomic():
            if run and not runs.lock(run):
                break
            # Jobs that another import is still bringing in must stay if that one fails.
            site.jobs.filter(galaxy_id__in=jobs).exclude(arriving=None).exclude(arriving=run).update(arriving=None)
            known = set(site.jobs.filter(galaxy_id__in=jobs).values_list("galaxy_id", flat=True))
            new = [job for number, job in reversed(jobs.items()) if number not in known]
            Job.objects.bulk_create(new, ignore_conflicts=True)
            report.updated += _settle(site, [job for job in jobs.values() if job.settled and job.galaxy_id in known])
        report.added += len(new)
        report.known += len(recorded) - len(new)
    return report


def _settle(site: Site, ended: list[Job]) -> int:
    """Replaces records from a table, or from before the job had ended. The first full record stays, since it has the
    user's roles and tags nearest to the job's time."""
    by_id = {job.galaxy_id: job for job in ended}
    outdated = site.jobs.filter(galaxy_id__in=by_id, settled=False).values_list("galaxy_id", "id")
    newer = []
    for galaxy_id, pk in outdated:
        by_id[galaxy_id].pk = pk
        newer.append(by_id[galaxy_id])
    fields = ["tool_id", "email", "username", "destination", "failure", "unrouted", "settled", "time", "packed"]
    return Job.objects.bulk_update(newer, fields, batch_size=100)


def _job(site: Site, row: RecordedJob, repeats: Counter[str], run: Run | None) -> Job:
    job = row.job
    if not job.id:
        # From its content, so that a second import of the file adds nothing while equal rows stay two jobs.
        content = row.model_dump_json(exclude_defaults=True, exclude={"fate"})
        digest = hashlib.sha256(content.encode()).hexdigest()[:12]
        repeats[digest] += 1
        job.id = f"row-{digest}-{repeats[digest]}"
    email, username = (job.user.email, job.user.effective_username) if job.user else ("", "")
    return Job(
        site=site,
        galaxy_id=job.id,
        tool_id=job.tool.id,
        email=email,
        username=username,
        destination=row.destination or "",
        failure=row.fate.failure or "",
        unrouted=row.fate.unrouted or "",
        settled=job.untyped_params and row.fate.is_final,
        time=row.time or timezone.now(),
        packed=pack(row),
        arriving=run,
    )
