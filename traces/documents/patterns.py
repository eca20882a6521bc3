"""Matches uploaded keys outside the sandbox, where a key must not be able to stall the process."""

import re._constants as sre  # type: ignore[import-not-found]
import re._parser as sre_parser  # type: ignore[import-not-found]
from functools import lru_cache
from itertools import product
from typing import Any

import regex

SAMPLE_VERSION = "1.0.0"
NEWEST_VERSION = "999.0"
_PLAIN = regex.compile(r"[\w./@ -]*?(\.\*|/\*)?")
_MAX_UNROLLED = 10_000
_MAX_BRANCHES = 100
_VARIANTS = 32


@lru_cache(maxsize=50_000)
def match_end(key: str, name: str) -> int | None:
    """Return how far the key matches into the name, or None."""
    stem, tail = _as_plain(key)
    if stem is not None:  # nearly all keys, and compiling each would take a second
        if not name.startswith(stem) and (
            len(name) < len(stem) or any(a not in (".", b) for a, b in zip(stem, name, strict=False))
        ):
            return None
        rest = name[len(stem) :]
        return len(name) if tail == ".*" else len(name) - len(rest.lstrip("/") if tail else rest)
    try:
        found = pattern.match(name, timeout=0.05, concurrent=False) if (pattern := _compiled(key)) else None
    except TimeoutError:
        return None
    return found.end() if found else None


@lru_cache(maxsize=50_000)
def _as_plain(key: str) -> tuple[str | None, str]:
    plain = _PLAIN.fullmatch(key, concurrent=False)
    return (key.removesuffix(plain[1] or ""), plain[1] or "") if plain else (None, "")


@lru_cache(maxsize=5000)
def _compiled(key: str) -> regex.Pattern[str] | None:
    try:
        return None if "{" in key and _unrolled(sre_parser.parse(key)) > _MAX_UNROLLED else regex.compile(key)
    except (regex.error, sre.error, RecursionError):
        return None


def _unrolled(node: Any) -> int:
    """Count the parts that the regex module writes out for counted repeats. Its compiler has no time limit."""
    if not isinstance(node, tuple | list | sre_parser.SubPattern):
        return 0
    if isinstance(node, tuple) and node[0] in (sre.MAX_REPEAT, sre.MIN_REPEAT) and isinstance(node[1], tuple):
        return int(max(node[1][0], 1) * _unrolled(node[1][2]))
    return 1 + sum(map(_unrolled, node))


@lru_cache(maxsize=50_000)
def sample_name(key: str, branch: int = 0, variant: int = 0) -> str | None:
    """Return an id that the key matches, as like a real one as can be told.

    `branch` picks among alternatives. A `variant` takes other characters from ranges, and fills some wildcards.
    """
    try:
        text = (
            key.removesuffix(".*").removesuffix("*")
            if _PLAIN.fullmatch(key)
            else _shortest(sre_parser.parse(key), branch, variant)
        )
    except (sre.error, RecursionError, OverflowError):
        return None
    parts = text.rstrip("/").split("/")
    if len(parts) >= 3 and parts[1] == "repos":
        parts += ["any", parts[-1] if len(parts) > 3 else "any", SAMPLE_VERSION][len(parts) - 3 :]
    for name in ("/".join(parts), text, text + "any"):
        if name and len(name) <= 500 and "\0" not in name and match_end(key, name) is not None:
            return name
    return None


def sample_branches(key: str) -> list[str]:
    """Return a sample for each alternative, as in `(bwa|hisat2)/.*`."""
    names = (sample_name(key, branch) for branch in range(min(key.count("|"), _MAX_BRANCHES) + 1))
    return list(dict.fromkeys(filter(None, names)))


@lru_cache(maxsize=5000)
def varied_samples(key: str) -> list[str]:
    """Return more samples, of which some are likely to tell the key from a narrower one."""
    ways = product(range(min(key.count("|"), _MAX_BRANCHES) + 1), range(1 if _PLAIN.fullmatch(key) else _VARIANTS))
    names = (sample_name(key, branch, variant) for branch, variant in sorted(ways, key=lambda way: way[1]))
    return list(dict.fromkeys(filter(None, names)))[:_MAX_BRANCHES]


def _shortest(nodes: Any, branch: int, variant: int) -> str:
    text = ""
    for kind, value in nodes:
        if kind is sre.LITERAL:
            text += chr(value)
        elif kind is sre.ANY:
            text += "."
        elif kind is sre.NOT_LITERAL or (kind is sre.IN and value[0][0] is sre.NEGATE):
            text += "x"
        elif kind is sre.IN:
            letters = [letter for item in value for letter in _letters(*item)]
            first = _letters(*value[branch % len(value)])[0]
            text += letters[(letters.index(first) + variant) % len(letters)]
        elif kind in (sre.MAX_REPEAT, sre.MIN_REPEAT) and text.endswith("/") and _is_any_part(value):
            text += "any"
        elif kind in (sre.MAX_REPEAT, sre.MIN_REPEAT):
            once = "x" if list(value[2]) == [(sre.ANY, None)] else _shortest(value[2], branch, variant)
            is_letter = [part for part, _ in value[2]] == [sre.LITERAL]  # `training*` means training, not trainin
            is_filled = value[1] > value[0] and bool(variant & 2 ** (len(text) % 4))  # each bit fills other places
            text += once * min(max(value[0] + is_filled, is_letter and value[1] > 1), 50)
        elif kind is sre.SUBPATTERN:
            text += _shortest(value[-1], branch, variant)
        elif kind is sre.BRANCH:
            text += _shortest(value[1][branch % len(value[1])], branch, variant)
        if len(text) > 500:
            break
    return text


def _letters(kind: Any, item: Any) -> str:
    """Return some characters that one item of a class such as `[a-f\\d]` stands for."""
    if kind is sre.RANGE:
        return "".join(map(chr, range(item[0], item[1] + 1)[:_VARIANTS]))
    if kind is sre.LITERAL:
        return chr(item)
    return "1234567890" if item is sre.CATEGORY_DIGIT else "1234567890x_"


def _is_any_part(repeat: Any) -> bool:
    """Return whether the repeat is `[^/]+`, which stands for one part of an id."""
    return list(repeat[2]) == [(sre.NOT_LITERAL, ord("/"))] and repeat[1] == sre.MAXREPEAT
