"""A TPV entity as flat fields of plain data: `mem`, `params.NAME`, `env.NAME`, `context.NAME`, `tags.NAME`."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from tpv.core.entities import Destination, PoolEntity, Rule

from traces.documents.base import BUDGETS, CATEGORIES, LIMITS, RESOURCE_FIELDS, Tags
from traces.engine.child.galaxy.stored_values import LeftOut

_SCALARS = {name: name for name in (*RESOURCE_FIELDS, *BUDGETS, *LIMITS, "rank", "inherits", "runner")}
_RULE_SCALARS = {"if_condition": "if", "execute": "execute", "fail": "fail"}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def text(value: object) -> str:
    return str(value).encode(errors="replace").decode().replace("\0", "\ufffd")


def plain(value: Any, depth: int = 0) -> Any:
    """Anything that config code made, as data that JSON can carry."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else text(value)
    if value is None or kind is bool:
        return value
    if kind is dict and _is_plain_text(value):
        return value.copy()
    if isinstance(value, str):
        return text(value)
    if isinstance(value, Decimal):  # a dataset's size, and whatever is computed from it
        value = int(value) if value.is_finite() and "." not in str(value) else float(value)
    if isinstance(value, int):
        return int(value) if abs(value) < 10**300 else "a huge number"
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if depth > 40:
        return "…"
    if isinstance(value, Mapping):
        return {
            key if type(key) is str and key.isascii() else text(key): plain(item, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=str)
    return _ADDRESS.sub("", text(repr(value) if isinstance(value, LeftOut) else value))


def _is_plain_text(mapping: dict[Any, Any]) -> bool:
    """Most params and env items are, and checking them in one go is several times faster."""
    try:
        return "".join([*mapping, *mapping.values()]).isascii()
    except TypeError:
        return False


def env_name(item: Mapping[str, Any]) -> str:
    """TPV merges variables by name, and `execute` or `file` items by their whole text."""
    return str(item["name"]) if "name" in item else " ".join(f"{key}: {value}" for key, value in item.items())


def env_value(item: Mapping[str, Any]) -> Any:
    return item["value"] if item.keys() == {"name", "value"} else item


def tags(held: Any) -> Tags:
    return Tags(**{name: [text(tag) for tag in getattr(held, name) or []] for name in CATEGORIES})


def flatten(entity: Any, *, as_job: bool = False) -> dict[str, Any]:
    """`as_job` takes the job's tags from a destination that has been combined with a job."""
    held = vars(entity)
    names = _SCALARS | _RULE_SCALARS if isinstance(entity, Rule) else _SCALARS
    fields = {name: held[attribute] for attribute, name in names.items() if held.get(attribute) is not None}
    for name in ("params", "context", "resubmit"):
        if isinstance(held[name], Mapping):
            fields |= {f"{name}.{key}": value for key, value in held[name].items()}
    if isinstance(entity.env, list):
        fields |= {f"env.{env_name(item)}": env_value(item) for item in entity.env if isinstance(item, Mapping)}
    scheduling = entity.tpv_tags if as_job else held.get("tpv_dest_tags", entity.tpv_tags)
    fields |= {f"tags.{tag}": name for name in CATEGORIES for tag in getattr(scheduling, name) or []}
    if isinstance(entity, Destination):
        # An empty list replaces the parent's handler tags, so it counts as set.
        fields["handler_tags"] = entity.handler_tags
        if entity.dest_name not in (None, entity.id):
            fields["destination_name_override"] = entity.dest_name
    if isinstance(entity, PoolEntity):
        fields |= {f"oversize.{key}": value for key, value in entity.oversize.model_dump(exclude_unset=True).items()}
        if "fail_open" in entity.model_fields_set:
            fields["fail_open"] = entity.fail_open
    result: dict[str, Any] = plain(fields)
    return result
