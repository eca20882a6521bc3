"""The values of fields, whatever config code has made of them, as plain data."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from traces.documents.base import Number
from traces.engine.child.galaxy.stored_values import LeftOut

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def text(value: object) -> str:
    return str(value).encode(errors="replace").decode().replace("\0", "\ufffd")


def plain(value: Any, depth: int = 0) -> Any:
    """Return anything that config code made, as data that JSON can carry."""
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
    texts = [*mapping, *mapping.values()]
    return {str}.issuperset(map(type, texts)) and "".join(texts).isascii()  # ruamel's block texts are a subclass


def env_name(item: Mapping[str, Any]) -> str:
    """TPV merges variables by name, and `execute` or `file` items by their whole text."""
    return str(item["name"]) if "name" in item else " ".join(f"{key}: {value}" for key, value in item.items())


def env_value(item: Mapping[str, Any]) -> Any:
    return item["value"] if item.keys() == {"name", "value"} else item


def number(value: Any) -> Number | None:
    """Return an amount as TPV compares it with a limit, if it can."""
    if isinstance(value, int):
        return int(value)
    try:
        return min(float(value), 1e300)
    except (TypeError, ValueError):
        return None
