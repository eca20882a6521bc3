"""The people whom a config names, in its keys, its context and its code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from traces.config import reading
from traces.documents.code import code_fields
from traces.documents.config import Config
from traces.documents.patterns import sample_branches
from traces.redaction.people import NO_ONES, people_in

_LISTS_PEOPLE = re.compile(r"(?:^|_)(?:users|user_?names?|emails?|people|admins)$", re.IGNORECASE)
_TESTING_METHODS = {"get", "startswith", "match", "fullmatch", "search", "index", "count", "intersection", "pop"}


def people_named(config: Config) -> set[str]:
    context = config.context
    codes = {code.python for definition in config.definitions for code in code_fields(definition)}
    texts = [text for code in codes if re.search(r"\b(username|email)\b", code) for text in _Tests(code, context)]
    texts += [text for name, values in context.items() if _LISTS_PEOPLE.search(name) for text in _members(values)]
    keys = [entry.key for entry in config.concrete("users")]
    written = [written.value for definition in config.definitions for written in definition.fields.values()]
    return {*_names_in(texts), *_names_in_keys(keys), *people_in(written)}


def _names_in_keys(keys: Iterable[str]) -> Iterator[str]:
    for key in keys:
        samples = sample_branches(key)
        yield from (sample.partition("@")[0] for sample in samples if len(sample.partition("@")[0]) > 1)
        if "@" in key and re.search(r"[^\W\d]{2}", as_written := key.partition("@")[0].lstrip("^")):
            yield as_written


def _names_in(texts: Iterable[str]) -> Iterator[str]:
    """Yield the names in texts, each of which may hold several, to be split or matched as an expression."""
    for text in texts:
        for word in re.split(r"[\s,;|()^$]+", text):
            name = word.partition("@")[0].replace("\\", "").removesuffix(".*")
            if not name.startswith(".") and name.lower() not in NO_ONES:
                yield name


def _members(value: Any) -> Iterator[str]:
    """Return a mapping's keys and the lists within it. Its other values are what those people get."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (member for item in value for member in _members(item))
    elif isinstance(value, dict):
        yield from map(str, value)
        yield from _members([item for item in value.values() if isinstance(item, list | dict)])


class _Tests:
    """The texts against which one block of code tests a user's name or address."""

    def __init__(self, code: str, context: dict[str, list[Any]]) -> None:
        self.nodes = reading.nodes(code)
        self.context = context
        self.sources: dict[str, list[ast.expr]] = defaultdict(list)  # where each variable gets its value
        for node in self.nodes:
            match node:
                case ast.Assign(targets=targets, value=value):
                    self._bind(targets, value)
                case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                    self._bind([node.target], node.value)
                case ast.For() | ast.comprehension():
                    self._bind([node.target], node.iter)

    def _bind(self, targets: list[ast.expr], value: ast.expr) -> None:
        for node in (node for target in targets for node in ast.walk(target)):
            if isinstance(node, ast.Name):
                self.sources[node.id].append(value)

    def __iter__(self) -> Iterator[str]:
        for sides in filter(None, map(_sides, self.nodes)):
            if any(map(self._is_about_user, sides)):
                yield from (text for side in sides if not self._is_about_user(side) for text in self._texts(side))

    def _reached(self, start: ast.AST) -> Iterator[ast.AST]:
        """Return the expression's parts, and those of whatever its variables were given."""
        pending = [start]
        seen = set()
        while pending:
            for node in ast.walk(pending.pop()):
                yield node
                if isinstance(node, ast.Name) and node.id not in seen:
                    seen.add(node.id)
                    pending += self.sources.get(node.id, ())

    def _is_about_user(self, side: ast.AST) -> bool:
        return any(_is_name_of_user(node) for node in self._reached(side))

    def _texts(self, side: ast.AST) -> Iterator[str]:
        nodes = list(self._reached(side))
        given = {id(value) for node in nodes if isinstance(node, ast.Dict) for value in node.values}
        for node in nodes:
            if isinstance(node, ast.Name):
                yield from _members(self.context.get(node.id, []))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in given:
                yield from _members(self.context.get(node.value, node.value))


def _is_name_of_user(node: ast.AST) -> bool:
    return getattr(node, "attr", None) in ("username", "email") or (
        isinstance(node, ast.Call)
        and getattr(node.func, "id", None) == "getattr"
        and any(getattr(argument, "value", None) in ("username", "email") for argument in node.args)
    )


def _sides(node: ast.AST) -> list[ast.AST] | None:
    match node:
        case ast.Compare(left=left, comparators=others):
            return [left, *others]
        case ast.Subscript(value=holder, slice=key):
            return [holder, key]
        case ast.BinOp(left=left, op=ast.BitAnd(), right=right):
            return [left, right]
        case ast.Call(func=ast.Attribute(value=holder, attr=method), args=arguments) if method in _TESTING_METHODS:
            return [holder, *arguments[: 1 if method in ("get", "pop") else 2]]
        case ast.Match(subject=subject, cases=cases):
            return [subject, *(case.pattern for case in cases)]
    return None
