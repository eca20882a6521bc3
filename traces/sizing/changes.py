"""What a change in memory would have meant for a job that ran."""

from collections import Counter
from collections.abc import Sequence

from traces.documents.decision import Decision
from traces.documents.job import Job, tool_family
from traces.documents.loads import Totals, added
from traces.sizing import peaks


class UsedChange(Totals):
    """What a change means for jobs whose real use is known."""

    # By the tool's id without its version.
    measured: Counter[str] = Counter()  # jobs with a peak
    resized: Counter[str] = Counter()  # of those, the ones whose memory changes
    too_small: Counter[str] = Counter()
    killed_get_more: Counter[str] = Counter()
    killed_get_less: int = 0
    shrunk: int = 0  # jobs that lose memory
    shrunk_unmeasured: int = 0
    # Of the too small.
    at_limit: int = 0
    shared: int = 0
    # Requested by the jobs that change and have a runtime, before and after.
    timed: int = 0
    gb_hours: tuple[float, float] = (0, 0)
    core_hours: tuple[float, float] = (0, 0)


def _both_run(before: Decision, after: Decision) -> bool:
    return before.outcome == after.outcome == "scheduled"


def is_too_small(job: Job, before: Decision, after: Decision) -> bool:
    """Return whether the job's peak fitted before and no longer does. It fitted if the config set no memory."""
    peak = job.usage.mem_gb if job.usage else None
    was = peaks.amount(before, "mem")
    now = peaks.amount(after, "mem")
    if peak is None or now is None or not _both_run(before, after):
        return False
    return now < peak and (was is None or peak <= was)


def killed_gets_more(job: Job, before: Decision, after: Decision) -> bool:
    """Return whether a killed job gets more than the old config gives, and more than it died of."""
    if not (job.usage and job.usage.out_of_memory and _both_run(before, after)):
        return False
    return after.amount("mem") > max(before.amount("mem"), job.usage.granted_mem_gb or 0)


def of_jobs(jobs: Sequence[Job], olds: Sequence[Decision], news: Sequence[Decision]) -> UsedChange:
    change = UsedChange()
    shared = peaks.shared_in((tool_family(job.tool.id), job.usage) for job in jobs if job.usage)
    for job, before, after in zip(jobs, olds, news, strict=True):
        if _both_run(before, after) and after.amount("mem") < before.amount("mem"):
            change.shrunk += 1
            change.shrunk_unmeasured += not job.usage or job.usage.mem_gb is None
            change.killed_get_less += bool(job.usage and job.usage.out_of_memory)
        if not (used := job.usage):
            continue
        tool = tool_family(job.tool.id)
        if used.mem_gb is not None:
            change.measured[tool] += 1
        if not _both_run(before, after) or (before.mem, before.cores) == (after.mem, after.cores):
            continue
        if used.mem_gb is not None and before.mem != after.mem:
            change.resized[tool] += 1
        if is_too_small(job, before, after):
            change.too_small[tool] += 1
            is_at_limit = peaks.is_at_limit(used.mem_gb, used.granted_mem_gb or before.amount("mem"))
            change.at_limit += is_at_limit and not used.out_of_memory
            change.shared += used.mem_gb in shared and not is_at_limit
        if killed_gets_more(job, before, after):
            change.killed_get_more[tool] += 1
        if used.runtime_s is not None:
            hours = used.runtime_s / 3600
            change.timed += 1
            change.gb_hours = added(change.gb_hours, [side.amount("mem") * hours for side in (before, after)])
            change.core_hours = added(change.core_hours, [side.amount("cores") * hours for side in (before, after)])
    return change
