"""Gives each job of an import an id of its own."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from traces.documents.base import Problem
from traces.documents.job import RecordedJob
from traces.sources.jobs.job_tables import JobTable, Row


def identified(rows: Iterable[Row]) -> Iterator[Row]:
    """Give each job an id. A row that repeats one is bad, since only one of the two could be stored."""
    file = rows.name if isinstance(rows, JobTable) else None
    numbered = rows.numbered() if isinstance(rows, JobTable) else ((None, row) for row in rows)
    lines: dict[str, int | None] = {}
    repeats = Counter[str]()
    for line, row in numbered:
        if isinstance(row, Problem):
            yield row
        elif not row.job.id:
            row.job.id = _id_from_content(row, repeats)
            yield row
        elif row.job.id in lines:
            earlier = f"line {lines[row.job.id]}" if lines[row.job.id] else "an earlier job"
            message = f"This row cannot be used: {earlier} has the id {row.job.id} too."
            yield Problem(file=file, line=line, message=message)
        else:
            lines[row.job.id] = line
            yield row


def _id_from_content(row: RecordedJob, repeats: Counter[str]) -> str:
    """Derive an id, so that a second import of the file adds nothing, while equal rows stay two jobs."""
    content = row.model_dump_json(exclude_defaults=True, exclude={"fate": True, "job": {"usage"}})
    digest = hashlib.sha256(content.encode()).hexdigest()[:12]
    repeats[digest] += 1
    return f"row-{digest}-{repeats[digest]}"
