"""Tells from its shape alone that a key can take for ever on a name that it does not match."""

import re._constants as sre  # type: ignore[import-not-found]
import re._parser as sre_parser  # type: ignore[import-not-found]
from typing import Any

_REPEATS = (sre.MAX_REPEAT, sre.MIN_REPEAT)


def repeats_a_repeat(key: str) -> bool:
    r"""Detect keys such as `(.*)*x` or `(\w+-?)+$`. With nothing after it that could fail, the first try succeeds."""
    if ")" not in key:
        return False
    try:
        return _has_one(list(sre_parser.parse(key)), followed=False)
    except (sre.error, RecursionError, OverflowError):
        return False


def _has_one(nodes: list[Any], followed: bool) -> bool:
    for place, (kind, value) in enumerate(nodes):
        must_go_on = followed or not all(map(_is_optional, nodes[place + 1 :]))
        if must_go_on and _is_endless((kind, value)) and _splits_many_ways(list(value[2])):
            return True
        if any(_has_one(list(part), must_go_on) for part in _parts(kind, value)):
            return True
    return False


def _parts(kind: Any, value: Any) -> list[Any]:
    if kind is sre.BRANCH:
        return list(value[1])
    return [value[-1]] if kind is sre.SUBPATTERN or kind in _REPEATS else []


def _is_endless(node: Any) -> bool:
    return node[0] in _REPEATS and node[1][1] == sre.MAXREPEAT


def _is_optional(node: Any) -> bool:
    return node[0] in _REPEATS and node[1][0] == 0


def _splits_many_ways(nodes: list[Any]) -> bool:
    """Return whether there is one endless repeat, and beside it nothing that must be there."""
    for place, node in enumerate(nodes):
        if all(map(_is_optional, nodes[:place] + nodes[place + 1 :])):
            is_group = node[0] in (sre.SUBPATTERN, sre.BRANCH)
            if _is_endless(node) or (is_group and any(_splits_many_ways(list(part)) for part in _parts(*node))):
                return True
    return False
