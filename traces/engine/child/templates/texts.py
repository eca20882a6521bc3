"""Ansible's filters that read or write text. The arguments have Ansible's names, and its order."""

import hashlib
import json
import posixpath
import re
import urllib.parse
from collections.abc import Iterable, Mapping
from typing import Any

import yaml
from jinja2 import Undefined

from traces.engine.child.templates.lacks import Unusable

# The line before, the start of each line, and the line after.
_COMMENTS = {
    "plain": ("", "# ", ""),
    "erlang": ("", "% ", ""),
    "c": ("", "// ", ""),
    "cblock": ("/*", " * ", " */"),
    "xml": ("<!--", " - ", "-->"),
}
_URL_PARTS = ("fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username")
_SIZE = re.compile(r"\s*(\d*\.?\d+)\s*([A-Za-z]*)\s*")
_PREFIXES = "BKMGTPEZY"


def _data(value: Any, seen: dict[int, Any]) -> Any:
    """What stands in it twice stays one object, for which YAML writes an anchor."""
    if isinstance(value, Undefined | Unusable | str):
        return str(value)
    if not isinstance(value, Iterable):
        return value
    if id(value) not in seen:
        if isinstance(value, Mapping):
            seen[id(value)] = {key: _data(item, seen) for key, item in value.items()}
        else:
            seen[id(value)] = [_data(item, seen) for item in value]
    return seen[id(value)]


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(_data(value, {}), **options)


def to_nice_json(value: Any, indent: int = 4, sort_keys: bool = True, **options: Any) -> str:
    return to_json(value, indent=indent, sort_keys=sort_keys, **options)


def to_yaml(value: Any, default_flow_style: bool | None = None, **options: Any) -> str:
    dumped: str = yaml.safe_dump(_data(value, {}), default_flow_style=default_flow_style, allow_unicode=True, **options)
    return dumped.removesuffix("...\n") if dumped.endswith("\n...\n") else dumped


def to_nice_yaml(value: Any, indent: int = 4, **options: Any) -> str:
    return to_yaml(value, indent=indent, **{"default_flow_style": False} | options)


def from_yaml(value: Any) -> Any:
    return yaml.safe_load(str(value)) if isinstance(value, str | Undefined) else value


def comment(text: Any, style: str = "plain", **options: Any) -> str:
    beginning, decoration, end = _COMMENTS[style]
    decoration = options.get("decoration", decoration)
    bare = decoration.rstrip()
    prefix = options.get("prefix", bare)
    *lines, last = str(text).split("\n")
    parts = [
        *filter(None, [options.get("beginning", beginning)]),
        *([prefix] * int(options.get("prefix_count", 1)) if prefix else []),
        *(decoration + line if line else bare for line in lines),
        decoration + last,
        *[options.get("postfix", bare)] * int(options.get("postfix_count", 1)),
        *filter(None, [options.get("end", end)]),
    ]
    return str(options.get("newline", "\n")).join(parts)


def digest(value: Any, hashtype: str = "sha1") -> str:
    return hashlib.new(hashtype, str(value).encode()).hexdigest()


def split(value: Any, sep: str | None = None, maxsplit: int = -1) -> list[str]:
    if not isinstance(value, str | Undefined):
        raise ValueError(f"split takes text, and not {value!r}")
    return str(value).split(sep, maxsplit)


def path_join(parts: Any) -> str:
    return str(parts) if isinstance(parts, str | Undefined) else posixpath.join(*map(str, parts))


def urlsplit(url: Any, query: str = "") -> Any:
    split = urllib.parse.urlsplit(str(url))
    parts = {name: getattr(split, name) for name in _URL_PARTS}
    return parts[query] if query else parts


def human_to_bytes(size: Any, default_unit: str | None = None, isbits: bool = False) -> int:
    found = _SIZE.fullmatch(str(size))
    unit = (found[2] or default_unit or "B") if found else ""
    spellings = (unit[:1], unit[:1].upper() + ("b" if isbits else "B"))
    if not found or unit[0].upper() not in _PREFIXES or unit not in spellings:
        raise ValueError(f"human_to_bytes cannot read {size}")
    return round(float(found[1]) * (1 << 10 * _PREFIXES.index(unit[0].upper())))
