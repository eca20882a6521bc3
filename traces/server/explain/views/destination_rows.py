"""Arranges a trace's destinations, with their tags."""

from collections import Counter
from dataclasses import dataclass, field

from traces.documents.base import CATEGORIES, Tags
from traces.documents.trace import DestinationVerdict
from traces.explain import placing_wording

TAGS_IN_SIGHT = 3


@dataclass
class TagCell:
    category: str
    shown: list[tuple[str, bool]]  # with whether the tag is at fault
    folded: list[str] = field(default_factory=list)


@dataclass
class DestinationRow:
    verdict: DestinationVerdict
    cells: list[TagCell]
    access: str
    chosen: bool
    is_dropped: bool = False
    odds: float | None = None  # where chance decides

    @property
    def obstacles(self) -> list[tuple[str, str | None, str]]:
        """A tag that both sides reject is named once."""
        brief = map(placing_wording.briefly, self.verdict.reasons)
        return list({tag or words: (words, tag, category) for words, tag, category in brief}.values())

    @property
    def standing(self) -> str:
        """Say in a few words how it stands, if no tag or limit is in the way."""
        if self.odds:
            return f"fits · {self.odds:.0%}"
        if not self.verdict.fits:
            return "ruled out"
        if self.chosen or self.access == "reach":
            return "chosen" if self.chosen else "fits"
        return "fits, but rank code drops it" if self.is_dropped else f"fits, but {self.access}"


@dataclass
class RejectedGroup:
    reason: str
    rows: list[DestinationRow]

    @property
    def names(self) -> str:
        return ", ".join(row.verdict.id for row in self.rows)


def by_shared_reason(rows: list[DestinationRow]) -> list[RejectedGroup]:
    """A destination with several reasons goes with the commonest. Its own row still gives them all."""
    left = [(row, placing_wording.shared_reasons(row.verdict)) for row in rows]
    groups = []
    while left:
        [(commonest, _)] = Counter(reason for _, reasons in left for reason in reasons).most_common(1)
        groups.append(RejectedGroup(commonest, [row for row, reasons in left if commonest in reasons]))
        left = [(row, reasons) for row, reasons in left if commonest not in reasons]
    return groups


def tag_cells(tags: Tags, faults: set[str | None], relevant: set[str]) -> list[TagCell]:
    cells = []
    for category in CATEGORIES:
        in_category = sorted(getattr(tags, category), key=lambda tag: tag not in relevant)
        shows_all = category == "require" or len(in_category) <= TAGS_IN_SIGHT
        room = len(in_category) if shows_all else max(2, len(relevant & set(in_category)))
        shown = [(tag, tag in faults) for tag in in_category[:room]]
        cells.append(TagCell(category, shown, folded=in_category[room:]))
    return cells


def tags_at_fault(verdict: DestinationVerdict) -> set[str | None]:
    return {reason.tag for reason in verdict.reasons}
