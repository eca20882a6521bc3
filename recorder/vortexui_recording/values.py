"""Values as JSON can carry them."""

from __future__ import annotations

import math
from datetime import date
from decimal import Decimal
from typing import Any

MAX_PARTS = 500
MAX_TEXT = 500
_AS_THEY_ARE = {str, int, bool, type(None)}
_SCALARS = (str, int, float, Decimal, date, type(None))


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or type(value).__name__ == "Row"  # as SQLAlchemy gives one


def plain(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, dict):
        return {str(key): item if type(item) in _AS_THEY_ARE else plain(item) for key, item in value.items()}
    if _is_list(value):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(plain, value), key=str)
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and "." not in str(value) else float(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return int(value) if isinstance(value, int) else str(value)


def parts_of(value: Any) -> int | None:
    """Return how many parts plain data has, counted up to just past the limit. None for any other object."""
    parts = [value]
    for part in parts:
        if isinstance(part, _SCALARS):
            if isinstance(part, str) and len(part) > MAX_TEXT:
                return MAX_PARTS + 1
        elif not (isinstance(part, (dict, set, frozenset)) or _is_list(part)):
            return None
        elif len(parts) + len(part) > MAX_PARTS:
            return MAX_PARTS + 1
        else:
            parts += part.values() if isinstance(part, dict) else part
    return len(parts)
