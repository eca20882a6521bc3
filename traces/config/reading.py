"""Reads config code, without running it, for the names and constants that it depends on."""

import ast
import operator
import symtable
import threading
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

_UNKNOWN = object()
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_TESTS = ("startswith", "endswith", "match", "search", "intersection")
# Python 3.11's parser, and the filter for its warnings, are not safe in two threads at once.
_parsing = threading.Lock()


@lru_cache(maxsize=20_000)
def nodes(code: str) -> tuple[ast.AST, ...]:
    """Return all nodes of the code, parents first, or none if it does not parse."""
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            return tuple(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()


@lru_cache(maxsize=20_000)
def canonical(code: str) -> str:
    """Return a form that is equal for code that differs only in layout and comments."""
    return ast.dump(nodes(code)[0]) if nodes(code) else code


@lru_cache(maxsize=20_000)
def free_names(code: str) -> dict[str, int]:
    """Return names that the block reads and never binds, each with its first line."""
    if not nodes(code) or any(isinstance(node, ast.alias) and node.name == "*" for node in nodes(code)):
        return {}
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(code, "<config>", "exec")]
    except SyntaxError:
        return {}
    read = set()
    bound = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is tables[0] or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported() or symbol.is_namespace():
                    bound.add(symbol.get_name())
                elif symbol.is_referenced():
                    read.add(symbol.get_name())
    names = [node for node in nodes(code) if isinstance(node, ast.Name) and node.id in read - bound]
    return {node.id: node.lineno for node in sorted(names, key=lambda node: -node.lineno)}


@lru_cache(maxsize=20_000)
def entity_reads(code: str) -> set[str]:
    reads = (node for node in nodes(code) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
    return {node.attr for node in reads if getattr(node.value, "id", None) in ("entity", "self")}


def constants(code: str) -> set[str]:
    return {node.value for node in nodes(code) if isinstance(node, ast.Constant) and isinstance(node.value, str)}


@lru_cache(maxsize=20_000)
def _assignments(code: str) -> dict[str, ast.expr]:
    return {
        target.id: node.value
        for node in nodes(code)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }


def _computed(left: Any, sign: ast.operator, right: Any) -> Any:
    if not all(isinstance(number, int | float) and 0 < number < 1e30 for number in (left, right)):
        return _UNKNOWN
    if isinstance(sign, ast.Pow):
        return left**right if right <= 4 else _UNKNOWN
    return _ARITHMETIC[type(sign)](left, right) if type(sign) in _ARITHMETIC else _UNKNOWN


class Block:
    """One code block, with the context values that it would see."""

    def __init__(self, code: str, context: dict[str, Any]) -> None:
        self.nodes = nodes(code)
        self.context = context
        self.assigned = _assignments(code)

    def value(self, node: ast.AST | None, depth: int = 0) -> Any:
        """Return the value of an expression that is made of constants."""
        if depth > 8:
            return _UNKNOWN
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return value
            case ast.Name(id=name) if name in self.assigned:
                return self.value(self.assigned[name], depth + 1)
            case ast.Name(id=name):
                return self.context.get(name, _UNKNOWN)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return [value for item in items[:50] if (value := self.value(item, depth + 4)) is not _UNKNOWN]
            case ast.Dict(keys=keys, values=values):
                pairs = (
                    (self.value(key, depth + 1), self.value(item, depth + 1))
                    for key, item in zip(keys, values, strict=True)
                )
                return {key: value for key, value in pairs if isinstance(key, str) and value is not _UNKNOWN}
            case ast.BinOp(left=left, op=sign, right=right):
                return _computed(self.value(left, depth + 1), sign, self.value(right, depth + 1))
            case ast.BoolOp(op=ast.Or(), values=options):
                known = (value for option in options if (value := self.value(option, depth + 1)) is not _UNKNOWN)
                return next(filter(None, known), _UNKNOWN)
            case ast.Call(func=ast.Name(id="int" | "float" | "str" | "set" | "list" | "tuple"), args=[only]):
                return self.value(only, depth + 1)
            case ast.Attribute(attr="context"):
                return self.context
            case ast.Subscript(value=holder, slice=key):
                return self._looked_up(holder, key, None, depth + 1)
            case ast.Call(func=ast.Attribute(attr="get", value=holder), args=[key, *default]):
                return self._looked_up(holder, key, default[0] if default else None, depth + 1)
        return _UNKNOWN

    def _looked_up(self, holder: ast.AST, key: ast.AST, default: ast.AST | None, depth: int) -> Any:
        mapping = self.value(holder, depth)
        name = self.value(key, depth)
        if not (isinstance(mapping, dict) and isinstance(name, str)):
            return _UNKNOWN
        return mapping[name] if name in mapping else self.value(default, depth)

    def _mentions(self, node: ast.AST, word: str, depth: int = 0) -> bool:
        for part in ast.walk(node):
            if word in (getattr(part, "attr", None), getattr(part, "id", None)):
                return True
            source = self.assigned.get(getattr(part, "id", ""))
            if source and depth < 2 and self._mentions(source, word, depth + 1):
                return True
        return False

    def compared_with(self, *words: str) -> Iterator[Any]:
        """Return constants that are tested against an expression with one of these names or attributes in it."""
        for node in self.nodes:
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _TESTS:
                sides = [node.func.value, *node.args]
            else:
                continue
            if any(self._mentions(side, word) for side in sides for word in words):
                for value in map(self.value, sides):
                    if value is not _UNKNOWN:
                        yield from value if isinstance(value, list) else [value]
