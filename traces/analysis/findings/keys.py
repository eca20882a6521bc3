"""Keys that match less, or more, than their authors meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from traces.analysis.config.matching import escaped, literal_part, match_end, matching, sample_name
from traces.documents.config import MATCHED_KINDS, Config, Entry
from traces.documents.findings import Finding, Repair
from traces.wording import count, quoted

_LOOKS_PLAIN = re.compile(r"[\w.@/:+() ,=~-]+")
# As in 1.0+galaxy1 or name+tag@example.org. No one means a repeat there, whatever else the key holds.
_STRAY_PLUS = re.compile(r"(?<!\\)\w\+[A-Za-z]")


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
    sign = "`+` repeats the character before it" if "+" in stem else "brackets form a group"
    return Finding(
        code="key-misses-itself",
        severity="error",
        subject=f"{entry.kind} {entry.key}",
        message=f"The key `{entry.key}` looks like a plain id, but TPV reads it as a regular expression, in which "
        f"{sign}. It does not match that id, so the entry is never applied to it.",
        fix=f"Write `{escaped(entry.key)}`.",
        repair=_rekeyed(config, entry, escaped(entry.key)),
        **dict(config.last(entry).location),
    )


def _rekeyed(config: Config, entry: Entry, key: str) -> Repair | None:
    """None if that would make a key twice, or leave an heir without its parent."""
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
    """Keys that stop in the middle of a word of this id and then override the id's own entry."""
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
                yield _Catch(
                    late, own, beaten, literal_part(late.key).rstrip("/") + ("/.*" if "/" in name[end:] else "$")
                )


def _finding(config: Config, catches: list[_Catch]) -> Finding:
    """For one key, with every entry that it overrides."""
    first, others = catches[0], len({each.own.key for each in catches}) - 1
    key, own = first.late.key, config.last(first.own)
    is_wildcard = key.endswith(".*")  # which may well be meant to catch a family of tools
    longer = f"`{literal_part(own.key)}`"
    reach = f"also matches {longer}" if is_wildcard else f"matches only the start of {longer}, which is enough for TPV"
    narrow = (
        "Move it above that entry"
        if key.startswith(".*")
        else f"Write `{first.anchored}` so that it stops at the end of the name"
    )
    return Finding(
        code="key-catches-longer-id",
        severity="note" if is_wildcard else "warning",
        subject=f"{first.late.kind} {key}",
        message=f"The key `{key}` {reach}. "
        f"It comes after that id's own entry ({own.place}) and overrides its {quoted(first.beaten)}."
        + (f" It does the same to {count(others, 'other entry', 'other entries')}." if others else ""),
        fix=f"{narrow}, unless that is meant." if is_wildcard else f"{narrow}.",
        repair=None if is_wildcard or key.startswith(".*") else _rekeyed(config, first.late, first.anchored),
        **dict(config.last(first.late).location),
    )


def catches_longer(config: Config, name: str, kind: str) -> Iterator[Finding]:
    return (_finding(config, [each]) for each in _catches(config, name, kind))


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
            for each in _catches(config, name, entry.kind):
                by_key.setdefault((entry.kind, each.late.key), []).append(each)
    yield from (_finding(config, catches) for catches in by_key.values())
