"""Arranges a trace for its page."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from traces.documents.base import CATEGORIES, RESOURCE_FIELDS, RESOURCES, Tags
from traces.documents.config import section
from traces.documents.trace import DestinationVerdict, RecordedBlock, Score, Trace
from traces.explain import misses, placing_wording, rank_numbers, record_wording, trace_wording
from traces.explain.values import Values
from traces.server.explain.views.trace_steps import STEPS
from traces.text import wording
from traces.workflows.access import access_to

LEADERS = 3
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


class TraceView(Values):
    def __init__(self, trace: Trace, prefix: str = "", parts_at: str | None = None) -> None:
        """`prefix` keeps anchors apart when two traces share a page, and `parts_at` marks where they differ."""
        super().__init__(trace)
        self.prefix = prefix
        self.parts_at = parts_at
        self.summary = trace_wording.summary(trace)
        self.caveats = trace_wording.caveats(trace)
        self.ways_out = misses.ways_out(trace)

        how_ranked = trace_wording.ranking(trace)
        self.ranking = [how_ranked] if how_ranked else []
        self.ranking += trace_wording.ranking_oddities(trace)

        self.pressing = [finding for finding in trace.findings if finding.severity != "note"]
        notes = [finding for finding in trace.findings if finding.severity == "note"]
        self.rank_notes = [note for note in notes if note.code == "rank-ignores-tags"]
        self.notes = [note for note in notes if note not in self.rank_notes]

        fits_nowhere = trace.outcome == "unplaced" and not trace.candidates
        self.nearest = misses.nearest_miss(trace) if fits_nowhere else None
        self.idle_rules = sum(not rule.had_a_say for rule in trace.rules)
        self.rank_block = rank_numbers.rank_block(trace)
        self.rank_numbers = rank_numbers.by_candidate(trace)
        self.missing = next((gap for gap in trace.gaps if gap.fatal), None)
        self.missing_in_rank = bool(self.missing and self.missing.field == "rank")

    @cached_property
    def steps(self) -> dict[str, str]:
        """Return the names and titles of the steps that this trace has."""
        return {name: step.title_for(self.trace) for name, step in STEPS.items() if step.is_shown(self.trace)}

    @cached_property
    def briefs(self) -> dict[str, str]:
        return {name: STEPS[name].brief(self.trace) for name in self.steps}

    @cached_property
    def unfolded(self) -> set[str]:
        opened = {name for name in self.steps if STEPS[name].starts_open(self.trace)}
        if not opened and self.trace.outcome != "scheduled":
            opened = set([name for name in self.steps if name != "log"][-1:])  # where it ended
        if self.parts_at:
            opened |= {self.parts_at, "result"}
        return opened

    @property
    def why_inexact(self) -> list[str]:
        return record_wording.why_inexact(self.trace)

    @property
    def leaders(self) -> list[tuple[str, Any]]:
        """Return the first places, with the numbers behind them."""
        ranked = [name for name in dict.fromkeys(self.trace.ranking) if name in self.rank_numbers]
        return [(name, self.rank_numbers[name]) for name in ranked[:LEADERS]] if len(self.rank_numbers) > 1 else []

    @cached_property
    def blocks_by_rule(self) -> dict[str | None, list[RecordedBlock]]:
        """A destination's rule may have run once for each destination that has it, and then shows each run."""
        blocks: dict[str | None, list[RecordedBlock]] = {}
        for block in self.trace.recorded_blocks:
            if block not in blocks.setdefault(block.rule, []):  # resources are worked out twice
                blocks[block.rule].append(block)
        return blocks

    @property
    def other_blocks(self) -> list[RecordedBlock]:
        return self.blocks_by_rule.get(None, [])

    @property
    def can_fill_in(self) -> bool:
        """Metadata, whose gaps are named in words, belongs to an input and not to the parameters."""
        missing = self.missing
        return bool(missing and missing.kind in ("parameter", "untyped", "left_out") and not missing.in_words)

    @property
    def combined(self) -> dict[str, Any]:
        combined = self.trace.combined
        values = {name: combined[name] for name in (*RESOURCES, *RESOURCE_FIELDS[:6]) if name in combined}
        return {"values": values, "tags": Tags.of(section(combined, "tags"))}

    @property
    def job_cells(self) -> list[TagCell]:
        faults = tags_at_fault(self.nearest) if self.nearest else set()
        return tag_cells(self.trace.tags, faults, set(self.trace.tags.categories))

    @cached_property
    def destinations(self) -> list[DestinationRow]:
        trace = self.trace
        answers = {verdict.id: verdict.answer for verdict in trace.destinations}
        rows = []
        for verdict in trace.destinations:
            cells = tag_cells(verdict.tags, tags_at_fault(verdict), set(trace.tags.categories))
            is_known = verdict.answer or not verdict.fits
            access = access_to(verdict.id, trace, verdict.answer, answers) if is_known else "reach"
            is_chosen = verdict.id == trace.destination_key
            odds = trace.odds.get(verdict.id, 0) / sum(trace.odds.values()) if trace_wording.drawn_from(trace) else None
            rows.append(DestinationRow(verdict, cells, access, is_chosen, trace.dropped(verdict.id), odds))
        return sorted(rows, key=lambda row: (not row.chosen, not row.verdict.fits, row.verdict is not self.nearest))

    @property
    def leading_destinations(self) -> list[DestinationRow]:
        return [row for row in self.destinations if self._leads(row)]

    @property
    def rejected_groups(self) -> list[RejectedGroup]:
        return by_shared_reason([row for row in self.destinations if not self._leads(row)])

    def _leads(self, row: DestinationRow) -> bool:
        return row.verdict.fits or row.verdict is self.nearest

    @property
    def scores(self) -> list[dict[str, Any]]:
        trace = self.trace
        if not trace.rank:
            return []
        order = [*dict.fromkeys(trace.ranking), *trace.candidates]
        scores = sorted(trace.rank.scores, key=lambda score: order.index(score.id) if score.id in order else 0)
        return [self._score_row(score) for score in scores]

    def _score_row(self, score: Score) -> dict[str, Any]:
        trace = self.trace
        terms = [f"`{term.tag}` {term.destination} × {term.job}" for term in score.terms if term.job is not None]
        unasked = [term for term in score.terms if term.job is None]
        if unasked:
            points = sum(term.points for term in unasked)
            terms.append(f"{points:+} for {wording.count(len(unasked), 'tag')} that the job lacks")
        seeds = sum(trace.odds.values())
        return {
            "score": score,
            "places": [place for place, name in enumerate(trace.ranking, 1) if name == score.id],
            "terms": ", ".join(terms),
            "unasked": unasked,
            "odds": round(100 * trace.odds.get(score.id, 0) / seeds) if seeds else None,
            "is_dropped": trace.dropped(score.id),
        }
