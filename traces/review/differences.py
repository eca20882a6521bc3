"""In what two decisions on one job differ."""

import json
import re
from typing import Any

from traces.documents.base import RESOURCES
from traces.documents.decision import Decision, Outline
from traces.review.row_changes import Effect
from traces.review.tool_changes import Span, ToolChange

COMPARED = ("outcome", "candidates", "destination", *RESOURCES, "params", "env", "runner", "resubmit", "handler_tags")


def differ(before: Decision, after: Decision) -> bool:
    return any(getattr(before, name) != getattr(after, name) for name in COMPARED)


def differ_on_one(before: Decision, after: Decision, effect: Effect) -> bool:
    """Whether the answers on one candidate differ in resources, or else in settings."""
    names = RESOURCES if effect == "resources" else {*COMPARED} - {"candidates"}
    return any(getattr(before, name) != getattr(after, name) for name in names)


def compared(decision: Decision) -> str:
    """The result is equal for decisions that do not differ."""
    fields = decision.model_dump_json(include=set(COMPARED))
    return json.dumps(json.loads(fields, parse_int=float), sort_keys=True)


def differ_in(effect: Effect, before: Outline, after: Outline) -> bool:
    """Compare the sides in what this effect is about.
    A change that gives a job other params is not why the job breaks.
    """
    if before.outcome != after.outcome:
        return True
    match effect:
        case "moved":
            return before.possible != after.possible
        case "resources":
            is_other = any(was != now for _, was, now in _amounts(before, after))
            return is_other or before.candidates != after.candidates  # its row names these too
        case "choices":
            return (before.candidates, before.destination) != (after.candidates, after.destination)
        case "settings":
            return differ(before, after)
    return False


def _without_numbers(value: Any) -> str:
    return re.sub(r"\d+(\.\d+)?", "0", str(value))


def settings(decision: Decision) -> dict[str, Any]:
    values = {name: getattr(decision, name) for name in ("runner", "resubmit", "handler_tags")}
    values |= {f"params.{name}": value for name, value in decision.params.items()}
    named = [item for item in decision.env if isinstance(item, dict) and "name" in item]
    values |= {f"env.{item['name']}": item for item in named}
    return values | {"env": [item for item in decision.env if item not in named]}


def changed_settings(before: Decision, after: Decision) -> list[str]:
    old = settings(before)
    new = settings(after)
    return sorted(name for name in old | new if old.get(name) != new.get(name))


def _amounts(before: Outline, after: Outline) -> list[tuple[str, Any, Any]]:
    """Two destinations' own resources would differ anyway, so then it is the request that counts."""
    if before.destination_key == after.destination_key and before.outcome == "scheduled":
        return [(name, getattr(before, name), getattr(after, name)) for name in RESOURCES]
    return list(zip(RESOURCES, before.asked, after.asked, strict=False))


def of_job(before: Outline, after: Outline) -> ToolChange:
    change = ToolChange()
    if before.outcome != after.outcome:
        change.outcomes = {before.outcome: [after.outcome]}
    for name, was, now in _amounts(before, after):
        was = was or 0
        now = now or 0
        if was != now and isinstance(was, int | float) and isinstance(now, int | float):
            change.resources[name] = Span(before=(was, was), after=(now, now))
    if before.request and after.request:
        is_steered = before.candidates == after.candidates and before.outcome == after.outcome
        had, has = (set(side.possible if is_steered else side.candidates) for side in (before, after))
        change.lost = sorted(had - has)
        change.gained = sorted(has - had)
    if before.outcome == "scheduled" and before.destination_key == after.destination_key:
        old = settings(before)
        new = settings(after)
        change.fields = changed_settings(before, after)
        if change.resources:  # a setting in which only numbers differ most likely repeats them
            change.fields = [
                name for name in change.fields if _without_numbers(old.get(name)) != _without_numbers(new.get(name))
            ]
    return change
