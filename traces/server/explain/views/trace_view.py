"""Arranges a trace for its page."""

from functools import cached_property
from typing import Any

from traces.documents.base import RESOURCE_FIELDS, RESOURCES, Tags
from traces.documents.config import section
from traces.documents.trace import Gap, RecordedBlock, Score, Trace
from traces.explain import misses, rank_numbers, record_wording, trace_wording
from traces.explain.values import Values
from traces.server.explain.views.destination_rows import (
    DestinationRow,
    RejectedGroup,
    TagCell,
    by_shared_reason,
    tag_cells,
    tags_at_fault,
)
from traces.server.explain.views.trace_steps import STEPS
from traces.text import wording
from traces.workflows.access import access_to

LEADERS = 3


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

    @cached_property
    def idle_rules(self) -> int:
        return sum(not rule.had_a_say for rule in self.trace.rules)

    @property
    def why_inexact(self) -> list[str]:
        return record_wording.why_inexact(self.trace)

    @cached_property
    def rank_block(self) -> RecordedBlock | None:
        return rank_numbers.rank_block(self.trace)

    @cached_property
    def rank_numbers(self) -> dict[str, rank_numbers.Numbers]:
        return rank_numbers.by_candidate(self.trace)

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
    def missing(self) -> Gap | None:
        return next((gap for gap in self.trace.gaps if gap.fatal), None)

    @property
    def missing_in_rank(self) -> bool:
        return bool(self.missing and self.missing.field == "rank")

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
