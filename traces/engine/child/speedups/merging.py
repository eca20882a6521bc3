"""Cheaper copies of entities, and merges that are done once."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from tpv.core import entities

ATOMS = {str, int, float, bool, type(None)}
_CONTAINERS = (
    *("env", "params", "resubmit", "context", "rules"),
    *("tpv_tags", "tpv_dest_tags", "handler_tags", "no_qa_codes"),
)
# What need not be copied: atoms and, unless the config's code could change one, rules.
_shared: set[type] = {*ATOMS, entities.Rule}
_set = object.__setattr__


def install() -> None:
    entities.copy = SimpleNamespace(deepcopy=deepcopy)  # type: ignore[attr-defined,assignment]
    entities.Entity.model_copy = _model_copy  # type: ignore[method-assign]
    entities.Entity.override_single_property = staticmethod(_override_property)  # type: ignore[assignment]
    for model in (entities.Entity, entities.SchedulingTags):
        _set_fields_directly(model)
    _remember_rule_merges()
    _remember_tag_merges()


def copy_rules_too() -> None:
    _shared.remove(entities.Rule)


def make_room(cache: dict[Any, Any], most: int = 5000) -> None:
    """These are looked up some forty times a job, which an LRU cache's bookkeeping would make felt."""
    if len(cache) >= most:
        cache.clear()


def _shallow(model: Any, fields: dict[str, Any]) -> Any:
    new = object.__new__(type(model))
    _set(new, "__dict__", fields)
    _set(new, "__pydantic_extra__", model.__pydantic_extra__.copy())
    _set(new, "__pydantic_fields_set__", model.__pydantic_fields_set__.copy())
    _set(new, "__pydantic_private__", None)
    return new


def _model_copy(self: Any, **options: Any) -> Any:
    return BaseModel.model_copy(self, **options) if options else _shallow(self, self.__dict__.copy())


def deepcopy(value: Any) -> Any:
    """`copy.deepcopy` without its bookkeeping, for the few types that entities hold."""
    kind = type(value)
    if kind is dict:
        copied = value.copy()
        for key, item in value.items():
            if type(item) not in _shared:
                copied[key] = deepcopy(item)
        return copied
    if kind is list:
        return [item if type(item) in _shared else deepcopy(item) for item in value] if value else []
    if kind in _shared:
        return value
    if kind is entities.SchedulingTags:
        return _shallow(value, {name: None if tags is None else tags[:] for name, tags in value.__dict__.items()})
    bases = kind.__mro__
    if entities.Entity in bases:
        held = value.__dict__.copy()
        for name in _CONTAINERS:
            if (container := held.get(name)) is not None:
                held[name] = deepcopy(container)
        return _shallow(value, held)
    if kind.__module__.startswith("ruamel."):  # without their comments, but of the type that config code would see
        return kind(deepcopy(dict(value))) if dict in bases else kind(deepcopy(list(value))) if list in bases else value
    return copy.deepcopy(value)


def _override_property(new: Any, winner: Any, loser: Any, name: str, field_copier: Any = None) -> None:
    """Leaves out `model_fields_set`, which TPV consults only for a field that it sets another way."""
    if field_copier:
        value = field_copier(winner, loser, name)
    elif (value := winner.__dict__[name]) is None:
        # As in TPV, a field that the class does not know counts too, such as `runner` on a tool.
        value = loser.__dict__[name] if name in loser.__dict__ else loser.__pydantic_extra__.get(name)
    new.__dict__[name] = value


def _set_fields_directly(model: type[BaseModel]) -> None:
    def set_field(self: Any, name: str, value: Any) -> None:
        if name in self.__dict__:
            self.__dict__[name] = value
            self.__pydantic_fields_set__.add(name)
        else:
            BaseModel.__setattr__(self, name, value)

    model.__setattr__ = set_field  # type: ignore[method-assign]


def _remember_rule_merges() -> None:
    """After each `execute`, TPV merges every rule of the job with itself."""
    inherit = entities.Entity.inherit
    merged: dict[tuple[int, int], tuple[Any, Any, Any]] = {}

    def inherit_once(rule: Any, other: Any) -> Any:
        if entities.Rule not in _shared or type(other) is not entities.Rule:
            return entities.Entity.inherit(rule, other)
        key = (id(rule), id(other))
        if key not in merged:
            make_room(merged)
            merged[key] = (rule, other, inherit(rule, other))
        return merged[key][2]

    entities.Rule.inherit = inherit_once  # type: ignore[method-assign,assignment]


def _remember_tag_merges() -> None:
    def remembering(merge: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        merged: dict[str, Any] = {}

        def merge_once(tags: Any, other: Any) -> Any:
            key = f"{tags.__dict__}{other.__dict__}"
            if key not in merged:
                make_room(merged)
                merged[key] = merge(tags, other)
            return deepcopy(merged[key])

        return merge_once

    for name in ("combine", "inherit"):
        setattr(entities.SchedulingTags, name, remembering(getattr(entities.SchedulingTags, name)))
