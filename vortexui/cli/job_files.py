"""Turns command-line arguments into jobs."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from traces.documents.base import Problem, bad_input, using_file
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, RecordedJob, Tool
from traces.documents.job_import import TableOptions
from traces.replay import recorded_wording
from traces.sources.jobs.job_tables import JobTable
from traces.workflows.table_tools import Context, TableTools


def open_file(path: Path) -> IO[bytes]:
    with using_file(path):
        if str(path) != "-" and path.is_file():
            return path.open("rb")
        copy = tempfile.TemporaryFile()  # noqa: SIM115  (a pipe cannot be read twice, and a table's head is)
        shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else path.open("rb"), copy)
        copy.seek(0)
    return copy


def job_table(path: Path, options: Namespace) -> JobTable:
    columns = options.columns.split(",") if options.columns else []
    given = {name: getattr(options, name) for name in TableOptions.model_fields}
    reading = TableOptions.model_validate(given | {"columns": columns})
    return JobTable(path.name, open_file(path), reading)


class JobFile:
    """Goes on past a bad row, but remembers it, so that the command can end with status 2."""

    def __init__(self, options: Namespace, context: Context = lambda: ([], SiteFacts())) -> None:
        """`context` gives what the table's short tool names are resolved with."""
        self._tools = TableTools(context)
        self.table = job_table(options.jobs, options)
        self.bad_rows = 0
        self._rows = self._tools.resolved(iter(self.table))
        self._options = options
        self.tool_ids: set[str] = set()  # of the jobs read so far

    def peek_at_tools(self) -> dict[str, Tool]:
        """Return the tools by id, before the jobs are read. A pipe cannot be read twice, and gives none."""
        rows = job_table(self._options.jobs, self._options) if self._options.jobs.is_file() else ()
        return {row.job.tool.id: row.job.tool for row in self._tools.resolved(rows) if not isinstance(row, Problem)}

    def __iter__(self) -> Iterator[Job]:
        return (row.job for row in self.recorded_jobs())

    def recorded_jobs(self) -> Iterator[RecordedJob]:
        if (first := next(self._rows, None)) is None:  # or a gate would pass on nothing
            raise bad_input("The file holds no jobs.", self.table.name)
        unrouted = Counter[str]()
        has_routed = False
        for row in chain([first], self._rows):
            if isinstance(row, Problem):
                self.bad_rows += 1
                print(row, file=sys.stderr)
            elif row.fate.unrouted:
                unrouted[row.fate.unrouted] += 1
            else:
                has_routed = True
                self.tool_ids.add(row.job.tool.id)
                yield row
        for remark in self._tools.remarks():
            print(remark, file=sys.stderr)
        if unrouted:
            print(recorded_wording.unrouted_jobs(unrouted), file=sys.stderr)
        if unrouted and not has_routed:
            raise bad_input("The file holds no job that TPV routed.", self.table.name)

    def estimate(self) -> int | None:
        """Return the number of lines, which is near enough for a progress bar."""
        if self.table.format == "JSON":
            return None
        self.table.file.seek(0)
        return sum(block.count(b"\n") for block in iter(lambda: self.table.file.read(1024**2), b""))
