"""What a change in memory would have meant for a job that ran."""

from collections.abc import Sequence

from traces.documents.decision import Decision
from traces.documents.job import Job, tool_family
from traces.sizing import peaks
from traces.sizing.used_change import UsedChange


def _both_run(before: Decision, after: Decision) -> bool:
    return before.outcome == after.outcome == "scheduled"


def is_too_small(job: Job, before: Decision, after: Decision) -> bool:
    """A job for which the config set no memory had enough."""
    peak = job.usage.mem_gb if job.usage else None
    was = peaks.amount(before, "mem")
    now = peaks.amount(after, "mem")
    if peak is None or now is None or not _both_run(before, after):
        return False
    return now < peak and (was is None or peak <= was)


def killed_gets_more(job: Job, before: Decision, after: Decision) -> bool:
    """Return more than the old config gives, and more than it died of."""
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
            change.add_hours(
                (before.amount("mem") * hours, after.amount("mem") * hours),
                (before.amount("cores") * hours, after.amount("cores") * hours),
            )
    return change
