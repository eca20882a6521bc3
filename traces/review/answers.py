"""Compares two answers candidate by candidate, so that one draw is never compared with another."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from traces.documents.answers import Answer, Grant
from traces.documents.base import RESOURCES, Location
from traces.documents.decision import FAILURES, Outcome
from traces.engine.regions import NOT_KNOWN
from traces.review.row_changes import AmountChange, Difference, Effect
from traces.review.untried import Untried


def takers(answer: Answer) -> dict[str, Grant]:
    """Return the candidates at which the job's way can end."""
    return {grant.destination: grant for grant in answer.gets if grant.is_possible and not grant.passes_on}


def is_unknown(amount: Any) -> bool:
    return str(amount).startswith(NOT_KNOWN)


def _outcomes(answer: Answer) -> set[Outcome]:
    return {grant.outcome for grant in takers(answer).values()} or {answer.outcome}


def _breaks(before: set[Outcome], after: set[Outcome]) -> bool:
    could_fail, can_fail = (not outcomes.isdisjoint(FAILURES) for outcomes in (before, after))
    return "scheduled" in before and can_fail and not (could_fail and "scheduled" in after)


def _new_failure(before: Answer, after: Answer) -> Outcome | None:
    """Return how the job fails on a candidate of a draw that used to run it, or on one more than before."""
    old, new = takers(before), takers(after)
    failed, fails = ([name for name, on in side.items() if on.outcome in FAILURES] for side in (old, new))
    ran = [name for name, on in old.items() if on.outcome == "scheduled"]
    anew = (name for name in fails if name in ran or (ran and name not in failed and len(fails) > len(failed)))
    return next((new[name].outcome for name in anew), None)


def untried_anew(before: Answer, after: Answer) -> Iterator[Untried]:
    """Yield the live blocks that jobs which ran would now meet, and that could not be run to their end."""
    known = {mark for grant in before.gets for mark in grant.untried}
    for grant in takers(after).values() if before.outcome == "scheduled" else ():
        yield from (may_crash(at) for mark, at in grant.untried.items() if mark not in known)


def may_crash(at: Location) -> Untried:
    return Untried(change=0, shortfall="may_crash", hides_the_change=True, **dict(at))


def difference(before: Answer, after: Answer) -> Difference | None:
    was, now = _outcomes(before), _outcomes(after)
    if len(was) > 1 and "undecided" not in was | now and (failure := _new_failure(before, after)):
        return Difference(effect="broken", before="scheduled", after=failure)
    if was != now:
        effect: Effect = "broken" if _breaks(was, now) else "fixed" if _breaks(now, was) else "outcome"
        effect = "undecided" if "undecided" in was | now else effect
        return Difference(effect=effect, before=min(was - now or was), after=min(now - was or now))
    found = Difference(effect="settings", before=before.outcome, after=before.outcome)
    found.stays_unplaced = before.outcome == "unplaced" and not before.request
    old, new = (
        {name: on for name, on in takers(side).items() if on.outcome == "scheduled"} for side in (before, after)
    )
    common = [name for name in new if name in old]
    had, has = (before.candidates, after.candidates) if old.keys() == new.keys() else (list(old), list(new))
    found.lost = [name for name in had if name not in has]
    found.gained = [name for name in has if name not in had]
    found.amounts = _amounts([(name, dict(old[name]), dict(new[name])) for name in common])
    if not common and before.outcome in ("scheduled", "unplaced") and before.asks and after.asks:
        found.amounts = _amounts([("", before.asks, after.asks)])
    found.has_other_order = (
        bool(common) and had == has and (before.ranking, before.order) != (after.ranking, after.order)
    )
    found.has_other_settings = before.request != after.request or any(
        (old[name].runner, old[name].settings) != (new[name].runner, new[name].settings) for name in common
    )
    if old and not common:
        found.effect = "moved"
    elif found.amounts:
        found.effect = "resources"
    elif had != has or found.has_other_order:
        found.effect = "choices"
    elif before.outcome == "refused" and before.message != after.message:
        found.effect = "outcome"
    elif not found.has_other_settings:
        return None
    return found


def _amounts(sides: list[tuple[str, dict[str, Any], dict[str, Any]]]) -> list[AmountChange]:
    places = defaultdict(list)
    for resource in RESOURCES:
        for name, before, after in sides:
            was, now = (side.get(resource) for side in (before, after))
            if was != now:
                was, now = (NOT_KNOWN if is_unknown(amount) else amount for amount in (was, now))
                places[resource, repr(was), repr(now)].append((name, was, now))
    return [
        AmountChange(
            resource=resource,
            before=alike[0][1],
            after=alike[0][2],
            on=[] if len(alike) == len(sides) else [name for name, _, _ in alike],
        )
        for (resource, _, _), alike in places.items()
    ]
