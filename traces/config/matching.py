"""Finds the entries of a merged config that match a name."""

import regex

from traces.documents.config import Config, Entry
from traces.documents.patterns import match_end, sample_branches


def matching(config: Config, kind: str, name: str) -> list[tuple[Entry, int]]:
    """Return the matching entries in the order in which TPV applies them."""
    ends = ((key, match_end(key, name)) for key in config.indexes[kind].possible(name))
    return [(config.by_key[kind, key], end) for key, end in ends if end is not None]


def sample_names(config: Config, kind: str) -> dict[str, Entry]:
    return {name: entry for entry in config.concrete(kind) for name in sample_branches(entry.key)}


def literal_part(key: str) -> str:
    return key.removesuffix("$").removesuffix(".*").removesuffix("*")


def escaped(key: str) -> str:
    """Return the key with the signs escaped that keep it from matching its own text."""
    return regex.sub(
        r"(?<=\w)\+(?=\w)" if "|" in key or "(?" in key else r"(?<=\w)\+(?=\w)|(?<!\\)[()]", r"\\\g<0>", key
    )
