"""Sentences about what the job_conf does with a job."""

from traces.documents.trace import Trace
from traces.explain.routes import sending
from traces.lint.job_conf import JobConfFault
from traces.text.wording import at


def headline(trace: Trace) -> str | None:
    """Return the headline for a job that TPV did not decide."""
    route = trace.route
    if not route or trace.files:
        return None
    if trace.outcome == "scheduled":
        return f"Scheduled on `{trace.destination}` by the job_conf, without TPV"
    if trace.outcome == "undecided":
        return f"Undecided: the job_conf sends this job to `{route.environment or route.target}`"
    return "The job_conf sends this job nowhere. This is not a refusal"


def caveats(trace: Trace) -> list[str]:
    lines = []
    if route := trace.route:
        if route.assumed:
            instead = f" {sending(route)}." if route.target else ""
            lines.append(f"Assumed that the job reaches the dispatcher `{route.assumed}`.{instead}")
        lines += [f"Warning{at(fault)}: {' '.join(JobConfFault(fault=fault).explain())}" for fault in route.faults]
    if trace.runner == "dynamic":
        lines.append(f"`{trace.destination}` has the runner `dynamic`, so Galaxy hands the job on to a further rule.")
    return lines


def forced(dispatcher: str) -> str:
    return f"Assumed that every job reaches the dispatcher `{dispatcher}`, wherever the job_conf sends it."
