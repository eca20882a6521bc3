"""How one job's two traces differ, and why a pin fails."""

from traces.documents.phrases import reviews
from traces.documents.sentences import phrase_of
from traces.documents.trace import Reason
from traces.explain import placing_wording
from traces.text.marks import code, verbatim
from traces.text.phrasing import words
from traces.text.wording import at, contrasted, is_env_command, number, quoted


@words
def _fails_on_one_side(failure: reviews.FailsOnOneSide) -> str:
    side = "It is now" if failure.is_after else "Before, it was"
    outcome = "an error" if failure.outcome == "error" else failure.outcome
    where = f" at {failure.at.place}" if failure.at else ""
    said = f": {_message(failure.message)}" if failure.message else "."
    return f"{side} {outcome}{where}{said}"


def _message(text: str) -> str:
    """Ours has its marks already."""
    return text if phrase_of(text) else verbatim(text.strip())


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
    if is_env_command(change.field) and None in (change.before, change.after):
        return f"It {'gains' if change.before is None else 'loses'} {code(change.field)}{at(change.at)}."
    before, after = contrasted(change.before, change.after, whole=True)  # an excerpt could cut a secret in two
    before = "unset" if change.before is None else code(before)
    after = "unset" if change.after is None else code(after)
    return f"{code(change.field)} goes from {before} to {after}{at(change.at)}."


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
