"""Whether the replay of a record is what Galaxy got, and what kept its job from a destination."""

import hashlib
from typing import Any

from traces.documents.base import RESOURCES, Location
from traces.documents.config import Config, is_unnamed
from traces.documents.decision import Decision
from traces.documents.job import tool_name
from traces.documents.records import Cause, Decided
from traces.documents.trace import Trace
from traces.lint import places

_AS_THEY_ARE = ("destination", "runner", *RESOURCES, "params", "env")


def differing(decided: Decided, decision: Decision) -> list[str]:
    """Return the fields in which the two differ."""
    if decided.outcome != decision.outcome:
        return ["outcome"]
    if decided.outcome == "scheduled":
        pairs = {name: (getattr(decided, name), getattr(decision, name)) for name in _AS_THEY_ARE}
        pairs["tags"] = decided.tags or [], decision.handler_tags
        pairs["resubmit"] = _handlers(decided.resubmit), _handlers(decision.resubmit)
        return [name for name, (recorded, replayed) in pairs.items() if recorded != replayed]
    return [] if _says_the_same(decided, decision.message or "") else ["message"]


def _handlers(resubmit: list[Any]) -> list[Any]:
    """Rename `destination`, which TPV handed on before 3.3, to Galaxy's `environment`."""
    renamed = {"destination": "environment"}
    mappings = [handler for handler in resubmit if isinstance(handler, dict)]
    return [{renamed.get(name, name): value for name, value in handler.items()} for handler in mappings]


def _says_the_same(decided: Decided, message: str) -> bool:
    """Compare two messages. TPV's own hold counters and dumps of objects, which differ between processes."""
    if decided.outcome == "error":
        return message.startswith(f"{decided.type}:") or decided.type in ("AssertionError", "IndexError", "error")
    is_tpvs_own = decided.outcome == "unplaced" or decided.message.startswith("This entity is abstract")
    return is_tpvs_own or message.startswith(decided.message)


def cause_in(trace: Trace, config: Config) -> Cause:
    if pool := next((step for step in trace.pools if step.stops_job), None):
        return Cause(kind="pool", name=pool.name, **dict(pool.location))
    rule = trace.stopping_rule
    if not (rule or (trace.at and trace.outcome != "unplaced")):
        return Cause(kind="tool", name=tool_name(trace.job.tool.id))
    name = rule.name if rule and not is_unnamed(rule.name) else ""
    owner = _owner(config, trace.at) if trace.at else ""
    return Cause(kind="rule" if rule else "code", name=name, owner=owner, **dict(trace.at or {}))


def _owner(config: Config, at: Location) -> str:
    """Name the field on that line by what is written. A rule without an id goes by its condition."""
    if not (spot := config.spot(at)):
        return ""
    definition = spot.definition
    condition = definition.fields.get("if")
    rule = definition.rule if definition.named or not condition else condition.value
    field = spot.field or next(iter(places.fields_at(definition, at)), None)
    digest = hashlib.sha256(repr((definition.kind, definition.key, rule or field)).encode(errors="replace")).digest()
    return str(int.from_bytes(digest[:6]))  # in digits, since a random token would be hidden from viewers
