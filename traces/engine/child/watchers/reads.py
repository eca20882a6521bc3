"""Watches one code block run, to tell which values it really read. Branches that it skips read nothing."""

import dis
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from traces.engine.child import fields, gaps
from traces.engine.child.galaxy.datasets import MetadataCollection
from traces.engine.child.galaxy.people import User
from traces.engine.child.galaxy.stand_in import StandIn, peek
from traces.engine.child.tpv import entities

MAX_READS = 24
MAX_STEPS = 50_000
MAX_SHOWN = 2000
_MISSING = object()


@lru_cache(maxsize=4096)
def _paths(code: CodeType) -> dict[int, tuple[str, ...]]:
    """Return, for each instruction that loads a name, that name, the attributes that follow it and a constant
    subscript.
    """
    paths: dict[int, tuple[str, ...]] = {}
    start = wide = None
    for step in dis.get_instructions(code):
        if step.opname == "EXTENDED_ARG":  # the trace function sees the prefix and not the instruction
            wide = step.offset if wide is None else wide
            continue
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            start = step.offset if wide is None else wide
            paths[start] = (step.argval,)
        elif start is not None and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[start] += (step.argval,)
        else:
            if start is not None and step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                paths[start] += (step.argval,)
            start = None
        wide = None
    return paths


def _follow(scope: dict[str, Any], path: tuple[str, ...]) -> tuple[str, Any]:
    """Go as far along the path as it can without running anything."""
    label = path[0]
    value = scope.get(label, _MISSING)
    for name in path[1:]:
        if (isinstance(value, StandIn) or entities.is_entity(value)) and name in vars(value):
            label += f".{name}"
            value = vars(value)[name]
        elif isinstance(value, StandIn) and name in value._invented:
            label += f".{name}"
            value = peek(value, name)
        elif isinstance(value, MetadataCollection) and name in value._values:
            return f"{label}.{name}", value._values[name]
        elif isinstance(value, User) and name == "all_roles":
            return "user's roles", [role.name for role in value.all_roles()]
        elif isinstance(value, dict) and name == path[-1] and not hasattr(dict, name):
            return f"{label}[{name!r}]", dict.get(value, name)
        elif not (isinstance(value, dict) and name == "get"):
            break
    return label, value


def _shown(value: Any) -> str | None:
    simple = str | int | float | Decimal | None
    items = value.values() if isinstance(value, Mapping) else value
    is_short = isinstance(value, list | tuple | Mapping) and len(value) <= 12
    if isinstance(value, simple) or (is_short and all(isinstance(item, simple) for item in items)):
        plain = fields.plain(value)
        shown = repr(round(plain, 6) if isinstance(plain, float) else plain)
        # A cut could leave half a secret, which nothing would recognise and hide.
        return shown if len(shown) <= MAX_SHOWN else "(too long to show)"
    return None


@contextmanager
def watching(reads: dict[str, str]) -> Iterator[None]:
    steps = 0

    def note(label: str, value: Any) -> None:
        if (len(reads) < MAX_READS or label in reads) and (shown := _shown(value)) is not None:
            reads[fields.text(label)] = shown

    def on_step(frame: FrameType, event: str, arg: Any) -> Any:
        nonlocal steps
        steps += 1
        if steps > MAX_STEPS:
            sys.settrace(None)
            return None
        if event == "opcode" and (path := _paths(frame.f_code).get(frame.f_lasti)):
            note(*_follow(frame.f_globals, path))
        return on_step

    def on_helper(frame: FrameType, event: str, arg: Any) -> Any:
        if event == "return":
            note(f"helpers.{frame.f_code.co_name}(…)", arg)
        return on_helper

    def on_call(frame: FrameType, event: str, arg: Any) -> Any:
        if gaps.is_config_code(frame):
            frame.f_trace = on_step
            frame.f_trace_opcodes = True
            return on_step
        if entities.is_helper(frame.f_code.co_name) and frame.f_back and gaps.is_config_code(frame.f_back):
            return on_helper
        return None

    sys._getframe().f_trace_opcodes = True  # Python 3.12 sends no opcode events unless a frame asked beforehand
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)
