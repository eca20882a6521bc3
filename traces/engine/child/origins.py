"""Lets each entity carry the definitions that TPV merged into it, winner last."""

from dataclasses import dataclass
from typing import Any

from tpv.core.entities import Entity

from traces.documents.config import Definition, How, Setting

_KEY = "_vortexui_layers"


@dataclass(eq=False, slots=True)
class Layer:
    definition: Definition
    index: int = -1  # in the merged config; none for what arises while a job is mapped
    how: How | None = None

    def __deepcopy__(self, memo: Any) -> "Layer":
        return self

    def setting(self, field: str) -> Setting:
        setting = self.definition.setting(field)
        setting.how = self.how or setting.how
        return setting


def layers(entity: Any) -> tuple[Layer, ...]:
    held: tuple[Layer, ...] = entity.__dict__.get(_KEY, ())
    return held


def add(entity: Any, layer: Layer) -> None:
    # In __dict__, which pydantic copies with the entity but neither prints, dumps nor compares.
    entity.__dict__[_KEY] = (*layers(entity), layer)


def follow_merges() -> None:
    """Every merge in TPV passes through Entity.override, where `self` wins."""
    override = Entity.override

    def following(self: Any, entity: Any) -> Any:
        merged = override(self, entity)
        winners = self.__dict__.get(_KEY, ())
        # TPV applies `inherits` again after each file, so a layer can arrive twice. Its last place counts.
        merged.__dict__[_KEY] = (*(layer for layer in entity.__dict__.get(_KEY, ()) if layer not in winners), *winners)
        return merged

    Entity.override = following  # type: ignore[method-assign]
