"""Ansible's test `version`. By default it compares runs of digits and letters, and knows nothing of PEP 440."""

import operator as operators
import re
from collections.abc import Callable
from typing import Any

from packaging.version import Version

_SIGNS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "=": "eq", "!=": "ne", "<>": "ne"}
_STRICT = re.compile(r"\d+\.\d+(\.\d+)?([ab]\d+)?")
_SEMANTIC = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:-([\w.-]+))?(?:\+[\w.-]+)?")


def _loose(text: str) -> list[int | str]:
    parts = (part for part in re.split(r"(\d+|[a-z]+|\.)", text) if part not in ("", "."))
    return [int(part) if part.isdecimal() else part for part in parts]


def _strict(text: str) -> Version:
    if not _STRICT.fullmatch(text):
        raise ValueError(f"{text} is no strict version")
    return Version(text)


def _semantic(text: str) -> tuple[Any, ...]:
    if not (found := _SEMANTIC.fullmatch(text)):
        raise ValueError(f"{text} is no semantic version")
    *release, label = found.groups()
    # Numbers come before words, and any label before the release itself.
    parts = [(0, int(part)) if part.isdecimal() else (1, part) for part in label.split(".")] if label else []
    return [int(number) for number in release], not label, parts


_SCHEMES: dict[str, Callable[[str], Any]] = {
    "loose": _loose,
    "strict": _strict,
    "semver": _semantic,
    "semantic": _semantic,
    "pep440": Version,
}


def is_version(
    value: Any, version: Any, operator: str = "eq", strict: bool | None = None, version_type: str | None = None
) -> bool:
    if not (value and version):
        raise ValueError("a version to compare is empty")
    if strict is not None and version_type is not None:
        raise ValueError("the test version takes strict or version_type, and not both")
    if not (read := _SCHEMES.get(version_type or ("strict" if strict else "loose"))):
        raise ValueError(f"there is no version_type {version_type}")
    name = _SIGNS.get(operator, operator)
    if name not in _SIGNS.values():
        raise ValueError(f"the test version has no operator {operator}")
    return bool(getattr(operators, name)(read(str(value)), read(str(version))))
