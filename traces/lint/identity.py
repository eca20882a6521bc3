"""Tells whether two findings, on two states of a config, are the same mistake."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from traces.documents.config import UNNAMED_RULE, Config, Definition, Spot
from traces.documents.findings import Finding

Identified = tuple[str, Finding]


def identified(config: Config, findings: Iterable[Finding]) -> list[Identified]:
    """Give each finding an identity. That holds no file, line or position of a rule, since edits change those."""
    return [(_identity(finding, config.spot(finding)), finding) for finding in findings]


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
    """Return the findings that are not known. Each known identity stands for one finding, and not for a copy."""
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
    """Compare two states. A folded finding that comes to bear on the site's jobs is new, but folding one fixes none."""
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
