"""Changes the loaded config for one job, to try a suggestion or one of a review's causes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from traces.documents.decision import Edit
from traces.engine.child import fields
from traces.engine.child.tpv import origins
from traces.engine.child.tpv.entities import tags as plain_tags

_ATTRIBUTES = {"if": "if_condition", "destination_name_override": "dest_name"}


@contextmanager
def edited(mapper: Any, edits: list[Edit]) -> Iterator[None]:
    """TPV's entities are replaced by copies, so nothing that is remembered about the real ones is spoilt."""
    config = mapper.config
    saved = {edit.kind: dict(getattr(config, edit.kind)) for edit in edits if edit.kind != "global"}
    context = config.global_config.context
    default = mapper.default_inherits
    try:
        for edit in edits:
            if edit.kind == "global":
                _edit_global(mapper, edit)
            else:
                _edit_entities(getattr(config, edit.kind), edit)
        yield
    finally:
        config.global_config.context = context
        mapper.default_inherits = default
        for kind, entities in saved.items():
            getattr(config, kind).clear()  # in place and in the old order, since the mapper holds these mappings
            getattr(config, kind).update(entities)


def _edit_global(mapper: Any, edit: Edit) -> None:
    section, _, name = edit.field.partition(".")
    if section == "context":
        global_config = mapper.config.global_config
        global_config.context = _with(global_config.context, name, edit.value)
    elif section == "default_inherits":
        mapper.default_inherits = edit.value


def _edit_entities(entities: dict[str, Any], edit: Edit) -> None:
    if edit.rule is not None:
        for key, entity in entities.items():
            if name := next((name for name, rule in entity.rules.items() if _index(rule) == edit.rule), None):
                rule = _with_field(entity.rules[name], edit) if edit.field else None
                entities[key] = entity.model_copy(update={"rules": _with(entity.rules, name, rule)})
    elif not edit.field:
        entities.pop(edit.key, None)
    else:
        for key, entity in entities.items():
            if key == edit.key or (edit.with_heirs and _inherits(entity, edit)):
                entities[key] = _with_field(entity, edit)


def _index(rule: Any) -> int | None:
    layers = origins.layers(rule)
    return layers[-1].index if layers else None


def _inherits(entity: Any, edit: Edit) -> bool:
    """Return whether it has this field from the edited entry, or would have."""
    for layer in reversed(origins.layers(entity)):
        if layer.definition.key == edit.key:
            return True
        if edit.field in layer.definition.fields:
            return False
    return False


def _with(mapping: Any, name: str, value: Any) -> dict[str, Any]:
    changed = dict(mapping or {}) | {name: value}
    return {key: item for key, item in changed.items() if key != name or value is not None}


def _with_field(entity: Any, edit: Edit) -> Any:
    section, _, name = edit.field.partition(".")
    if section == "tags":
        attribute = "tpv_dest_tags" if "tpv_dest_tags" in vars(entity) else "tpv_tags"
        return entity.model_copy(update={attribute: _with_tag(getattr(entity, attribute), name, edit.value)})
    if section == "env":
        return entity.model_copy(update={"env": _with_variable(entity.env or [], name, edit.value)})
    if name:
        return entity.model_copy(update={section: _with(getattr(entity, section), name, edit.value)})
    value = entity.id if section == "destination_name_override" and edit.value is None else edit.value
    return entity.model_copy(update={_ATTRIBUTES.get(section, section): value})


def _with_tag(tags: Any, tag: str, category: str | None) -> Any:
    lists = {name: [other for other in names if other != tag] for name, names in plain_tags(tags)}
    if category:
        lists[category].append(tag)
    return tags.model_copy(update=lists)


def _with_variable(env: list[Any], name: str, value: Any) -> list[Any]:
    item = value if isinstance(value, dict) or value is None else {"name": name, "value": value}
    return list(_with({fields.env_name(existing): existing for existing in env}, name, item).values())
