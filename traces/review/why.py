"""How one job's two traces differ."""

from collections.abc import Iterator

from traces.documents.base import RESOURCES
from traces.documents.config import Setting
from traces.documents.phrases.reviews import FailsOnOneSide, FitChanged, Moves, ValueChanged
from traces.documents.sentences import Phrase
from traces.documents.trace import Reason, Trace
from traces.explain import routes
from traces.review import differences

MOST_DESTINATIONS = 4
MOST_VALUES = 3


def why(before: Trace, after: Trace) -> list[str]:
    return [difference.sentence for difference in _differences(before, after)]


def _differences(before: Trace, after: Trace) -> Iterator[Phrase]:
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
    if before.outcome == after.outcome == "scheduled":
        yield from _other_values(before, after)


def _fitting_only(one: Trace, other: Trace) -> Iterator[tuple[str, list[Reason] | None]]:
    """Destinations that fit on one side only, with the other side's reasons."""
    if not other.destinations:
        return
    reasons = {verdict.id: verdict.reasons for verdict in other.destinations}
    names = [name for name in one.candidates if name not in other.candidates]
    yield from ((name, reasons.get(name)) for name in names[:MOST_DESTINATIONS])


def _without_places(reason: Reason) -> Reason:
    """Pages link a place into the after side, where the line numbers of the before side would mislead."""

    def nowhere(setting: Setting | None) -> Setting | None:
        return setting and setting.model_copy(update={"file": None, "line": None})

    return reason.model_copy(update={"at": nowhere(reason.at), "against": nowhere(reason.against)})


def _other_values(before: Trace, after: Trace) -> Iterator[Phrase]:
    is_same_place = before.destination_key == after.destination_key
    if not (is_same_place or before.chance or after.chance):
        yield Moves(before=before.destination, after=after.destination)
    # Two destinations' own values would differ anyway.
    values = _given if is_same_place else _requested
    if not (before.has_steps and after.has_steps):
        values = _decided if is_same_place else _resources
    old, new = map(values, (before, after))
    differing = [field for field in old | new if old.get(field) != new.get(field)]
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
