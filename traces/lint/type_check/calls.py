"""Whether a call fits its function, and what it gives."""

import ast
from collections.abc import Iterator

from traces.lint.type_check import values
from traces.lint.type_check.mistakes import Fault
from traces.lint.type_check.values import DICT, LIST, NONE, NUMBER, TEXT, UNKNOWN, Value

_GIVES = dict.fromkeys(("int", "float", "len", "round"), NUMBER) | {"str": TEXT, "dict": DICT}
_GIVES |= dict.fromkeys(("random.shuffle", "list.sort", "list.reverse", "list.append", "list.remove"), NONE)
_PICKS_ONE = ("random.choice", "min", "max")
_KEEPS_ALL = ("sorted", "list", "random.sample")
_MAY_NOT_MATCH = ("re.match", "re.search", "re.fullmatch")
_INTERCHANGEABLE = {"Entity", "Destination"}


def result(function: Value, arguments: list[Value], origin: str) -> Value:
    name = function.function
    if function.signature:
        # These give None only for a tool without a version, and Galaxy has none such.
        is_set = name.startswith("tool_version_")
        return values.annotated(function.signature.return_annotation, None if is_set else origin)
    items = arguments[0].item if arguments else None
    if name in _PICKS_ONE and len(arguments) == 1:
        return items or UNKNOWN
    if name in _KEEPS_ALL:
        return Value(LIST, items)
    return Value(absent=origin) if name in _MAY_NOT_MATCH else Value(_GIVES.get(name))


def misfits(call: ast.Call, function: Value, arguments: list[Value], named: dict[str, Value]) -> Iterator[Fault]:
    is_spread = any(isinstance(given, ast.Starred) for given in call.args) or len(named) < len(call.keywords)
    if not (signature := function.signature) or is_spread:
        return
    try:
        bound = signature.bind(*arguments, **named)
    except TypeError as error:
        yield Fault("arguments", call.lineno, function.function, str(error), ", ".join(signature.parameters))
        return
    for name, given in bound.arguments.items():
        wanted = values.annotated(signature.parameters[name].annotation, "optional")
        if not (isinstance(given, Value) and given.kind and wanted.kind):  # `*args` gives a tuple
            continue
        is_alike = given.kind == wanted.kind or {given.kind, wanted.kind} == _INTERCHANGEABLE
        if not is_alike and not (given.kind == NONE and wanted.absent):
            yield Fault("argument", call.lineno, f"{function.function}({name})", given.kind, wanted.kind)
