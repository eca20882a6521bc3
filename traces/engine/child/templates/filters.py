"""Ansible's common filters and tests, written from their documented behaviour. Ansible's own code is GPL."""

import base64
import hashlib
import itertools
import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import yaml
from jinja2 import Undefined
from packaging.version import Version

_VERSION_TESTS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "=": "eq", "!=": "ne", "<>": "ne"}


def _flags(ignorecase: bool = False, multiline: bool = False) -> int:
    return (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0)


def _data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _data(item) for key, item in value.items()}
    if isinstance(value, Undefined | str):
        return str(value)
    return [_data(item) for item in value] if isinstance(value, Iterable) else value


def _combine(*mappings: Any, recursive: bool = False) -> dict[Any, Any]:
    result: dict[Any, Any] = {}
    for mapping in _flatten(mappings, 1):
        for key, value in dict(mapping).items():
            both = recursive and isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = _combine(result[key], value, recursive=True) if both else value
    return result


def _flatten(items: Iterable[Any], levels: int | None = None) -> list[Any]:
    result = []
    for item in items:
        if isinstance(item, list | tuple) and levels != 0:
            result += _flatten(item, None if levels is None else levels - 1)
        elif item is not None:
            result.append(item)
    return result


def _unique(items: Iterable[Any]) -> list[Any]:
    result: list[Any] = []
    result.extend(item for item in items if item not in result)
    return result


def _regex_search(text: Any, pattern: str, *groups: str, **flags: bool) -> Any:
    found = re.search(pattern, str(text), _flags(**flags))
    return found and ([found.expand(group) for group in groups] if groups else found[0])


def _regex_replace(text: Any, pattern: str = "", replacement: str = "", count: int = 0, **flags: bool) -> str:
    return re.sub(pattern, replacement, str(text), count=count, flags=_flags(**flags))


def _ternary(value: Any, if_true: Any, if_false: Any, if_none: Any = None) -> Any:
    if value is None and if_none is not None:
        return if_none
    return if_true if value else if_false


def _mandatory(value: Any, msg: str | None = None) -> Any:
    return str(value) if isinstance(value, Undefined) else value


def _version(value: Any, other: Any, operator: str = "eq", **ignored: Any) -> Any:
    return getattr(Version(str(value)), f"__{_VERSION_TESTS.get(operator, operator)}__")(Version(str(other)))


def _to_yaml(value: Any, default_flow_style: bool | None = None, **options: Any) -> str:
    dumped: str = yaml.safe_dump(_data(value), default_flow_style=default_flow_style, allow_unicode=True, **options)
    return dumped.removesuffix("...\n")


FILTERS: dict[str, Callable[..., Any]] = {
    "b64decode": lambda text: base64.b64decode(str(text)).decode(),
    "b64encode": lambda text: base64.b64encode(str(text).encode()).decode(),
    "basename": lambda path: posixpath.basename(str(path)),
    "bool": lambda value: str(value).lower() in ("true", "yes", "on", "1"),
    "combine": _combine,
    "comment": lambda text: "\n".join(["#", *(f"# {line}" for line in str(text).splitlines()), "#"]),
    "dict2items": lambda mapping, key_name="key", value_name="value": [
        {key_name: key, value_name: value} for key, value in mapping.items()
    ],
    "difference": lambda items, others: _unique(item for item in items if item not in others),
    "dirname": lambda path: posixpath.dirname(str(path)),
    "flatten": _flatten,
    "from_json": json.loads,
    "from_yaml": yaml.safe_load,
    "hash": lambda text, method="sha1": getattr(hashlib, method)(str(text).encode()).hexdigest(),
    "intersect": lambda items, others: _unique(item for item in items if item in others),
    "items2dict": lambda items, key_name="key", value_name="value": {
        item[key_name]: item[value_name] for item in items
    },
    "mandatory": _mandatory,
    "path_join": lambda parts: posixpath.join(*map(str, parts)),
    "product": lambda *lists: [list(row) for row in itertools.product(*lists)],
    "quote": lambda text: shlex.quote(str(text)),
    "regex_escape": lambda text: re.escape(str(text)),
    "regex_findall": lambda text, pattern, **flags: re.findall(pattern, str(text), _flags(**flags)),
    "regex_replace": _regex_replace,
    "regex_search": _regex_search,
    "split": lambda text, *how: str(text).split(*how),
    "splitext": lambda path: list(posixpath.splitext(str(path))),
    "ternary": _ternary,
    "to_json": lambda value, **options: json.dumps(_data(value), **options),
    "to_nice_json": lambda value, indent=4, sort_keys=True: json.dumps(
        _data(value), indent=indent, sort_keys=sort_keys
    ),
    "to_nice_yaml": lambda value, indent=4, **options: _to_yaml(value, False, indent=indent, **options),
    "to_yaml": _to_yaml,
    "union": lambda items, others: _unique([*items, *others]),
    "zip": lambda *lists: [list(row) for row in zip(*lists, strict=False)],
}
TESTS: dict[str, Callable[..., Any]] = {
    "contains": lambda items, item: item in items,
    "falsy": lambda value: not value,
    "match": lambda text, pattern, **flags: bool(re.match(pattern, str(text), _flags(**flags))),
    "regex": lambda text, pattern, **flags: bool(re.search(pattern, str(text), _flags(**flags))),
    "search": lambda text, pattern, **flags: bool(re.search(pattern, str(text), _flags(**flags))),
    "subset": lambda items, others: set(items) <= set(others),
    "superset": lambda items, others: set(items) >= set(others),
    "truthy": bool,
    "version": _version,
}
