"""Whether the replay of a record is what Galaxy got, and what kept its job from a destination."""

import hashlib
from typing import Any

from traces.documents.base import RESOURCES, Location
from traces.documents.config import Config, is_unnamed
from traces.documents.decision import Decision
from traces.documents.job import tool_name
from traces.documents.records import Cause, Decided
from traces.documents.trace import Trace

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
    """Before 3.3, TPV handed on `destination`, which Galaxy calls `environment`."""
    renamed = {"destination": "environment"}
    mappings = [handler for handler in resubmit if isinstance(handler, dict)]
    return [{renamed.get(name, name): value for name, value in handler.items()} for handler in mappings]


def _says_the_same(decided: Decided, message: str) -> bool:
    """TPV's own messages hold counters and dumps of objects, which differ from one process to the next."""
    if decided.outcome == "error":
        return message.startswith(f"{decided.type}:") or decided.type in ("AssertionError", "IndexError", "error")
    is_tpvs_own = decided.outcome == "unplaced" or decided.message.startswith("This entity is abstract")
    return is_tpvs_own or message.startswith(decided.message)


def cause_in(trace: Trace, config: Config) -> Cause:
    if pool := next((step for step in trace.pools if step.stops_job), None):
        return Cause(kind="pool", name=pool.name, **dict(pool.location))
    rule = next((step for step in trace.all_rules if step.handle == trace.stopped_by), None)
    if not (rule or (trace.at and trace.outcome != "unplaced")):
        return Cause(kind="tool", name=tool_name(trace.job.tool.id))
    name = rule.name if rule and not is_unnamed(rule.name) else ""
    owner = _owner(config, trace.at) if trace.at else ""
    return Cause(kind="rule" if rule else "code", name=name, owner=owner, **dict(trace.at or {}))


def _owner(config: Config, at: Location) -> str:
    """Name the field on that line by what is written. A rule without an id goes by its condition."""
    above = (
        (written.line, field, definition)
        for definition in config.definitions
        if definition.file == at.file
        for field, written in definition.fields.items()
        if written.line and written.line <= (at.line or 0)
    )
    if not (nearest := max(above, key=lambda found: found[0], default=None)):
        return ""
    _, field, definition = nearest
    condition = definition.fields.get("if")
    rule = definition.rule if definition.named or not condition else condition.value
    named = (definition.kind, definition.key, rule or field)
    digest = hashlib.sha256(repr(named).encode(errors="replace")).digest()
    return str(int.from_bytes(digest[:6]))  # in digits, since a random token would be hidden from viewers
