"""Whether a pinned job still gets what it got."""

from traces import wording
from traces.documents.base import RESOURCES
from traces.documents.decision import Decision, Outline
from traces.documents.review import Expected


def drew_another(expected: Expected, decision: Outline) -> bool:
    """Whether only the draw keeps the job from the pinned destination."""
    pinned = expected.destination
    if not pinned or decision.outcome != "scheduled" or pinned == decision.destination_key:
        return False
    return pinned in _destinations(decision)


def _destinations(decision: Outline) -> list[str]:
    if decision.odds and not decision.weights:
        return [name for name in decision.odds if name in decision.candidates]
    # Weights also tell of a destination that is too unlikely for the seeds to have met it.
    return [name for name in decision.possible if decision.answers.get(name, "scheduled") == "scheduled"]


def unmet(expected: Expected, decision: Outline, on_pinned: Decision | None = None) -> list[str]:
    """`on_pinned` is what the job gets on the pinned destination, where the draw sent it to another."""
    if decision.outcome != expected.outcome:
        return [f"It is {decision.outcome}, not {expected.outcome}."]
    if drew_another(expected, decision):
        return _other_resources(expected, on_pinned, f"On `{expected.destination}` it") if on_pinned else []
    if expected.destination and expected.destination != decision.destination_key:
        return [f"It goes to {wording.quoted(_destinations(decision))}, not to `{expected.destination}`."]
    return _other_resources(expected, decision, "It")


def _other_resources(expected: Expected, decision: Decision, subject: str) -> list[str]:
    lines = []
    for name in RESOURCES:
        now, pinned = getattr(decision, name), getattr(expected, name)
        if now != pinned:
            lines.append(f"{subject} gets `{name}` {wording.number(now)}, not {wording.number(pinned)}.")
    return lines
