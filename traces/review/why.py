"""How one job's two traces differ."""

from collections.abc import Iterator
from typing import Any

from traces.documents.base import RESOURCES, Location
from traces.documents.config import Setting
from traces.documents.decision import Outcome
from traces.documents.sentences import Message, Worded, message_of
from traces.documents.trace import Reason, Trace
from traces.explain import placing_wording, routes
from traces.review import differences
from traces.text.marks import code, verbatim
from traces.text.wording import at, contrasted, is_env_command

MOST_DESTINATIONS = 4
MOST_VALUES = 3


class FailsOnOneSide(Message):
    is_after: bool
    outcome: Outcome
    message: Worded | None
    at: Location | None

    def words(self) -> str:
        side = "It is now" if self.is_after else "Before, it was"
        outcome = "an error" if self.outcome == "error" else self.outcome
        where = f" at {self.at.place}" if self.at else ""
        said = f": {_message(self.message)}" if self.message else "."
        return f"{side} {outcome}{where}{said}"


class FitChanged(Message):
    destination: str
    fits_now: bool
    reasons: list[Reason] | None  # on the side where it does not fit; none if it does not exist there

    def words(self) -> str:
        opening = "now fits. Before:" if self.fits_now else "no longer fits."
        return f"`{self.destination}` {opening} {_reasons(self.reasons)}"


class Moves(Message):
    before: str | None
    after: str | None

    def words(self) -> str:
        return f"It moves from `{self.before}` to `{self.after}`."


class ValueChanged(Message):
    field: str
    before: Any
    after: Any
    at: Location | None

    def words(self) -> str:
        if is_env_command(self.field) and None in (self.before, self.after):
            return f"It {'gains' if self.before is None else 'loses'} {code(self.field)}{at(self.at)}."
        was, now = (round(value, 6) if isinstance(value, float) else value for value in (self.before, self.after))
        before, after = contrasted(was, now, whole=True)  # an excerpt could cut a secret in two
        before = "unset" if self.before is None else code(before)
        after = "unset" if self.after is None else code(after)
        return f"{code(self.field)} goes from {before} to {after}{at(self.at)}."


def _message(text: str) -> str:
    """Ours has its marks already."""
    return text if message_of(text) else verbatim(text.strip())


def _reasons(reasons: list[Reason] | None) -> str:
    return "It is not in that revision." if reasons is None else " ".join(map(placing_wording.reason, reasons))


def why(before: Trace, after: Trace) -> list[str]:
    return [difference.sentence for difference in _differences(before, after)]


def _differences(before: Trace, after: Trace) -> Iterator[Message]:
    was, now = ((side.route.target, side.route.assumed) if side.route else None for side in (before, after))
    if was != now:
        yield from routes.taken(after)
    failing = before if after.outcome == "scheduled" else after
    if before.outcome != after.outcome and failing.outcome != "unplaced":
        yield FailsOnOneSide(is_after=failing is after, outcome=failing.outcome, message=failing.message, at=after.at)
    for name, reasons in _fitting_only(before, after):
        yield FitChanged(destination=name, fits_now=False, reasons=reasons)
    for name, reasons in _fitting_only(after, before):
        yield FitChanged(destination=name, fits_now=True, reasons=reasons and list(map(_without_places, reasons)))
    if before.outcome == after.outcome and after.outcome in ("scheduled", "unplaced"):
        yield from _other_values(before, after)


def _fitting_only(one: Trace, other: Trace) -> Iterator[tuple[str, list[Reason] | None]]:
    """Return destinations that fit on one side only, with the other side's reasons."""
    if not other.destinations or (one.route and one.route.past_tpv):  # an environment is no candidate of TPV's
        return
    reasons = {verdict.id: verdict.reasons for verdict in other.destinations}
    names = [name for name in one.candidates if name not in other.candidates]
    yield from ((name, reasons.get(name)) for name in names[:MOST_DESTINATIONS])


def _without_places(reason: Reason) -> Reason:
    """Pages link a place into the after side, where the line numbers of the before side would mislead."""

    def nowhere(setting: Setting | None) -> Setting | None:
        return setting and setting.model_copy(update={"file": None, "line": None})

    return reason.model_copy(update={"at": nowhere(reason.at), "against": nowhere(reason.against)})


def _other_values(before: Trace, after: Trace) -> Iterator[Message]:
    is_same_place = before.destination_key == after.destination_key
    if not (is_same_place or before.chance or after.chance):
        yield Moves(before=before.destination, after=after.destination)
    # Two destinations' own values would differ anyway.
    values = _given if is_same_place and after.outcome == "scheduled" else _requested
    if not (before.has_steps and after.has_steps):
        values = _decided if is_same_place else _resources
    old, new = map(values, (before, after))
    differing = [field for field in old | new if old.get(field) != new.get(field)]
    if any(field.startswith("resubmit.") for field in differing):  # the whole list would only repeat them
        differing = [field for field in differing if field != "resubmit"]
    resources = [name for name in RESOURCES if name in differing]
    for field in resources or differing[:MOST_VALUES]:
        decider = after.decider(field)
        yield ValueChanged(field=field, before=old.get(field), after=new.get(field), at=decider and decider.location)


def _requested(trace: Trace) -> dict[str, object]:
    return {name: evaluation.final for name, evaluation in trace.requested.items() if name in RESOURCES}


def _given(trace: Trace) -> dict[str, object]:
    settings = {name: evaluation.final for name, evaluation in trace.evaluated.items() if "." in name}
    return _resources(trace) | settings | {"runner": trace.runner, "resubmit": trace.resubmit}


def _resources(trace: Trace) -> dict[str, object]:
    return {name: getattr(trace, name) for name in RESOURCES}


def _decided(trace: Trace) -> dict[str, object]:
    return _resources(trace) | differences.settings(trace)
