"""Cheaper copies of entities, and merges that are done once."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tpv.core import entities

from traces.engine.child.caches import make_room

Method = Callable[..., Any]
ATOMS = {str, int, float, bool, type(None)}
_CONTAINERS = (
    *("env", "params", "resubmit", "context", "rules"),
    *("tpv_tags", "tpv_dest_tags", "handler_tags", "no_qa_codes"),
)
# What need not be copied: atoms and, unless the config's code could change one, rules.
_shared: set[type] = {*ATOMS, entities.Rule}
_set = object.__setattr__


def never_copy(*kinds: type) -> None:
    _shared.update(kinds)


def copy_rules_too() -> None:
    _shared.remove(entities.Rule)


def _shallow(model: Any, fields: dict[str, Any]) -> Any:
    new = object.__new__(type(model))
    _set(new, "__dict__", fields)
    _set(new, "__pydantic_extra__", model.__pydantic_extra__.copy())
    _set(new, "__pydantic_fields_set__", model.__pydantic_fields_set__.copy())
    _set(new, "__pydantic_private__", None)
    return new


def cheap_copies(copy_module: Any) -> Any:
    return SimpleNamespace(deepcopy=deepcopy)


def deepcopy(value: Any) -> Any:
    """Do `copy.deepcopy` without its bookkeeping, for the few types that entities hold."""
    kind = type(value)
    if kind is dict:
        if not value or _shared.issuperset(map(type, value.values())):
            return value.copy()
        return {key: item if type(item) in _shared else deepcopy(item) for key, item in value.items()}
    if kind is list:
        return [item if type(item) in _shared else deepcopy(item) for item in value] if value else []
    if kind in _shared:
        return value
    if kind is entities.SchedulingTags:
        return _shallow(value, {name: None if tags is None else tags[:] for name, tags in value.__dict__.items()})
    bases = kind.__mro__
    if entities.Entity in bases:
        attributes = value.__dict__.copy()
        for name in _CONTAINERS:
            if (container := attributes.get(name)) is not None:
                attributes[name] = deepcopy(container)
        return _shallow(value, attributes)
    if kind.__module__.startswith("ruamel."):  # without their comments, but of the type that config code would see
        if dict in bases:
            return kind(deepcopy(dict(value)))
        if list in bases:
            return kind(deepcopy(list.copy(value)))  # its own iterator is slow
        _shared.add(kind)
        return value
    return copy.deepcopy(value)


def direct_override(original: Method) -> Any:
    """Leave out `model_fields_set`, which TPV consults only for a field that it sets another way."""

    def hooked(new: Any, winner: Any, loser: Any, name: str, field_copier: Any = None) -> None:
        if field_copier:
            value = field_copier(winner, loser, name)
        elif (value := winner.__dict__[name]) is None:
            # As in TPV, a field that the class does not know counts too, such as `runner` on a tool.
            value = loser.__dict__[name] if name in loser.__dict__ else loser.__pydantic_extra__.get(name)
        new.__dict__[name] = value

    return staticmethod(hooked)


def remember_tag_merges(original: Method) -> Method:
    merged: dict[str, Any] = {}

    def hooked(tags: Any, other: Any) -> Any:
        key = f"{tags.__dict__}{other.__dict__}"
        if key not in merged:
            make_room(merged)
            merged[key] = original(tags, other)
        return deepcopy(merged[key])

    return hooked
