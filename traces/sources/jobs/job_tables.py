"""Reads jobs from CSV, TSV, a psql table, JSON or JSON Lines, a row at a time."""

import codecs
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import median
from typing import IO

import ijson
from pydantic import ValidationError

from traces.documents.base import Document, InputError, Location, Problem, bad_input, complaints
from traces.documents.job import Job, RecordedJob, Unknown
from traces.documents.job_import import TableOptions
from traces.sources.jobs import job_rows, not_jobs, records, table_rows
from traces.sources.jobs.job_rows import RowReader, attempt
from traces.sources.jobs.table_rows import cells_of
from traces.sources.text import ENCODING, decode, not_utf8

MAX_BYTES = 512 * 1024**2
MAX_LINE = 4 * 1024**2
# A row of Galaxy's database can hold a pasted upload, which is dropped once the row is read.
MAX_JSON_LINE = 64 * 1024**2
_HEAD_LINES = 60
_LINE_ENDS = ("\n", "\r")
_TOO_LONG = '{"line": "too long to read"}\n'
_SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "psql table"}
_UNDECODED = re.compile("[\udc80-\udcff]")
Row = RecordedJob | Problem
Numbered = tuple[int | None, Row]


class Preview(Document):
    jobs: list[RecordedJob] = []
    problems: list[Problem] = []


class JobTable:
    def __init__(self, name: str, file: IO[bytes], options: TableOptions | None = None) -> None:
        self.name = name
        self.file = file
        self.options = options or TableOptions()
        self.headers: list[str] = []
        self.columns: list[str | None] = []
        self.sample: list[str] = []
        self.has_known_header = False
        self._text = io.TextIOWrapper(file, ENCODING, "surrogateescape", newline="")
        head = list(itertools.islice(self._lines(), _HEAD_LINES))
        first = next((line.strip() for line in head if line.strip()), "")
        self._start = next((number for number, line in enumerate(head) if _is_object(line)), -1)
        self._rows: Callable[[], Iterator[Numbered]]
        if not first:
            raise bad_input("The file holds no jobs.", name)
        if records.is_of_recorder(first.encode(errors="replace")):
            raise bad_input(f"The recorder wrote this file. {records.HOW_TO_READ}", name)
        # After a broken first line, JSON Lines goes on with whole objects, and indented JSON does not.
        has_whole_objects = self._start >= 0 and head[self._start].startswith("{")
        if first.startswith("[") or (first.startswith("{") and not first.endswith("}") and not has_whole_objects):
            self.format = "JSON"
            self._rows = lambda: self._json("item" if first.startswith("[") else "")
        elif self._start >= 0 or first.startswith("{"):
            self.format = "JSON Lines"
            self._rows = self._json_lines
        else:
            self._find_columns(head)
            self.format = _SEPARATORS[self._separator]
            self._rows = self._table

    @property
    def lacks(self) -> list[Unknown]:
        return job_rows.lacking(set(filter(None, self.columns))) if self.columns else []

    @property
    def obstacle(self) -> Problem | None:
        """Return what has to be settled about the columns before any row can be read."""
        if self.format.startswith("JSON"):
            return None
        if "tool_id" not in self.columns:
            message = "No column is headed tool_id. Add a header, or name the columns."
            if fitting := job_rows.queries_with(len(self.headers)):
                message += f" If it is gxadmin's output without a header, name the query: {' or '.join(fitting)}."
        elif twice := next((name for name in self.columns if name and self.columns.count(name) > 1), None):
            pairs = zip(self.headers, self.columns, strict=True)
            both = " and ".join(header for header, name in pairs if name == twice)
            message = f"The columns {both} both mean {twice}. Leave one out."
        else:
            return None
        return Problem(message=message, file=self.name, line=self._start + 1 or 1)

    def __iter__(self) -> Iterator[Row]:
        return (row for _, row in self.numbered())

    def numbered(self) -> Iterator[Numbered]:
        """Return each row with its line, which a job in a JSON array lacks."""
        if obstacle := self.obstacle:
            raise InputError(obstacle)
        return self._rows()

    def preview(self, count: int) -> Preview:
        rows = list(itertools.islice(self, count))
        return Preview(
            jobs=[row for row in rows if isinstance(row, RecordedJob)],
            problems=[row for row in rows if isinstance(row, Problem)],
        )

    def _lines(self) -> Iterator[str]:
        self._text.seek(0)
        for number, line in enumerate(iter(lambda: self._text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE and line.lstrip().startswith("{"):
                line = self._rest_of(line)
            elif len(line) == MAX_LINE and line.lstrip().startswith("[") and number == 1:
                yield line  # enough to tell a JSON array, which is not read by line
                return
            elif len(line) == MAX_LINE:
                raise bad_input(f"The line is longer than {MAX_LINE // 1024**2} MB.", self.name, number)
            if not line.isascii() and _UNDECODED.search(line):
                raise not_utf8(self.name, number)
            yield line

    def _require_utf8(self) -> None:
        self._text.seek(0)
        number = 1
        while piece := self._text.readline(MAX_LINE):
            if _UNDECODED.search(piece):
                raise not_utf8(self.name, number)
            number += piece.endswith(_LINE_ENDS)

    def _rest_of(self, start: str) -> str:
        """Return the whole line or, where that is too long even for JSON, `_TOO_LONG`."""
        line = start if start.endswith(_LINE_ENDS) else start + self._text.readline(MAX_JSON_LINE - len(start))
        if len(line) < MAX_JSON_LINE:
            return line
        while line and not line.endswith(_LINE_ENDS):
            line = self._text.readline(MAX_LINE)
        return _TOO_LONG

    def _find_columns(self, head: list[str]) -> None:
        self.has_known_header = self._find_known_header(head)
        if not self.has_known_header:
            self._find_shape(head)
        if named := self.options.columns:
            named = job_rows.GXADMIN[named[0]].split() if named[0] in job_rows.GXADMIN else named
            if len(named) != len(self.headers):
                raise bad_input(f"{len(named)} columns are named, but the table has {len(self.headers)}.", self.name)
            self.columns = [job_rows.column_for(name) for name in named]
        self._above = [cells_of(line, self._separator) for line in head[: max(self._start, 0)]]
        below = (line for line in head[self._start + 1 :] if not not_jobs.is_decoration(line))
        self._first_rows = [cells_of(line, self._separator) for line in below]
        self.sample = self._first_rows[0] if self._first_rows else []

    def _find_known_header(self, head: list[str]) -> bool:
        for (self._start, line), self._separator in itertools.product(enumerate(head), _SEPARATORS):
            self.headers = cells_of(line, self._separator)
            self.columns = [job_rows.column_for(header) for header in self.headers]
            # A title may hold the word too, so a header of one cell counts only in a table of one column.
            marks = (mark in later for later in head[self._start :] for mark in _SEPARATORS)
            is_a_job = any(header.isdecimal() for header in self.headers) and sum(map(bool, self.columns)) == 1
            if "tool_id" in self.columns and (len(self.headers) > 1 or not any(marks)) and not is_a_job:
                return True
        return False

    def _find_shape(self, head: list[str]) -> None:
        """Judge the shape by what most lines have, since the first may be a title."""
        lines = {number: line for number, line in enumerate(head) if not not_jobs.is_decoration(line)} or {0: head[0]}
        self._separator = max(_SEPARATORS, key=lambda mark: median(line.count(mark) for line in lines.values()))
        rows = {number: cells_of(line, self._separator) for number, line in lines.items()}
        ((width, _),) = Counter(map(len, rows.values())).most_common(1)
        self.columns = [None] * width
        if self.options.header:
            whole = [number for number, cells in rows.items() if len(cells) == width]
            self._start = next((number for number in whole if any(rows[number][1:])), whole[0])
            self.headers = rows[self._start]
        else:
            self._start = -1
            self.headers = [f"column {number}" for number in range(1, width + 1)]

    def _row(self, line: int | None, row: RecordedJob | str, name: str = "This row") -> Numbered:
        """Give a job its place, or make a problem of the reason why a row cannot be used."""
        if isinstance(row, str):
            return line, Problem(file=self.name, line=line, message=f"{name} cannot be used: {row:.500}.")
        if row.tool_named_at:
            row.tool_named_at = None if self.options.as_typed else Location(file=self.name, line=line)
        return line, row

    def _table(self) -> Iterator[Numbered]:
        reader = RowReader(self.options.date_order, self._separator, self.options.size_unit)
        width = len(self.columns)
        header = [name.casefold() for name in self.headers]
        zone = job_rows.zone_in(zip(self.headers, self.columns, strict=True))
        stray_header = self.sample if self._starts_with_a_header() else None

        def read(cells: list[str]) -> RecordedJob:
            if cells == stray_header:
                raise ValueError("it looks like a header. Say that the first row is one")
            not_jobs.refuse_remarks(cells, self.columns)
            if any(cells[width:]) or any(self.columns[len(cells) :]):
                raise ValueError(f"it has {len(cells)} cells, and the header {width}")
            named = {name: cell for name, cell in zip(self.columns, cells, strict=False) if name}
            return reader.from_cells({"zone": zone} | named)

        for line, above in enumerate(self._above, 1):
            if not_jobs.looks_like_row(above, width):
                yield self._row(line, "it stands above the header")
        lines = itertools.islice(enumerate(self._lines(), 1), self._start + 1, None)
        for line, cells in table_rows.split(lines, self._separator, width):
            if cells is None:
                yield self._row(line, "it opens a quote and does not close it")
            elif not not_jobs.is_blank_or_comment(cells, width) and [cell.casefold() for cell in cells] != header:
                yield self._row(line, attempt(read, cells))

    def _starts_with_a_header(self) -> bool:
        """Detect a header that is not recognised, and that the admin has not mentioned."""
        if self.has_known_header or self.options.header:
            return False
        pairs = zip(self.sample, self.columns, strict=False)
        is_named = any(name and job_rows.column_for(cell) == name for cell, name in pairs)
        return is_named or not_jobs.looks_like_header(self.sample, self._first_rows[1:])

    def _json_lines(self) -> Iterator[Numbered]:
        reader = RowReader(self.options.date_order, size_unit=self.options.size_unit)
        for number, line in enumerate(self._lines(), 1):
            is_title = number <= self._start and '":' not in line
            if line is _TOO_LONG:
                yield self._row(number, f"it is longer than {MAX_JSON_LINE // 1024**2} MB")
            elif line.lstrip().startswith("{") or not (is_title or not_jobs.is_decoration(line)):
                yield self._row(number, attempt(reader.from_line, line))

    def _json(self, prefix: str) -> Iterator[Numbered]:
        reader = RowReader(self.options.date_order, size_unit=self.options.size_unit)
        number = 0
        self.file.seek(0)
        if self.file.read(3) != codecs.BOM_UTF8:
            self.file.seek(0)
        try:
            for number, item in enumerate(ijson.items(self.file, prefix, use_float=True, multiple_values=True), 1):
                yield self._row(None, attempt(reader.from_object, item), f"Job {number}")
        except (ijson.JSONError, UnicodeDecodeError) as error:
            self._require_utf8()
            cause = str(error).splitlines()[0].rstrip(".")
            message = f"After job {number} the file is not valid JSON, so no later job is read or counted: {cause}."
            yield None, Problem(file=self.name, message=message)


def _is_object(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def read_job(name: str, data: bytes) -> Job:
    """Read one job description."""
    try:
        return RowReader(None).from_object(json.loads(decode(name, data))).job
    except json.JSONDecodeError as error:
        raise bad_input(f"Not valid JSON: {error.msg}.", name, error.lineno) from error
    except ValidationError as error:
        raise bad_input(f"{complaints(error)}.", name) from error
    except (ValueError, RecursionError) as error:
        raise bad_input(f"This is no job description: {error}.", name) from error
