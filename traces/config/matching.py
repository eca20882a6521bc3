"""Finds the entries of a merged config that match a name, or nearly do."""

import difflib
from dataclasses import dataclass
from typing import Literal

import regex

from traces.documents.config import Config, Entry
from traces.documents.job import tool_name
from traces.documents.patterns import match_end, sample_branches
from traces.documents.sentences import Message


class Resemblance(Message):
    how: Literal["as_text", "case", "same_tool", "similar"]
    escaped_key: str = ""

    def words(self) -> str:
        return {
            "as_text": f"Equal as text, but not as a regular expression. Write {self.escaped_key}",
            "case": "Differs only in letter case.",
            "same_tool": "The same tool name, with another Tool Shed, owner, repository or version.",
            "similar": "A similar name.",
        }[self.how]


def matching(config: Config, kind: str, name: str) -> list[tuple[Entry, int]]:
    """Return the matching entries in the order in which TPV applies them."""
    ends = ((key, match_end(key, name)) for key in config.indexes[kind].possible(name))
    return [(config.by_key[kind, key], end) for key, end in ends if end is not None]


def sample_names(config: Config, kind: str) -> dict[str, Entry]:
    entries = (entry for entry in config.of_kind(kind) if not entry.abstract and not config.is_default(entry))
    return {name: entry for entry in entries for name in sample_branches(entry.key)}


def literal_part(key: str) -> str:
    return key.removesuffix("$").removesuffix(".*").removesuffix("*")


def escaped(key: str) -> str:
    """Return the key with the signs escaped that keep it from matching its own text."""
    return regex.sub(
        r"(?<=\w)\+(?=\w)" if "|" in key or "(?" in key else r"(?<=\w)\+(?=\w)|(?<!\\)[()]", r"\\\g<0>", key
    )


@dataclass
class NearMiss:
    entry: Entry
    why: str


def near_misses(config: Config, name: str, limit: int = 5) -> list[NearMiss]:
    matched = {entry.key for entry, _ in matching(config, "tools", name)}
    entries = [entry for entry in config.of_kind("tools") if entry.key not in matched]
    short = tool_name(name).lower()
    misses = []
    by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        stem = literal_part(entry.key)
        if stem and name.startswith(stem):
            misses.append(NearMiss(entry, Resemblance(how="as_text", escaped_key=escaped(entry.key)).sentence))
        elif stem and name.lower().startswith(stem.lower()):
            misses.append(NearMiss(entry, Resemblance(how="case").sentence))
        elif tool_name(stem).lower() == short:
            misses.append(NearMiss(entry, Resemblance(how="same_tool").sentence))
        else:
            by_name.setdefault(tool_name(stem).lower(), []).append(entry)
    for close in difflib.get_close_matches(short[:100], by_name, limit, 0.8):
        misses += [NearMiss(entry, Resemblance(how="similar").sentence) for entry in by_name[close]]
    return misses[:limit]
