"""Makes a block's recorded outcome happen, in place of running the block."""

import copy
from typing import Any

from tpv.core import entities as tpv_entities

from traces.documents.recording import CANDIDATE, Alteration, BlockOutcome, Raised
from traces.engine.child import fields
from traces.engine.child.galaxy.modules import JobMappingException, JobNotReadyException
from traces.engine.child.tpv import entities

ENTITY_NAMES = ("self", "entity")
CANDIDATES = "candidate_destinations"
_SIGNALS = {
    "deferred": JobNotReadyException,
    "refused": JobMappingException,
    "passed": tpv_entities.TryNextDestinationOrFail,
    "waits": tpv_entities.TryNextDestinationOrWait,
}


class RecordedCrash(Exception):
    """Its subclasses take the name of what was raised in Galaxy."""


def targets(code: str, context: dict[str, Any]) -> dict[str, Any]:
    """Return the entities that this code could change."""
    found = {name: context[name] for name in ENTITY_NAMES if name in code and name in context}
    if CANDIDATES in code:
        found |= {f"{CANDIDATE}{entities.id_or(candidate, '')}": candidate for candidate in context.get(CANDIDATES, ())}
    return found


def with_copies(code: str, context: dict[str, Any]) -> dict[str, Any]:
    """Return a context in which the code changes nothing of TPV's."""
    deepcopy = tpv_entities.copy.deepcopy  # type: ignore[attr-defined]
    copies = {name: deepcopy(context[name]) for name in (*ENTITY_NAMES, CANDIDATES) if name in code and name in context}
    if "self" in copies and context["self"] is context.get("entity") and "entity" in copies:
        copies["self"] = copies["entity"]
    return context | copies


def state(code: str, context: dict[str, Any]) -> dict[str, Any]:
    return {name: entities.flatten(each) for name, each in targets(code, context).items() if entities.is_entity(each)}


def alter(outcome: BlockOutcome, code: str, context: dict[str, Any]) -> None:
    by_name = targets(code, context) if outcome.changes else {}
    for change in outcome.changes:
        if entities.is_entity(entity := by_name.get(change.target)):
            _alter(entity, change)


def _alter(entity: Any, change: Alteration) -> None:
    name, is_part, key = change.field.partition(".")
    if name not in type(entity).model_fields or name in ("rules", "evaluator", "id"):
        return
    value = copy.deepcopy(change.value)
    if not is_part:
        setattr(entity, name, value)
    elif name.startswith("tpv_"):
        setattr(entity, name, getattr(entity, name).model_copy(update={key: value}))
    elif change.removed:
        (getattr(entity, name) or {}).pop(key, None)
    else:
        setattr(entity, name, (getattr(entity, name) or {}) | {key: value})


def value_of(outcome: BlockOutcome, context: dict[str, Any], is_ranking: bool) -> Any:
    if outcome.raised:
        raise _exception(outcome.raised)
    if not is_ranking:
        return copy.deepcopy(outcome.value)
    known = context["mapper"].destinations | {candidate.id: candidate for candidate in context[CANDIDATES]}
    return [known[name] for name in ranked_ids(outcome) if name in known]


def ranked_ids(outcome: BlockOutcome) -> list[str]:
    return [str(name) for name in outcome.value] if isinstance(outcome.value, list) else []


def _exception(raised: Raised) -> Exception:
    error: Exception
    if raised.kind == "deferred":
        error = JobNotReadyException(message=raised.message or None)
    elif raised.kind == "error":
        error = type(raised.type, (RecordedCrash,), {})(raised.message)
    else:
        error = _SIGNALS[raised.kind](raised.message)
    vars(error)["recorded_line"] = raised.line
    return error


def is_same(outcome: BlockOutcome, value: Any, error: Exception | None, is_ranking: bool) -> bool:
    """Return whether running the block gave what was recorded."""
    raised = outcome.raised
    if raised and error:
        said = "" if raised.kind == "error" else fields.text(error)  # a crash may quote the stand-ins
        return type(error).__name__ == raised.type and (raised.kind == "error" or said == raised.message)
    if raised or error:
        return False
    if is_ranking:
        recorded = ranked_ids(outcome)
        ranked = [entities.id_or(candidate, None) for candidate in value]
        return (ranked[: len(recorded)] if outcome.is_partial else ranked) == recorded
    if isinstance(outcome.value, bool):
        return bool(value) == outcome.value
    return repr(fields.plain(value)) == repr(outcome.value)


def is_signal(error: Exception) -> bool:
    """Return whether it is how config code tells TPV its decision, and no crash."""
    return isinstance(error, tuple(_SIGNALS.values()))
