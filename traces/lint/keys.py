"""Keys that match less, or more, than their authors meant."""

import re
from collections.abc import Iterator
from typing import Literal

from traces.config.matching import escaped, literal_part, matching
from traces.documents.base import Location
from traces.documents.config import MATCHED_KINDS, Config, Entry
from traces.documents.findings import Explanation, Finding, Mistake, Repair
from traces.documents.patterns import match_end, sample_name
from traces.text.wording import count, quoted

_LOOKS_PLAIN = re.compile(r"[\w.@/:+() ,=~-]+")
# As in 1.0+galaxy1 or name+tag@example.org. No one means a repeat there, whatever else the key holds.
_STRAY_PLUS = re.compile(r"(?<!\\)\w\+[A-Za-z]")


class KeyMissesItself(Mistake, code="key-misses-itself", severity="error"):
    key: str
    escaped: str
    sign: Literal["plus", "brackets"]

    def explain(self) -> Explanation:
        sign = "`+` repeats the character before it" if self.sign == "plus" else "brackets form a group"
        return Explanation(
            f"The key `{self.key}` looks like a plain id, but TPV reads it as a regular expression, in which "
            f"{sign}. It does not match that id, so the entry is never applied to it.",
            f"Write `{self.escaped}`.",
        )


class KeyCatchesLongerId(Mistake, code="key-catches-longer-id"):
    key: str
    longer: str
    own_entry: Location
    beaten: list[str]
    anchored: str
    other_entries: int

    def explain(self) -> Explanation:
        narrow = f"Write `{self.anchored}` so that it stops at the end of the name"
        if self.key.startswith(".*"):
            narrow = "Move it above that entry"
        if self.key.endswith(".*"):
            reach = f"also matches `{self.longer}`"
            fix = f"{narrow}, unless that is meant."
        else:
            reach = f"matches only the start of `{self.longer}`, which is enough for TPV"
            fix = f"{narrow}."
        message = (
            f"The key `{self.key}` {reach}. "
            f"It comes after that id's own entry ({self.own_entry.place}) and overrides its {quoted(self.beaten)}."
        )
        if self.other_entries:
            message += f" It does the same to {count(self.other_entries, 'other entry', 'other entries')}."
        return Explanation(message, fix)


def misses_itself(config: Config, entry: Entry) -> Finding | None:
    if any(not fault.field for fault in config.last(entry).faults):
        return None  # it is no expression at all, which `invalid-key` says
    stem = literal_part(entry.key)
    has_brackets = "(" in stem and _LOOKS_PLAIN.fullmatch(stem) and not re.search(r"[.)]\+", stem)
    if not (_STRAY_PLUS.search(stem) or has_brackets):
        return None
    meant = sample_name(escaped(entry.key))
    if not meant or match_end(entry.key, meant) is not None:
        return None
    mistake = KeyMissesItself(key=entry.key, escaped=escaped(entry.key), sign="plus" if "+" in stem else "brackets")
    return mistake.finding(config.last(entry), entry.kind, entry.key, repair=rekeyed(config, entry, mistake.escaped))


def rekeyed(config: Config, entry: Entry, key: str | None) -> Repair | None:
    """Return a repair that changes the key, unless that would make a key twice or leave an heir without its parent."""
    if not key or (entry.kind, key) in config.by_key or entry.key in config.parents:
        return None
    return Repair.replacing(config.last(entry), entry.key, key)


def _catches(config: Config, name: str, kind: str) -> Iterator[KeyCatchesLongerId]:
    """Return keys that stop in the middle of a word of this id and then override the id's own entry."""
    found = [(entry, end) for entry, end in matching(config, kind, name) if not entry.abstract]
    for place, (late, matched) in enumerate(found):
        # A final `.*` adds nothing to a match by prefix, so the key stops where its text does.
        end = (match_end(late.key.removesuffix(".*"), name) or 0) if late.key.endswith(".*") else matched
        is_family = name[end - 1 : end] in "_-" and matched > end  # as in interactive_tool_.*
        if not 0 < end < len(name) or "/" in name[end - 1 : end + 1] or is_family or config.is_default(late):
            continue
        theirs = config.own_values(late)
        theirs.pop("inherits", None)
        for own, own_end in found[:place]:
            beaten = [field for field, value in config.own_values(own).items() if theirs.get(field, value) != value]
            if beaten and own_end > end and len(literal_part(own.key)) > len(literal_part(late.key)):
                yield KeyCatchesLongerId(
                    key=late.key,
                    longer=literal_part(own.key),
                    own_entry=config.last(own).location,
                    beaten=beaten,
                    anchored=literal_part(late.key).rstrip("/") + ("/.*" if "/" in name[end:] else "$"),
                    other_entries=0,
                )


def _finding(config: Config, kind: str, catch: KeyCatchesLongerId) -> Finding:
    late = config.by_key[kind, catch.key]
    if late.key.endswith(".*"):  # which may well be meant to catch a family of tools
        return catch.finding(config.last(late), kind, late.key, severity="note")
    repair = None if late.key.startswith(".*") else rekeyed(config, late, catch.anchored)
    return catch.finding(config.last(late), kind, late.key, repair=repair)


def catches_longer(config: Config, name: str, kind: str) -> Iterator[Finding]:
    return (_finding(config, kind, catch) for catch in _catches(config, name, kind))


def check(config: Config) -> Iterator[Finding]:
    by_key: dict[tuple[str, str], list[KeyCatchesLongerId]] = {}
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract:
            continue
        if finding := misses_itself(config, entry):
            yield finding
        elif name := sample_name(entry.key):
            for catch in _catches(config, name, entry.kind):
                by_key.setdefault((entry.kind, catch.key), []).append(catch)
    for (kind, _), (first, *others) in by_key.items():
        first.other_entries = len({catch.longer for catch in others} - {first.longer})
        yield _finding(config, kind, first)
