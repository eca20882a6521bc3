"""What became of the rows of an import."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from traces.documents.base import Document, Problem, optional
from traces.documents.job import RecordedJob, Unknown

PROBLEMS_KEPT = 200
DateOrder = Literal["day-first", "month-first"]
SizeUnit = Literal["bytes", "KB", "MB", "GB"]


class TableOptions(Document):
    # A name for each column in order, empty to leave one out; or only the name of a gxadmin query.
    columns: list[str] = []
    header: bool = False  # whether, with `columns`, the first row holds names that are not recognised
    date_order: DateOrder | None = None
    size_unit: SizeUnit | None = None  # for sizes that have none, in a column whose name has none
    as_typed: bool = False  # every tool is given by its whole id, so no short name is resolved


class Report(Document):
    """Counts the rows of an import. Each one that is read is added, known or bad."""

    read: int = 0
    added: int = 0
    known: int = 0
    updated: int = 0  # of the known
    bad: int = 0
    with_usage: int = optional(0)  # of the added and the known
    of_other_tools: int = optional(0)  # rows whose usage does not count, since the stored job has another tool
    taken_back: int = 0  # jobs of the import that this one replaces
    is_partial: bool = False  # a preview that stopped before the end of the file
    problems: list[Problem] = []
    lacks: list[Unknown] = []
    tool_names: list[str] = optional([])  # sentences on how short names were read
    unrouted: Counter[str] = Counter()

    def note(self, rows: Sequence[RecordedJob | Problem]) -> list[RecordedJob]:
        """Count the bad rows, and return the jobs, which are still to be counted as added or known."""
        problems = [row for row in rows if isinstance(row, Problem)]
        recorded = [row for row in rows if isinstance(row, RecordedJob)]
        self.read += len(rows)
        self.with_usage += sum(bool(row.job.usage) for row in recorded)
        self.bad += len(problems)
        self.problems += problems[: PROBLEMS_KEPT - len(self.problems)]
        self.lacks = list(dict.fromkeys([*self.lacks, *(fact for row in recorded for fact in row.job.unknown)]))
        self.unrouted.update(row.fate.unrouted for row in recorded if row.fate.unrouted)
        return recorded
