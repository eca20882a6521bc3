"""What became of the rows of an import."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from traces.documents.base import Document, Problem
from traces.documents.job import RecordedJob, Unknown

PROBLEMS_KEPT = 200


class Report(Document):
    """Each row that is read is added, known or bad."""

    read: int = 0
    added: int = 0
    known: int = 0
    updated: int = 0  # of the known
    bad: int = 0
    taken_back: int = 0  # jobs of the import that this one replaces
    is_partial: bool = False  # a preview that stopped before the end of the file
    problems: list[Problem] = []
    lacks: list[Unknown] = []
    unrouted: Counter[str] = Counter()

    @model_validator(mode="after")
    def _count_for_earlier_reports(self) -> Self:
        self.read = self.read or self.added + self.known + self.bad
        return self

    def note(self, rows: Sequence[RecordedJob | Problem]) -> list[RecordedJob]:
        """Gives the jobs among them, which are still to be counted as added or known."""
        problems = [row for row in rows if isinstance(row, Problem)]
        recorded = [row for row in rows if isinstance(row, RecordedJob)]
        self.read += len(rows)
        self.bad += len(problems)
        self.problems += problems[: PROBLEMS_KEPT - len(self.problems)]
        self.lacks = list(dict.fromkeys([*self.lacks, *(fact for row in recorded for fact in row.job.unknown)]))
        self.unrouted.update(row.fate.unrouted for row in recorded if row.fate.unrouted)
        return recorded
