"""The hooks that report to the `StepListener` of a trace, and follow which field TPV is working on."""

from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

from tpv.core import entities

from traces.documents.base import RESOURCE_FIELDS
from traces.engine.child import fields
from traces.engine.child.tpv.events import Block, StepListener
from traces.engine.child.tpv.position import now, place

Method = Callable[..., Any]
# The only template that TPV evaluates outside a section.
_NAME_OVERRIDE = "destination_name_override"


def rules(original: Method) -> Method:
    def hooked(entity: Any, context: dict[str, Any]) -> Any:
        if not now.steps:
            return original(entity, context)
        now.steps.rules_started(now.stage, entity, list(entity.rules.values()))
        result = original(entity, context)
        now.steps.rules_finished(now.stage, result)
        return result

    return hooked


def rule_effect(original: Method) -> Method:
    def hooked(rule: Any, context: dict[str, Any]) -> Any:
        if not now.steps:
            return original(rule, context)
        if rule.fail:
            now.move_to(rule, "fail")
        else:
            now.move_to(rule, "execute" if rule.execute else "")
        effect = now.steps.apply_rule(place(), context["entity"], partial(original, rule, context))
        now.applied = (rule, effect)
        return effect

    return hooked


def rule_merge(original: Method) -> Method:
    def hooked(winner: Any, loser: Any) -> Any:
        if not (now.steps and now.applied and now.applied[1] is winner):
            return original(winner, loser)
        rule = now.applied[0]
        now.applied = None
        result = original(winner, loser)
        now.steps.rule_merged(rule, result)
        return result

    return hooked


def resources(original: Method) -> Method:
    def hooked(entity: Any, context: dict[str, Any]) -> Any:
        if not now.steps:
            return original(entity, context)
        now.owner = entity
        # TPV runs one block for each that is set, in this order, and does not say for which.
        now.resources_left = [name for name in RESOURCE_FIELDS if getattr(entity, name) is not None]
        result = original(entity, context)
        now.steps.resources_evaluated(now.stage, result)
        now.field = _NAME_OVERRIDE
        return result

    return hooked


def templates(original: Method) -> Method:
    """Hand TPV a section one field at a time."""

    def hooked(loader: Any, source: Any, context: dict[str, Any]) -> Any:
        if not (steps := now.steps):
            return original(loader, source, context)

        def fill(field: str, template: Any, shown: Method = lambda value: value) -> Any:
            now.field = field
            value = original(loader, template, context)
            steps.template_filled(place(), shown(template), shown(value))
            now.field = _NAME_OVERRIDE
            return value

        section = next((name for name in ("env", "params", "resubmit") if getattr(now.owner, name) is source), None)
        if section and isinstance(source, dict):
            return {key: fill(f"{section}.{key}", item) for key, item in source.items()}
        if section and isinstance(source, list) and all(isinstance(item, dict) for item in source):
            return [fill(f"{section}.{fields.env_name(item)}", item, fields.env_value) for item in source]
        return fill(section or "handler_tags", source)

    return hooked


def destination_test(original: Method) -> Method:
    def hooked(destination: Any, entity: Any, context: dict[str, Any]) -> Any:
        matched = original(destination, entity, context)
        if now.steps:
            now.steps.destination_tested(destination, entity, matched)
        return matched

    return hooked


def attempt(original: Method) -> Method:
    def hooked(combined: Any, context: dict[str, Any]) -> Any:
        if not (steps := now.steps):
            return original(combined, context)
        now.stage = "destination"
        steps.attempt_started(now.destination)
        try:
            result = original(combined, context)
        except (entities.TryNextDestinationOrFail, entities.TryNextDestinationOrWait) as refusal:
            waits = isinstance(refusal, entities.TryNextDestinationOrWait)
            steps.attempt_ended("waits" if waits else "passed", fields.text(refusal) or None)
            raise
        steps.attempt_ended("taken", None)
        return result

    return hooked


def run_as_step(
    steps: StepListener, code: str, run: Callable[[], Any], compiled: Callable[[], tuple[CodeType | None, ...]]
) -> Any:
    def names() -> set[str]:
        return {name for part in compiled() if part for name in part.co_names}

    if now.resources_left:
        now.field = now.resources_left.pop(0)
    now.steps = None
    try:
        return steps.run_block(Block(place(), code, run, names))
    finally:
        now.steps = steps
