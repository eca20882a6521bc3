"""Arranges a trace for its page."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from traces import wording
from traces.documents.base import CATEGORIES, RESOURCE_FIELDS, RESOURCES, Tags
from traces.documents.config import section
from traces.documents.trace import DestinationVerdict, Gap, Trace
from traces.wording import trace_wording
from traces.wording.values import ValueRow as ValueRow
from traces.wording.values import Values
from traces.workflows.access import access_to

TAGS_IN_SIGHT = 3
STEPS = (
    "files",
    "entries",
    "combined",
    "rules",
    "resources",
    "destinations",
    "ranking",
    "attempts",
    "pools",
    "result",
    "log",
)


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


def _cells(tags: Tags, faults: set[str | None], relevant: set[str]) -> list[TagCell]:
    cells = []
    for category in CATEGORIES:
        held = sorted(getattr(tags, category), key=lambda tag: tag not in relevant)
        room = len(held) if category == "require" or len(held) <= TAGS_IN_SIGHT else max(2, len(relevant & set(held)))
        cells.append(TagCell(category, [(tag, tag in faults) for tag in held[:room]], held[room:]))
    return cells


class TraceView(Values):
    def __init__(self, trace: Trace, prefix: str = "", parts_at: str | None = None) -> None:
        """`prefix` keeps anchors apart when two traces share a page, and `parts_at` marks where they differ."""
        super().__init__(trace)
        self.prefix, self.parts_at = prefix, parts_at
        self.summary, self.caveats = trace_wording.summary(trace), trace_wording.caveats(trace)
        self.ranking = [*filter(None, [trace_wording.ranking(trace)]), *trace_wording.ranking_oddities(trace)]
        self.pressing = [each for each in trace.findings if each.severity != "note"]
        notes = [each for each in trace.findings if each.severity == "note"]
        self.rank_notes = [each for each in notes if each.code == "rank-ignores-tags"]
        self.notes = [each for each in notes if each not in self.rank_notes]
        self.ways_out = trace_wording.ways_out(trace)
        self.nearest = (
            trace_wording.nearest_miss(trace) if trace.outcome == "unplaced" and not trace.candidates else None
        )

    @cached_property
    def steps(self) -> dict[str, str]:
        trace = self.trace
        matched = sum(rule.status in ("matched", "stopped") for rule in trace.rules)
        present = {
            "files": ("Files loaded", trace.files),
            "entries": ("Entries matched", trace.entries),
            "combined": ("Combined", trace.combined),
            "rules": (f"Rules ({matched} of {len(trace.rules)} match)", trace.rules),
            "resources": ("Resources", self.resources),
            "destinations": (
                f"Destinations ({len(trace.candidates)} of {len(trace.destinations)} fit)",
                trace.destinations,
            ),
            "ranking": ("Ranking", trace.rank),
            "attempts": ("Destination rules", any(each.rules or each.result != "taken" for each in trace.attempts)),
            "pools": ("Pools", trace.pools),
            "result": ("Result", trace.outcome == "scheduled"),
            "log": ("Log", trace.log),
        }
        return {name: title for name, (title, held) in present.items() if held}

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
        return bool(missing and missing.kind in ("parameter", "untyped", "left_out") and " " not in missing.name)

    @property
    def combined(self) -> dict[str, Any]:
        held = self.trace.combined
        values = {name: held[name] for name in (*RESOURCES, *RESOURCE_FIELDS[:6]) if name in held}
        return {"values": values, "tags": Tags.of(section(held, "tags"))}

    @property
    def job_cells(self) -> list[TagCell]:
        verdicts = [self.nearest] if self.nearest else []
        return _cells(
            self.trace.tags,
            {each.tag for verdict in verdicts for each in verdict.reasons},
            set(self.trace.tags.categories),
        )

    @cached_property
    def destinations(self) -> list[DestinationRow]:
        trace, rows = self.trace, []
        answers = {verdict.id: verdict.answer for verdict in trace.destinations}
        for verdict in trace.destinations:
            faults = {each.tag for each in verdict.reasons}
            cells = _cells(verdict.tags, faults, set(trace.tags.categories))
            is_known = verdict.answer or not verdict.fits
            access = access_to(verdict.id, trace, verdict.answer, answers) if is_known else "reach"
            is_chosen = verdict.id == trace.destination_key
            rows.append(DestinationRow(verdict, cells, access, is_chosen, trace.dropped(verdict.id)))
        return sorted(rows, key=lambda row: (not row.chosen, not row.verdict.fits, row.verdict is not self.nearest))

    @property
    def scores(self) -> list[dict[str, Any]]:
        trace, seeds = self.trace, sum(self.trace.odds.values())
        order = [*dict.fromkeys(trace.ranking), *trace.candidates]
        rows = []
        for score in sorted(
            trace.rank.scores if trace.rank else [], key=lambda each: order.index(each.id) if each.id in order else 0
        ):
            places = [place for place, name in enumerate(trace.ranking, 1) if name == score.id]
            unasked = [term for term in score.terms if term.job is None]
            terms = [f"`{term.tag}` {term.destination} × {term.job}" for term in score.terms if term.job is not None]
            if unasked:
                terms.append(
                    f"{sum(term.points for term in unasked):+} for {wording.count(len(unasked), 'tag')} "
                    f"that the job lacks"
                )
            odds = round(100 * trace.odds.get(score.id, 0) / seeds) if seeds else None
            row = {"score": score, "places": places, "terms": ", ".join(terms), "unasked": unasked, "odds": odds}
            rows.append(row | {"is_dropped": trace.dropped(score.id)})
        return rows
