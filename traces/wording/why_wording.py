"""How one job's two traces differ, and why a pin fails."""

from traces.documents.phrases import reviews
from traces.documents.trace import Reason
from traces.wording import at, contrasted, number, placing_wording, quoted
from traces.wording.phrasing import words


@words
def _fails_on_one_side(failure: reviews.FailsOnOneSide) -> str:
    side = "Now" if failure.is_after else "Before"
    where = f" at {failure.at.place}" if failure.at else ""
    said = f": {failure.message.strip()}" if failure.message else ""
    return f"{side} {failure.outcome}{where}{said}"


@words
def _fit_changed(change: reviews.FitChanged) -> str:
    opening = "now fits. Before:" if change.fits_now else "no longer fits."
    return f"`{change.destination}` {opening} {_reasons(change.reasons)}"


def _reasons(reasons: list[Reason] | None) -> str:
    return "It is not in that revision." if reasons is None else " ".join(map(placing_wording.reason, reasons))


@words
def _moves(move: reviews.Moves) -> str:
    return f"It moves from `{move.before}` to `{move.after}`."


@words
def _value_changed(change: reviews.ValueChanged) -> str:
    before, after = contrasted(change.before, change.after, whole=True)  # an excerpt could cut a secret in two
    before = "unset" if change.before is None else f"`{before}`"
    after = "unset" if change.after is None else f"`{after}`"
    return f"`{change.field}` goes from {before} to {after}{at(change.at)}."


@words
def _outcome_not_as_pinned(failure: reviews.OutcomeNotAsPinned) -> str:
    return f"It is {failure.outcome}, not {failure.pinned}."


@words
def _destination_not_as_pinned(failure: reviews.DestinationNotAsPinned) -> str:
    return f"It goes to {quoted(failure.destinations)}, not to `{failure.pinned}`."


@words
def _resource_not_as_pinned(failure: reviews.ResourceNotAsPinned) -> str:
    subject = f"On `{failure.on}` it" if failure.on else "It"
    return f"{subject} gets `{failure.resource}` {number(failure.amount)}, not {number(failure.pinned)}."
