"""Keys that match less, or more, than their authors meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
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


class KeyMissesItself(Mistake):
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


class KeyCatchesLongerId(Mistake):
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
    return Finding.of(
        KeyMissesItself(key=entry.key, escaped=escaped(entry.key), sign="plus" if "+" in stem else "brackets"),
        config.last(entry),
        code="key-misses-itself",
        severity="error",
        subject=f"{entry.kind} {entry.key}",
        repair=_rekeyed(config, entry, escaped(entry.key)),
    )


def _rekeyed(config: Config, entry: Entry, key: str) -> Repair | None:
    """Return None if that would make a key twice, or leave an heir without its parent."""
    parents = (written.value for definition in config.definitions if (written := definition.fields.get("inherits")))
    if (entry.kind, key) in config.by_key or entry.key in parents:
        return None
    return Repair(old=entry.key, new=key, **dict(config.last(entry).location))


@dataclass
class _Catch:
    late: Entry
    own: Entry
    beaten: list[str]
    anchored: str


def _catches(config: Config, name: str, kind: str) -> Iterator[_Catch]:
    """Return keys that stop in the middle of a word of this id and then override the id's own entry."""
    found = [(entry, end) for entry, end in matching(config, kind, name) if not entry.abstract]
    for place, (late, matched) in enumerate(found):
        # A final `.*` adds nothing to a match by prefix, so the key stops where its text does.
        end = (match_end(late.key.removesuffix(".*"), name) or 0) if late.key.endswith(".*") else matched
        is_family = name[end - 1 : end] in "_-" and matched > end  # as in interactive_tool_.*
        if not 0 < end < len(name) or "/" in name[end - 1 : end + 1] or is_family or config.is_default(late):
            continue
        theirs = _own_values(config, late)
        for own, own_end in found[:place]:
            values = _own_values(config, own)
            beaten = [
                field for field in values if field != "inherits" and theirs.get(field, values[field]) != values[field]
            ]
            if beaten and own_end > end and len(literal_part(own.key)) > len(literal_part(late.key)):
                ending = "/.*" if "/" in name[end:] else "$"
                yield _Catch(late, own, beaten, anchored=literal_part(late.key).rstrip("/") + ending)


def _finding(config: Config, catches: list[_Catch]) -> Finding:
    """Make the finding for one key, with every entry that it overrides."""
    first = catches[0]
    key = first.late.key
    mistake = KeyCatchesLongerId(
        key=key,
        longer=literal_part(first.own.key),
        own_entry=config.last(first.own).location,
        beaten=first.beaten,
        anchored=first.anchored,
        other_entries=len({catch.own.key for catch in catches}) - 1,
    )
    is_wildcard = key.endswith(".*")  # which may well be meant to catch a family of tools
    return Finding.of(
        mistake,
        config.last(first.late),
        code="key-catches-longer-id",
        severity="note" if is_wildcard else "warning",
        subject=f"{first.late.kind} {key}",
        repair=None if is_wildcard or key.startswith(".*") else _rekeyed(config, first.late, first.anchored),
    )


def catches_longer(config: Config, name: str, kind: str) -> Iterator[Finding]:
    return (_finding(config, [catch]) for catch in _catches(config, name, kind))


def _own_values(config: Config, entry: Entry) -> dict[str, object]:
    return {field: written.value for layer in config.own_layers(entry) for field, written in layer.fields.items()}


def check(config: Config) -> Iterator[Finding]:
    by_key: dict[tuple[str, str], list[_Catch]] = {}
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract:
            continue
        if finding := misses_itself(config, entry):
            yield finding
        elif name := sample_name(entry.key):
            for catch in _catches(config, name, entry.kind):
                by_key.setdefault((entry.kind, catch.late.key), []).append(catch)
    yield from (_finding(config, catches) for catches in by_key.values())
