"""A worker's side of sizing. Each part sizes some of the tools."""

from collections.abc import Iterator
from functools import partial

from django.db.models import Count

from traces.documents.base import Document, bad_input
from traces.documents.job import Job
from traces.engine import parallel
from traces.server.configs.actions import contents
from traces.server.jobs.actions import usage
from traces.server.models import Run, Site, StoredJob, StoredSizing, pack, unpack
from traces.server.runs import runs
from traces.server.sizing.actions import sizing
from traces.sizing import peaks
from traces.sizing.documents import Sizing
from traces.workflows import sizing as steps

# Each part loads the edited config anew, so it must not be small. But a review should not wait long for its turn.
JOBS_IN_A_PART = 50_000
TOOLS_IN_A_PART = 50
_JOBS_READ_AT_ONCE = 500


class _Part(Document):
    tools: list[str] = []
    shared_peaks: set[float]


def plan(run: Run) -> runs.Step:
    rows = usage.rows_of(runs.owner(run, StoredSizing).site)
    uses = rows.values_list("tool", "mem_gb", "granted_mem_gb", "out_of_memory", "state", named=True)
    shared = peaks.shared_in((use.tool, use) for use in uses.iterator())
    parts = [_Part(shared_peaks=shared)]
    jobs = 0
    for tool, more in rows.values_list("tool").annotate(Count("id")).order_by("tool"):
        if jobs >= JOBS_IN_A_PART or len(parts[-1].tools) == TOOLS_IN_A_PART:
            parts.append(_Part(shared_peaks=shared))
            jobs = 0
        parts[-1].tools.append(tool)
        jobs += more
    return runs.Step(parts=parts)


def _jobs(site: Site, numbers: list[int]) -> Iterator[Job]:
    for chunk in parallel.chunks(numbers, _JOBS_READ_AT_ONCE):
        stored = StoredJob.objects.filter(pk__in=chunk).order_by("time", "id")
        jobs = [job for job in usage.jobs_with_usage(site, stored) if job.usage]
        if len(jobs) < len(chunk):
            raise bad_input("Some jobs were deleted meanwhile.")
        yield from jobs


def work_on_part(run: Run) -> runs.Step:
    row = runs.owner(run, StoredSizing)
    site = row.site
    part = unpack(_Part, run.arguments)
    measured: dict[str, steps.Jobs] = {}
    for tool in part.tools:
        jobs = site.recorded_jobs.filter(pk__in=usage.rows_of(site).filter(tool=tool).values("job"))
        measured[tool] = partial(_jobs, site, list(jobs.order_by("time", "id").values_list("id", flat=True)))
    accounts = [*site.test_accounts, *row.revision.options.get("test_accounts", ())]
    options = steps.Options(part.shared_peaks, site.may_fail, site.skip_rules, accounts)
    return runs.Step(result=steps.size(contents.engine(row.revision), sizing.editor(row.revision), measured, options))


def conclude(run: Run) -> runs.Step:
    row = runs.owner(run, StoredSizing)
    parts = [unpack(Sizing, result) for result in run.parts.values_list("result", flat=True)]
    whole = parts[0].with_tools(tool for part in parts for tool in part.tools)

    def store() -> None:
        StoredSizing.objects.filter(pk=row.pk).update(packed=pack(whole))
        row.site.sizings.filter(pk__lt=row.pk).delete()

    return runs.Step(store)
