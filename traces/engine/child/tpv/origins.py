"""Lets each entity carry the definitions that TPV merged into it, winner last."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tpv.core.entities import Destination

from traces.documents.code import condition_mark
from traces.documents.config import Definition, How, Setting, Written
from traces.engine.child import fields
from traces.engine.child.tpv import entities

KEY = "_vortexui_layers"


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


_SECURE_FIELDS = {"tags.tool_type_user_defined": Written(value="reject")}
SECURE_DEFAULT = Layer(Definition(kind="destinations", key="TPV's secure default", fields=_SECURE_FIELDS), 0)


def layers(entity: Any) -> tuple[Layer, ...]:
    own_layers: tuple[Layer, ...] = entity.__dict__.get(KEY, ())
    return own_layers


def add(entity: Any, layer: Layer) -> None:
    # In __dict__, which pydantic copies with the entity but neither prints, dumps nor compares.
    entity.__dict__[KEY] = (*layers(entity), layer)


def layer_of(entity: Any, field: str) -> Layer | None:
    """Return the last one that sets this field."""
    return next((layer for layer in reversed(layers(entity)) if field in layer.definition.fields), None)


def definition_of(entity: Any, field: str) -> Definition | None:
    layer = layer_of(entity, field)
    return layer.definition if layer else None


def handle(rule: Any) -> str:
    """Return how admins refer to a rule. TPV numbers those without an id from a counter that any edit shifts."""
    own_layers = layers(rule)
    return (
        own_layers[-1].definition.place if own_layers and not own_layers[-1].definition.named else fields.text(rule.id)
    )


def lasting_name(rule: Any) -> str:
    """Return a name for a rule that survives edits elsewhere in its file."""
    own_layers = layers(rule)
    definition = own_layers[-1].definition if own_layers else None
    return f"{definition.key}:{definition.rule}" if definition and not definition.named else fields.text(rule.id)


def marked_name(rule: Any, names: Iterable[str]) -> str | None:
    """Return the one of these names that ends in the mark of this rule's condition."""
    return next((name for name in names if " #" in name and name.endswith(condition_mark(rule.if_condition))), None)


def follow_merges(original: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Every merge in TPV passes through Entity.override, where `self` wins."""

    def hooked(self: Any, entity: Any) -> Any:
        merged = original(self, entity)
        winners = self.__dict__.get(KEY, ())
        # TPV applies `inherits` again after each file, so a layer can arrive twice. Its last place counts.
        merged.__dict__[KEY] = (*(layer for layer in entity.__dict__.get(KEY, ()) if layer not in winners), *winners)
        return merged

    return hooked


def name_built_ins(original: Callable[..., Any]) -> Callable[..., Any]:
    """TPV makes two entities of its own: a default for destinations, and the tool's requirements."""

    def hooked(mapper: Any, entity_type: Any, context: Any) -> Any:
        made = original(mapper, entity_type, context)
        if made and not layers(made):
            add(made, SECURE_DEFAULT if isinstance(made, Destination) else _own_requirements(made))
        return made

    return hooked


def _own_requirements(tool: Any) -> Layer:
    written = {field: Written(value=value) for field, value in entities.flatten(tool).items()}
    return Layer(Definition(kind="tools", key="the tool itself", fields=written), how="tool")
