"""Checks whether a list of tools is ready for a workshop's users."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from traces.documents.decision import FAILURES
from traces.documents.job import Job
from traces.table.askers import Numbered, rows_for
from traces.table.documents import Row, ToolTable

_DOES_NOT_RUN = "does not run"


class Check(NamedTuple):
    """Whether one tool is ready for a workshop."""

    tone: str
    words: str
    position: int
    table: ToolTable
    rows: Numbered

    @property
    def runs(self) -> bool:
        return self.words.startswith("runs")


def checks_of(tables: Sequence[ToolTable], asker: Job, unknown: Collection[str]) -> list[Check]:
    """Check each tool up to the asker's input size, and put the worst first. `unknown` are ids that may be slips."""
    checks = []
    for position, table in enumerate(tables):
        rows = rows_for(table.rows, asker, up_to_its_size=True)
        outcomes = {outcome for _, row in rows for outcome in _outcomes(row)}
        tone, words = _verdict(outcomes, table.complete, table.id in unknown)
        checks.append(Check(tone, words, position, table, rows))
    tones = ("bad", "warn", "good")
    return sorted(checks, key=lambda check: (tones.index(check.tone), check.runs, check.words != _DOES_NOT_RUN))


def _outcomes(row: Row) -> set[str]:
    """Return how the row's jobs can end, whichever candidate comes first."""
    return {grant.outcome for grant in row.gets if grant.is_possible and not grant.passes_on} or {row.outcome}


def _verdict(outcomes: set[str], is_complete: bool, is_unknown: bool) -> tuple[str, str]:
    if outcomes & set(FAILURES):
        return "bad", "some jobs do not run" if "scheduled" in outcomes else _DOES_NOT_RUN
    if "undecided" in outcomes or not (outcomes and is_complete):
        return "warn", "not fully known"
    if is_unknown:
        return "warn", "no such name is known"
    if "deferred" in outcomes:
        return "warn", "runs, but may wait" if "scheduled" in outcomes else "waits"
    return "good", "runs"
