"""Whether a pinned job still gets what it got."""

from typing import Any

from traces.documents.base import RESOURCES
from traces.documents.decision import Decision, Outcome, Outline
from traces.documents.sentences import Message
from traces.review.documents import Expected
from traces.text.wording import number, quoted


class OutcomeNotAsPinned(Message):
    outcome: Outcome
    pinned: Outcome

    def words(self) -> str:
        return f"It is {self.outcome}, not {self.pinned}."


class DestinationNotAsPinned(Message):
    destinations: list[str]
    pinned: str

    def words(self) -> str:
        return f"It goes to {quoted(self.destinations)}, not to `{self.pinned}`."


class ResourceNotAsPinned(Message):
    resource: str
    amount: Any
    pinned: Any
    on: str | None  # the pinned destination, where the draw sent the job to another

    def words(self) -> str:
        subject = f"On `{self.on}` it" if self.on else "It"
        return f"{subject} gets `{self.resource}` {number(self.amount)}, not {number(self.pinned)}."


def drew_another(expected: Expected, decision: Outline) -> bool:
    """Return whether only the draw keeps the job from the pinned destination."""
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
        return [OutcomeNotAsPinned(outcome=decision.outcome, pinned=expected.outcome).sentence]
    if drew_another(expected, decision):
        return _other_resources(expected, on_pinned, on=expected.destination) if on_pinned else []
    if expected.destination and expected.destination != decision.destination_key:
        return [DestinationNotAsPinned(destinations=_destinations(decision), pinned=expected.destination).sentence]
    return _other_resources(expected, decision, on=None)


def _other_resources(expected: Expected, decision: Decision, on: str | None) -> list[str]:
    failures: list[str] = []
    for name in RESOURCES:
        amount = getattr(decision, name)
        pinned = getattr(expected, name)
        if amount != pinned:
            failures.append(ResourceNotAsPinned(resource=name, amount=amount, pinned=pinned, on=on).sentence)
    return failures
