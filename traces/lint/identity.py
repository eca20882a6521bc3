"""Tells whether two findings, on two states of a config, are the same mistake."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from traces.documents.base import Location
from traces.documents.config import UNNAMED_RULE, Config, Definition
from traces.documents.findings import Finding

Identified = tuple[str, Finding]


class Spot(NamedTuple):
    line: int
    definition: Definition
    field: str | None


class Spots:
    """Which entry or rule, and which of its fields, a line belongs to."""

    def __init__(self, config: Config) -> None:
        self._by_file: dict[str | None, list[Spot]] = {}
        for each_config in config.with_others:
            for definition in each_config.definitions:
                lines: dict[int | None, str | None] = {unknown.line: None for unknown in definition.unknown}
                lines |= {written.line: field for field, written in definition.fields.items()}
                lines[definition.line] = None
                spots = (Spot(line, definition, field) for line, field in lines.items() if line)
                self._by_file.setdefault(definition.file, []).extend(spots)
        for in_file in self._by_file.values():
            in_file.sort(key=lambda spot: spot.line)

    def at(self, place: Location) -> Spot | None:
        in_file = self._by_file.get(place.file, [])
        after = bisect_right(in_file, place.line or 0, key=lambda spot: spot.line)
        return in_file[after - 1] if after else None


def identified(config: Config, findings: Iterable[Finding]) -> list[Identified]:
    """An identity holds no file, line or position of a rule, since edits elsewhere change those."""
    spots = Spots(config)
    return [(_identity(finding, spots.at(finding)), finding) for finding in findings]


def _identity(finding: Finding, spot: Spot | None) -> str:
    subject = " ".join(UNNAMED_RULE.sub("rule", finding.subject).split())
    rule = " ".join(_rule_name(spot.definition).split()) if spot else ""
    is_named = f" {rule} " in f" {subject} "
    return f"{finding.code} {subject}" + (f" in {rule}" if rule and not is_named else "")


def _rule_name(definition: Definition) -> str:
    if not definition.rule or definition.named:
        return definition.rule or ""
    condition = definition.fields.get("if")
    return str(condition.value) if condition else "a rule"


def beyond(findings: Sequence[Identified], known: Iterable[str]) -> list[Finding]:
    """Each known identity stands for one finding, so a second copy of a mistake is left over."""
    left = Counter(known)
    extra = []
    for identity, finding in findings:
        if left[identity]:
            left[identity] -= 1
        else:
            extra.append(finding)
    return extra


class Compared(NamedTuple):
    new: list[Finding]
    fixed: list[Finding]
    new_folded: list[Finding]
    fixed_folded: list[Finding]


def compare(before: Sequence[Identified], after: Sequence[Identified]) -> Compared:
    """A finding that was folded away, and now bears on the site's jobs, is new.
    One that is only folded is not fixed.
    """
    old_open, old_folded = _split(before)
    new_open, new_folded = _split(after)
    return Compared(
        new=beyond(new_open, (identity for identity, _ in old_open)),
        fixed=beyond(old_open, (identity for identity, _ in after)),
        new_folded=beyond(new_folded, (identity for identity, _ in before)),
        fixed_folded=beyond(old_folded, (identity for identity, _ in after)),
    )


def _split(findings: Sequence[Identified]) -> tuple[list[Identified], list[Identified]]:
    return [pair for pair in findings if not pair[1].folded], [pair for pair in findings if pair[1].folded]
