"""Ansible's filters for lists and mappings. The arguments have Ansible's names, and its order."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from jinja2 import Environment, Undefined, pass_environment
from jinja2.filters import sync_do_unique

_LIST_MERGES: dict[str, Callable[[list[Any], list[Any]], list[Any]]] = {
    "replace": lambda old, new: new,
    "keep": lambda old, new: old,
    "append": lambda old, new: old + new,
    "prepend": lambda old, new: new + old,
    "append_rp": lambda old, new: [item for item in old if item not in new] + new,
    "prepend_rp": lambda old, new: new + [item for item in old if item not in new],
}


def flatten(items: Iterable[Any], levels: int | None = None, skip_nulls: bool = True) -> list[Any]:
    result = []
    for item in items:
        if isinstance(item, list | tuple) and levels != 0:
            result += flatten(item, None if levels is None else levels - 1, skip_nulls)
        elif not (skip_nulls and item in (None, "None", "null")):
            result.append(item)
    return result


def combine(*mappings: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    if list_merge not in _LIST_MERGES:
        raise ValueError(f"combine has no list_merge {list_merge}")
    result: dict[Any, Any] = {}
    for mapping in flatten(mappings, 1):
        result = _merged(result, dict(mapping), recursive, list_merge)
    return result


def _merged(old: dict[Any, Any], new: dict[Any, Any], recursive: bool, list_merge: str) -> dict[Any, Any]:
    if old.keys() == new.keys() and old == new:  # then not even `append` repeats a list
        return dict(new)
    result = dict(old)
    for key, value in new.items():
        before = old.get(key)
        if recursive and isinstance(value, dict) and isinstance(before, dict):
            value = _merged(before, value, recursive, list_merge)
        elif isinstance(value, list) and isinstance(before, list):
            value = _LIST_MERGES[list_merge](before, value)
        result[key] = value
    return result


def distinct(items: Iterable[Any]) -> list[Any]:
    result: list[Any] = []
    for item in items:
        if item not in result:
            result.append(item)
    return result


@pass_environment
def unique(
    environment: Environment, items: Iterable[Any], case_sensitive: bool = False, attribute: str | None = None
) -> list[Any]:
    items = list(items)
    if attribute is None and any(isinstance(item, list | Mapping) for item in items):
        return distinct(items)  # Jinja's own needs to hash them
    return list(sync_do_unique(environment, items, case_sensitive, attribute))


def dict2items(mapping: Mapping[Any, Any], key_name: str = "key", value_name: str = "value") -> list[dict[str, Any]]:
    return [{key_name: key, value_name: value} for key, value in mapping.items()]


def items2dict(items: Iterable[Any], key_name: str = "key", value_name: str = "value") -> dict[Any, Any]:
    return {item[key_name]: item[value_name] for item in items}


@pass_environment
def extract(environment: Environment, key: Any, container: Any, morekeys: Any = None) -> Any:
    path = [key]
    if morekeys is not None:
        path += morekeys if isinstance(morekeys, list) else [morekeys]
    for step in path:
        container = environment.getitem(container, step)
    return container


def subelements(parents: Any, path: str | list[str], skip_missing: bool = False) -> list[list[Any]]:
    pairs = []
    for parent in parents.values() if isinstance(parents, Mapping) else parents:
        current = parent
        for key in path.split(".") if isinstance(path, str) else path:
            current = current[key] if key in current or not skip_missing else []
        if not isinstance(current, list | Undefined):
            raise ValueError(f"subelements needs a list at {path}")
        pairs += [[parent, child] for child in current]
    return pairs


def rekey_on_member(data: Any, key: str, duplicates: str = "error") -> dict[Any, Any]:
    if duplicates not in ("error", "overwrite"):
        raise ValueError("rekey_on_member takes error or overwrite for duplicates")
    result: dict[Any, Any] = {}
    for item in data.values() if isinstance(data, Mapping) else data:
        if item[key] in result and duplicates == "error":
            raise ValueError(f"rekey_on_member found the key {item[key]} twice")
        result[item[key]] = item
    return result
