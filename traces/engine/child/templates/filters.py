"""Ansible's common filters and tests, written from their docs.

tests/engine/test_ansible_expressions.py compares them with Ansible's.
Ansible's own code is GPL.
"""

import base64
import itertools
import json
import math
import posixpath
import shlex
import urllib.parse
from collections.abc import Callable
from functools import partial
from typing import Any

from jinja2 import Undefined

from traces.engine.child.templates import regexes, structures, texts, versions
from traces.engine.child.templates.structures import distinct

_TRUE = ("true", "yes", "on", "1")
# `truthy` reads more words than `bool` does.
_TRUTH_WORDS = dict.fromkeys((*_TRUE, "y", "t"), True) | dict.fromkeys(("false", "no", "off", "0", "n", "f"), False)


def _bool(value: Any) -> bool:
    return value == 1 if isinstance(value, int | float) else str(value).lower() in _TRUE


def _truthy(value: Any, convert_bool: bool = False) -> bool:
    if convert_bool and isinstance(value, str):
        return _TRUTH_WORDS.get(value.lower().strip(), bool(value))
    return bool(value)


def _ternary(value: Any, true_val: Any, false_val: Any, none_val: Any = None) -> Any:
    if value is None and none_val is not None:
        return none_val
    return true_val if value else false_val


def _mandatory(value: Any, msg: str | None = None) -> Any:
    return str(value) if isinstance(value, Undefined) else value


def _type_name(value: Any) -> str:
    if isinstance(value, Undefined):
        return "UndefinedMarker"
    return "str" if isinstance(value, str) else type(value).__name__


def _log(value: float, base: float = math.e) -> float:
    return math.log10(value) if base == 10 else math.log(value, base)


def _root(value: float, base: float = 2) -> float:
    return math.sqrt(value) if base == 2 else math.pow(value, 1 / base)


FILTERS: dict[str, Callable[..., Any]] = {
    "b64decode": lambda text, encoding="utf-8": base64.b64decode(str(text)).decode(encoding),
    "b64encode": lambda text, encoding="utf-8": base64.b64encode(str(text).encode(encoding)).decode(),
    "basename": lambda path: posixpath.basename(str(path)),
    "bool": _bool,
    "checksum": lambda text: texts.digest(text, "sha1"),
    "combinations": itertools.combinations,
    "combine": structures.combine,
    "comment": texts.comment,
    "dict2items": structures.dict2items,
    "difference": lambda items, others: distinct(item for item in items if item not in others),
    "dirname": lambda path: posixpath.dirname(str(path)),
    "extract": structures.extract,
    "flatten": structures.flatten,
    "from_json": json.loads,
    "from_yaml": texts.from_yaml,
    "hash": texts.digest,
    "human_to_bytes": texts.human_to_bytes,
    "intersect": lambda items, others: distinct(item for item in items if item in others),
    "items2dict": structures.items2dict,
    "log": _log,
    "mandatory": _mandatory,
    "md5": lambda text: texts.digest(text, "md5"),
    "normpath": lambda path: posixpath.normpath(str(path)),
    "path_join": texts.path_join,
    "permutations": itertools.permutations,
    "pow": math.pow,
    "product": itertools.product,
    "quote": lambda text: shlex.quote("" if text is None else str(text)),
    "regex_escape": regexes.escape,
    "regex_findall": regexes.findall,
    "regex_replace": regexes.replace,
    "regex_search": regexes.search,
    "rekey_on_member": structures.rekey_on_member,
    "relpath": lambda path, start: posixpath.relpath(str(path), str(start)),
    "root": _root,
    "sha1": lambda text: texts.digest(text, "sha1"),
    "split": texts.split,
    "splitext": lambda path: posixpath.splitext(str(path)),
    "subelements": structures.subelements,
    "symmetric_difference": lambda items, others: distinct(
        item for item in [*items, *others] if (item in items) != (item in others)
    ),
    "ternary": _ternary,
    "to_json": texts.to_json,
    "to_nice_json": texts.to_nice_json,
    "to_nice_yaml": texts.to_nice_yaml,
    "to_yaml": texts.to_yaml,
    "type_debug": _type_name,
    "union": lambda items, others: distinct([*items, *others]),
    "unique": structures.unique,
    "urldecode": lambda text: urllib.parse.unquote_plus(str(text)),
    "urlsplit": texts.urlsplit,
    "zip": zip,
    "zip_longest": itertools.zip_longest,
}
TESTS: dict[str, Callable[..., Any]] = {
    "abs": lambda path: posixpath.isabs(str(path)),
    "all": all,
    "any": any,
    "contains": lambda items, item: item in items,
    "falsy": lambda value, convert_bool=False: not _truthy(value, convert_bool),
    "match": partial(regexes.is_regex, match_type="match"),
    "regex": regexes.is_regex,
    "search": regexes.is_regex,
    "subset": lambda items, others: set(items) <= set(others),
    "superset": lambda items, others: set(items) >= set(others),
    "truthy": _truthy,
    "version": versions.is_version,
}
TESTS |= {"issubset": TESTS["subset"], "issuperset": TESTS["superset"], "version_compare": TESTS["version"]}
