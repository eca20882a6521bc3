"""Whether a call fits its function, and what it gives."""

import ast
import inspect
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
        return values.annotated(function.signature.returns, None if name.startswith("tool_version_") else origin)
    items = arguments[0].item if arguments else None
    if name in _PICKS_ONE and len(arguments) == 1:
        return items or UNKNOWN
    if name in _KEEPS_ALL:
        return Value(LIST, items)
    return Value(absent=origin) if name in _MAY_NOT_MATCH else Value(_GIVES.get(name))


def misfits(call: ast.Call, function: Value, arguments: list[Value], named: dict[str, Value]) -> Iterator[Fault]:
    is_spread = any(isinstance(given, ast.Starred) for given in call.args) or len(named) < len(call.keywords)
    if not function.signature or is_spread:
        return
    declared = function.signature.args
    signature = _signature(declared)
    try:
        bound = signature.bind(*arguments, **named)
    except TypeError as error:
        yield Fault("arguments", call.lineno, function.function, str(error), ", ".join(signature.parameters))
        return
    for parameter in (*declared.args, *declared.kwonlyargs):
        given = bound.arguments.get(parameter.arg)
        wanted = values.annotated(parameter.annotation, "optional")
        if not (given and given.kind and wanted.kind) or {given.kind, wanted.kind} == _INTERCHANGEABLE:
            continue
        if given.kind != wanted.kind and not (given.kind == NONE and wanted.absent):
            about = f"{function.function}({parameter.arg})"
            yield Fault("argument", call.lineno, about, given.kind, wanted.kind)


def _signature(declared: ast.arguments) -> inspect.Signature:
    make = inspect.Parameter
    positional = [*declared.posonlyargs, *declared.args]
    needed = len(positional) - len(declared.defaults)
    parameters = [
        make(parameter.arg, make.POSITIONAL_OR_KEYWORD, default=make.empty if place < needed else None)
        for place, parameter in enumerate(positional)
    ]
    if declared.vararg:
        parameters.append(make(declared.vararg.arg, make.VAR_POSITIONAL))
    for parameter, default in zip(declared.kwonlyargs, declared.kw_defaults, strict=True):
        parameters.append(make(parameter.arg, make.KEYWORD_ONLY, default=None if default else make.empty))
    if declared.kwarg:
        parameters.append(make(declared.kwarg.arg, make.VAR_KEYWORD))
    return inspect.Signature(parameters)
