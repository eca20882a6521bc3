"""What is known of a value in config code, and the members of Galaxy's and TPV's classes."""

import ast
import inspect
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from traces.config import reading

NUMBER = "number"
TEXT = "str"
LIST = "list"
DICT = "dict"
NONE = "None"
FUNCTION = "function"
HELPERS = "tpv.core.helpers"
_PLAIN = {"int": NUMBER, "float": NUMBER, "Decimal": NUMBER, "str": TEXT, "dict": DICT, "Dict": DICT, "None": NONE}
_PLAIN |= {"list": LIST, "List": LIST, "GalaxyUser": "User", "Tool": "GalaxyTool"}
_WRAPPERS = ("Mapped", "ClassVar", "SkipJsonSchema", "Annotated")
# Declared optional, but Galaxy has set them by the time that it maps a job.
_ALWAYS_SET = {"dataset", "tool", "tool_id", "tool_version", "id", "old_id", "version", "name", "username", "state"}
_ALWAYS_SET |= {"user_tname", "uuid", "update_time", "file_size", "hid", "handler"}
# Set for every resubmitted job, which code can test in too many ways. The probes try them.
_ALWAYS_SET |= {"destination_id", "destination_params"}
# What these hold depends on the config, so here too the probes decide.
_FILLED_BY_CONFIG = ("Entity", "Destination", "SchedulingTags", "JobParameter")


@dataclass(frozen=True)
class Value:
    kind: str | None = None  # a class or module in the table, a plain kind, or not known
    item: "Value | None" = None  # of a list
    absent: str | None = None  # if it may be None: the expression that it came from
    function: str = ""  # the name of what a call calls
    signature: inspect.Signature | None = None
    # The expressions that are not None if this value is true, and if it is false.
    if_true: frozenset[str] = frozenset()
    if_false: frozenset[str] = frozenset()

    @property
    def proves(self) -> frozenset[str]:
        return self.if_true | {self.absent} if self.absent else self.if_true


UNKNOWN = Value()


@cache
def table() -> dict[str, Any]:
    """Return the members, as tests/real_galaxy/describe_types.py wrote them."""
    described: dict[str, Any] = json.loads(Path(__file__).with_name("members.json").read_text())
    return described


@cache
def names_of(kind: str | None) -> frozenset[str] | None:
    """Return the names of a kind's members, or None where any name may do."""
    if kind in table()["members"]:
        return frozenset(table()["members"][kind]["names"].split())
    builtin = {TEXT: str, LIST: list}.get(kind or "")
    return frozenset(dir(builtin)) if builtin else None


def member(kind: str | None, name: str, origin: str) -> Value:
    declared = table()["members"].get(kind, {}).get("types", {}).get(name)
    if (kind, name) == ("User", "all_roles"):  # Galaxy does not declare it, and most sites call it
        declared = "() -> list[Role]"
    if not declared:
        return UNKNOWN
    if declared.startswith("("):
        return Value(FUNCTION, function=name, signature=_signature(declared))
    may_be_none = name not in _ALWAYS_SET and kind not in _FILLED_BY_CONFIG
    return annotated(declared, origin if may_be_none else None)


@cache
def _signature(declared: str) -> inspect.Signature:
    """Have Python read a signature from our own table. Its annotations stay text."""
    names: dict[str, Any] = {}
    exec(f"from __future__ import annotations\ndef function{declared}: ...", names)
    return inspect.signature(names["function"])


def annotated(annotation: object, origin: str | None = None) -> Value:
    """Return the value that an annotation declares. Without `origin`, an optional value counts as set."""
    options = _options(annotation)
    others = {option for option in options if option.kind != NONE}
    if not others:
        return Value(NONE)
    value = others.pop() if len(others) == 1 else UNKNOWN
    return replace(value, absent=origin) if Value(NONE) in options else value


def _options(annotation: object) -> list[Value]:
    match annotation:
        case ast.Constant(value=None):
            return [Value(NONE)]
        case (str() as text) | ast.Constant(value=str() as text):
            return _options(getattr(reading.nodes(text)[1], "value", None))
        case ast.Name(id=name):
            return [Value(name if name in table()["members"] else _PLAIN.get(name))]
        case ast.BinOp(left=left, right=right):
            return _options(left) + _options(right)
        case ast.Subscript(value=ast.Name(id=name), slice=inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            if name in _WRAPPERS:
                return _options(parts[0])
            if name in ("Optional", "Union"):
                return [option for part in parts for option in _options(part)] + [Value(NONE)] * (name == "Optional")
            kind = _PLAIN.get(name)
            return [Value(kind, item=annotated(parts[0]) if kind == LIST else None)]
    return [UNKNOWN]


def of_constant(constant: object) -> Value:
    kinds = {int: NUMBER, float: NUMBER, str: TEXT, list: LIST, dict: DICT, type(None): NONE}
    return Value(kinds.get(type(constant)))


def either(one: Value, other: Value) -> Value:
    if one == other:
        return one
    is_alike = (one.kind, one.item) == (other.kind, other.item) and one.kind != FUNCTION
    return Value(one.kind, one.item) if is_alike else UNKNOWN
