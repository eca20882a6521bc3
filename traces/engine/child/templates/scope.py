"""The variables that hold at one point of a play. Each is worked out when it is first used."""

import re
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.utils import missing

from traces.engine.child.templates import dialect, lacks
from traces.engine.child.templates.lacks import Notes, Placeholder, Unusable
from traces.engine.child.templates.structures import combine
from traces.engine.child.templates.variable_files import Layer, Vaulted, typed_value

_ONE_EXPRESSION = re.compile(r"\{\{((?!\}\}).)*\}\}", re.DOTALL)
_current: ContextVar["Scope"] = ContextVar("scope")


@dataclass
class Later:
    """A value that is made on demand, and is no template. `missing` leaves the variable to the layers below."""

    make: Callable[["Scope"], Any]


class VariableError(Exception):
    def __init__(self, name: str, cause: Exception) -> None:
        self.name = name
        self.cause = cause


@dataclass
class Scope:
    layers: Sequence[Layer]  # later wins
    typed: Mapping[str, str] = field(default_factory=dict)  # the admin's own, by dotted path; they beat all layers
    merges_mappings: bool = False  # Ansible's `hash_behaviour = merge`

    def __post_init__(self) -> None:
        self._known: dict[str, tuple[Any, Notes]] = {}
        self._in_hand: list[str] = []

    @property
    def has_vault(self) -> bool:
        return any(layer.is_encrypted for layer in self.layers)

    def plus(self, values: dict[str, Any]) -> "Scope":
        return replace(self, layers=[*self.layers, Layer(values)])

    def layer_of(self, name: str) -> Layer | None:
        return next((layer for layer in reversed(self.layers) if name in layer.values), None)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def variable(self, name: str) -> Any:
        """Return the variable's value, or `missing`."""
        if name in self._in_hand:
            raise ValueError(f"the variables {' and '.join(self._in_hand)} refer to each other in a circle")
        if name not in self._known:
            self._in_hand.append(name)
            try:
                with lacks.noting() as lacked:
                    self._known[name] = self._worked_out(name), lacked
            except VariableError:
                raise
            except Exception as error:
                lacks.notes.get().add(lacked)
                raise VariableError(name, error) from error
            finally:
                self._in_hand.pop()
        value, lacked = self._known[name]
        lacks.notes.get().add(lacked)
        return value

    def _worked_out(self, name: str) -> Any:
        value = self._from_layers(name)
        for path, typed in self.typed.items():
            root, *keys = path.split(".")
            if root == name:
                value = _with_part(value, keys, self.expand(typed_value(typed), path))
        return value

    def _from_layers(self, name: str) -> Any:
        if name in self.typed:
            return missing
        mappings: list[dict[Any, Any]] = []
        for layer in reversed(self.layers):
            if name not in layer.values or (value := self.expand(layer.values[name], name)) is missing:
                continue
            if not (self.merges_mappings and isinstance(value, dict)):
                return combine(*mappings, recursive=True) if mappings else value
            mappings.insert(0, value)
        return combine(*mappings, recursive=True) if mappings else missing

    def expand(self, value: Any, path: str = "") -> Any:
        if isinstance(value, Later):
            return value.make(self)
        if isinstance(value, Vaulted):
            return Placeholder.of(path)
        if isinstance(value, dict):
            expanded = {key: self._part(item, f"{path}.{key}") for key, item in value.items()}
            lacks.paths[id(expanded)] = path, expanded
            return expanded
        if isinstance(value, list):
            return [self._part(item, path) for item in value]
        if type(value) is not str or not re.search(r"\{[{%#]", value):
            return value
        with self.in_force():
            return dialect.as_list(_compiled(value)())

    def _part(self, value: Any, path: str) -> Any:
        if type(value) is str and "{" not in value:
            return value
        with lacks.noting() as lacked:
            try:
                part = self.expand(value, path)
            except Exception as error:
                return Unusable(lacked, error=error)
        if lacked.undefined:
            return Unusable(lacked, partial=part)
        lacks.notes.get().add(lacked)
        return part

    def holds(self, condition: Any) -> bool:
        """Evaluate a `when`."""
        if not isinstance(condition, str):
            return bool(condition)
        return bool(self.expand(condition if "{{" in condition else f"{{{{ {condition} }}}}"))


def _with_part(whole: Any, keys: list[str], part: Any) -> Any:
    if not keys:
        return part
    mapping = whole if isinstance(whole, dict) else {}
    return mapping | {keys[0]: _with_part(mapping.get(keys[0]), keys[1:], part)}


@lru_cache(maxsize=8192)
def _compiled(source: str) -> Callable[[], Any]:
    source = dialect.with_literal_backslashes(ENVIRONMENT, source)
    if _ONE_EXPRESSION.fullmatch(source):  # keeps its type, as a list stays a list
        return ENVIRONMENT.compile_expression(source[2:-2].strip("-"), undefined_to_none=False)
    return ENVIRONMENT.from_string(source).render


class _Variables(Context):
    def resolve_or_missing(self, key: str) -> Any:
        found = super().resolve_or_missing(key)
        return _current.get().variable(key) if found is missing else found

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(function, *args, **kwargs)
        return dialect.as_list(result) if isinstance(result, dialect.VIEWS) else result


class _Environment(jinja2.Environment):
    context_class = _Variables

    def make_globals(self, d: MutableMapping[str, Any] | None) -> dict[str, Any]:
        """Jinja copies these for every expression that it evaluates, and its own ChainMap is slow to copy."""
        return {**self.globals, **(d or {})}


ENVIRONMENT = _Environment(
    undefined=lacks.Noted,
    trim_blocks=True,
    keep_trailing_newline=True,
    extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
    finalize=dialect.as_printed,
)
dialect.install(ENVIRONMENT)
