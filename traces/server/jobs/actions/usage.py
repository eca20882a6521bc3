"""What stored jobs used. It comes with any import, also for a job that is already there."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from traces.documents.job import Job, RecordedJob, Used, tool_family, tool_name
from traces.server.models import InactiveVersion, JobImport, JobUsage, Run, Site, StoredJob, unpack
from traces.sizing import peaks

MOST_PLOTTED = 2000


class Measure(NamedTuple):
    """All imports' word on one job."""

    job_id: int
    size_gb: float | None
    mem_gb: float | None
    runtime_s: float | None
    cpu_s: float | None
    out_of_memory: bool | None
    state: str
    granted_mem_gb: float | None
    granted_cores: float | None

    @property
    def used(self) -> Used:
        fields = {name: getattr(self, name) for name in Used.model_fields}
        return Used.model_validate(fields | {"state": self.state or None})


def stage(upload: JobImport, read: Sequence[RecordedJob], stored: dict[str, StoredJob]) -> None:
    """`stored` has each job's row, by Galaxy's id. Nothing of it counts until the import has ended."""
    rows = []
    for recorded in read:
        job = recorded.job
        if not job.usage or recorded.fate.unrouted:  # a copy from the job cache has the metrics of its original
            continue
        row = stored[job.id or ""]
        in_effect = job if row.arriving_id else unpack(RecordedJob, row.packed).job
        rows.append(as_row(job.usage, _short_name(job), in_effect, site=upload.site, job=row, source=upload))
    JobUsage.objects.bulk_create(rows)


def as_row(used: Used, named_tool: str, in_effect: Job, **keys: Any) -> JobUsage:
    fields = dict(used) | {"state": used.state or "", "named_tool": named_tool}
    return JobUsage(**keys, **fields, **_of_job(in_effect, named_tool))


def _short_name(job: Job) -> str:
    return tool_name(job.tool.id).lower()


def _of_job(job: Job, named_tool: str) -> dict[str, Any]:
    """Rows of the recorder and of earlier releases name no tool, and are taken to be the job's."""
    is_its_own = named_tool in ("", _short_name(job))
    return {"tool": tool_family(job.tool.id) if is_its_own else "", "size_gb": peaks.size_of(job)}


def follow(site: Site, jobs: Mapping[int, Job]) -> None:
    """These stored jobs have another version now."""
    measured = set(JobUsage.objects.filter(job__in=list(jobs)).values_list("job", "named_tool"))
    changed = 0
    for number, named_tool in measured:
        fields = _of_job(jobs[number], named_tool)
        changed += JobUsage.objects.filter(job=number, named_tool=named_tool).exclude(**fields).update(**fields)
    if changed:
        site.sizings.update(basis="")


def rows_of(site: Site) -> QuerySet[JobUsage]:
    """Return the rows that count."""
    rows = JobUsage.objects.filter(site=site).exclude(tool="")
    imports = site.job_imports.filter(Q(run__state__in=Run.UNFINISHED) | Q(overwrites=True, run__state=Run.Status.DONE))
    states = dict(imports.values_list("pk", "run__state"))
    if unfinished := [number for number, state in states.items() if state in Run.UNFINISHED]:
        rows = rows.exclude(source__in=unfinished)
    if correcting := states.keys() - unfinished:
        # A correction takes the place of all that earlier imports said of its jobs, also where its cells are empty.
        is_later = Q(
            source__in=correcting, source__gt=Coalesce(OuterRef("source_id"), 0, output_field=BigIntegerField())
        )
        rows = rows.exclude(Exists(StoredJob.objects.filter(is_later, pk=OuterRef("job"))))
        rows = rows.exclude(Exists(InactiveVersion.objects.filter(is_later, job=OuterRef("job"))))
    return rows


def _merged(rows: QuerySet[JobUsage]) -> dict[int, Measure]:
    merged: dict[int, Measure] = {}
    row: Any
    for row in rows.order_by("id").values_list(*Measure._fields):
        if earlier := merged.get(row[0]):
            row = (old if new in (None, "") else new for old, new in zip(earlier, row, strict=True))
        measure = Measure._make(row)
        merged[measure.job_id] = measure
    return merged


def of_tool(site: Site, tool: str) -> list[Measure]:
    """Return the measures in the tool's last `MOST_PLOTTED` rows."""
    rows = rows_of(site).filter(tool=tool)
    first = rows.order_by("-id").values_list("id", flat=True)[MOST_PLOTTED - 1 : MOST_PLOTTED].first()
    return list(_merged(rows.filter(pk__gte=first or 0)).values())


def of_job(job: StoredJob) -> Used | None:
    measure = _merged(rows_of(job.site).filter(job=job)).get(job.pk)
    return measure.used if measure else None


def jobs_with_usage(site: Site, rows: Iterable[StoredJob]) -> list[Job]:
    jobs = {row.pk: row.document.job for row in rows}
    for number, measure in _merged(rows_of(site).filter(job__in=list(jobs))).items():
        jobs[number].usage = measure.used
    return list(jobs.values())
