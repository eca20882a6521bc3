"""Whether a replay sends a job where production did."""

from typing import Any

from traces.documents.decision import FAILURES, Decision
from traces.replay.figures import Agreement


def agreement_with(recorded: str, decision: Decision, failure: str = "") -> Agreement:
    """Compare a decision with the recorded destination or, for a job without one, the `failure` that Galaxy told."""
    if not (recorded or failure):
        return "unclear"
    if decision.outcome == "undecided":
        return "undecided"
    if failure:
        return "same" if failure == decision.outcome else "different"
    if recorded == decision.destination:
        return "same"
    if recorded not in decision.candidates or decision.outcome in FAILURES:
        return "different"
    return "different" if decision.ranked_by_tags and not decision.chance else "candidate"


def differing_params(recorded: dict[str, Any], decision: Decision) -> list[tuple[str, Any, Any]]:
    """Return the name, recorded value and replayed value of each difference. Params that runners add do not count."""
    return [
        (name, value, decision.params[name])
        for name, value in recorded.items()
        if name in decision.params and str(value) != str(decision.params[name])
    ]
