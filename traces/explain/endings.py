"""Says what became of a recorded job after TPV had decided."""

import re
from typing import Any

from traces.documents.records import Decided, End
from traces.explain.record_wording import duration
from traces.text.marks import code
from traces.text.wording import listed

_ENDS = {
    "ok": "It finished",
    "error": "It failed",
    "failed": "It failed",
    "deleted": "It was deleted",
    "paused": "Galaxy paused it",
    "stopped": "It was stopped",
}
# Galaxy's words for why it resubmits a job, and the name by which a handler's condition asks for each.
_CAUSES = {
    "it reached the walltime": "walltime_reached",
    "it exceeded the amount of allocated memory": "memory_limit_reached",
    "it encountered an unknown error": "unknown_error",
    "it encountered a tool detected error condition": "tool_detected_failure",
    "it exceeded the tool's time limit": "tool_timelimit_reached",
}
_FOR_ANY_CAUSE = {"any_failure", "any_potential_job_failure"}


def headline(end: End, is_out_of_memory: bool) -> str:
    ending = "It ran out of memory" if is_out_of_memory else _ENDS.get(end.state, f"It ended as {code(end.state)}")
    return ending if end.last("queued") else f"{ending} before it ran"


def times(end: End) -> str:
    """Return how long the last attempt stood in the scheduler's queue."""
    queued = end.last("queued")
    running = end.last("running")
    if not (queued and running and queued <= running):
        return ""
    return f"It started {duration(running - queued)} after Galaxy had queued it."


def resubmission(end: End, attempt: int, decided: Decided) -> str:
    """Say why this attempt was followed by another. Galaxy does not keep which handler fired, so it is inferred."""
    said = [step.info or "" for step in end.steps if step.state == "resubmitted"][attempt - 1 : attempt]
    cause = next((words for words in _CAUSES for text in said if words in text), None)
    if not cause:
        return ""
    conditions = []
    for condition in map(_condition, decided.resubmit):
        names = set(re.findall(r"\w+", condition))
        asked = names & {*_CAUSES.values(), *_FOR_ANY_CAUSE}
        if not asked or asked & {_CAUSES[cause], *_FOR_ANY_CAUSE} or names & {"not", "or"}:
            conditions.append(code(condition))
            if names <= asked:  # it holds, so Galaxy looks no further
                break
    which = "The handler" if len(conditions) == 1 else "One of the handlers"
    return f"{f'{which} {listed(conditions)}' if conditions else 'Galaxy'} resubmitted it, because {cause}."


def _condition(handler: Any) -> str:
    return str((isinstance(handler, dict) and handler.get("condition")) or "any_failure")
