"""Reads jobs from CSV, TSV, a psql table, JSON or JSON Lines, a row at a time."""

import codecs
import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import ijson
from pydantic import ValidationError

from traces.documents.base import Document, Problem, bad_input, complaints
from traces.documents.job import Job, RecordedJob, Unknown
from traces.sources import job_rows
from traces.sources.job_rows import DateOrder, RowReader
from traces.sources.text import ENCODING, decode, not_utf8

MAX_BYTES = 512 * 1024**2
MAX_LINE = 4 * 1024**2
# A row of Galaxy's database can hold a pasted upload, which is dropped once the row is read.
MAX_JSON_LINE = 64 * 1024**2
_HEAD_LINES = 60
_LINE_ENDS = ("\n", "\r")
_TOO_LONG = '{"line": "too long to read"}\n'
_SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "psql table"}
_FURNITURE = re.compile(r"[-+|:\s]*|\(\d+ rows?\)|#.*|sep=.|```\w*")
Row = RecordedJob | Problem


class TableOptions(Document):
    # A name for each column in order, empty to leave one out; or only the name of a gxadmin query.
    columns: list[str] = []
    header: bool = False  # whether, with `columns`, the first row holds names that are not recognised
    date_order: DateOrder | None = None


class Preview(Document):
    jobs: list[RecordedJob] = []
    problems: list[Problem] = []


class JobTable:
    def __init__(self, name: str, file: IO[bytes], options: TableOptions | None = None) -> None:
        self.name, self.file, self.options = name, file, options or TableOptions()
        self.headers: list[str] = []
        self.columns: list[str | None] = []
        self.sample: list[str] = []
        self._text = io.TextIOWrapper(file, ENCODING, newline="")
        head = list(itertools.islice(self._lines(), _HEAD_LINES))
        first = next((line.strip() for line in head if line.strip()), "")
        self._start = next((number for number, line in enumerate(head) if _is_object(line)), -1)
        self._rows: Callable[[], Iterator[Row]]
        if not first:
            raise bad_input("The file holds no jobs.", name)
        if first.startswith("[") or (
            first.startswith("{") and not first.endswith("}") and not _follows(head, self._start)
        ):
            self.format, self._rows = "JSON", lambda: self._json("item" if first.startswith("[") else "")
        elif self._start >= 0 or first.startswith("{"):
            self.format, self._rows = "JSON Lines", self._json_lines
        else:
            self._find_columns(head)
            self.format, self._rows = _SEPARATORS[self._separator], self._table

    @property
    def lacks(self) -> list[Unknown]:
        return job_rows.lacking(set(filter(None, self.columns))) if self.columns else []

    @property
    def is_usable(self) -> bool:
        return self.format.startswith("JSON") or "tool_id" in self.columns

    def __iter__(self) -> Iterator[Row]:
        if not self.is_usable:
            fitting = job_rows.queries_with(len(self.headers))
            hint = (
                f" If it is gxadmin's output without a header, name the query: {' or '.join(fitting)}."
                if fitting
                else ""
            )
            raise bad_input(
                f"No column is headed tool_id. Add a header, or name the columns.{hint}",
                self.name,
                self._start + 1 or 1,
            )
        return self._rows()

    def preview(self, count: int) -> Preview:
        rows = list(itertools.islice(self, count))
        return Preview(
            jobs=[row for row in rows if isinstance(row, RecordedJob)],
            problems=[row for row in rows if isinstance(row, Problem)],
        )

    def _lines(self) -> Iterator[str]:
        self._text.seek(0)
        try:
            for number, line in enumerate(iter(lambda: self._text.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE and line.lstrip().startswith("{"):
                    line = self._rest_of(line)
                elif len(line) == MAX_LINE and not (number == 1 and line.lstrip().startswith("[")):
                    raise bad_input(f"The line is longer than {MAX_LINE // 1024**2} MB.", self.name, number)
                yield line
        except UnicodeDecodeError as error:
            raise not_utf8(self.name) from error

    def _rest_of(self, start: str) -> str:
        """The whole line or, where that is too long even for JSON, `_TOO_LONG`."""
        line = start if start.endswith(_LINE_ENDS) else start + self._text.readline(MAX_JSON_LINE - len(start))
        if len(line) < MAX_JSON_LINE:
            return line
        while line and not line.endswith(_LINE_ENDS):
            line = self._text.readline(MAX_LINE)
        return _TOO_LONG

    def _find_columns(self, head: list[str]) -> None:
        for (self._start, line), self._separator in itertools.product(enumerate(head), _SEPARATORS):
            self.headers = _cells(line, self._separator)
            self.columns = [job_rows.column_for(header) for header in self.headers]
            # A title may hold the word too, so a header of one cell counts only in a table of one column.
            alone = len(self.headers) == 1 and not any(
                mark in each for each in head[self._start :] for mark in _SEPARATORS
            )
            if "tool_id" in self.columns and (len(self.headers) > 1 or alone):
                break
        else:
            first = next((number for number, line in enumerate(head) if not _FURNITURE.fullmatch(line.strip())), 0)
            self._separator = max(_SEPARATORS, key=head[first].count)
            self.headers = _cells(head[first], self._separator)
            self.columns = [None] * len(self.headers)
            self._start = first if self.options.header else first - 1
            if not self.options.header:
                self.headers = [f"column {number}" for number, _ in enumerate(self.headers, 1)]
        if named := self.options.columns:
            named = job_rows.GXADMIN[named[0]].split() if named[0] in job_rows.GXADMIN else named
            if len(named) != len(self.headers):
                raise bad_input(f"{len(named)} columns are named, but the table has {len(self.headers)}.", self.name)
            self.columns = [job_rows.column_for(each) for each in named]
        if twice := [each for each in self.columns if each and self.columns.count(each) > 1]:
            both = " and ".join(
                header for header, each in zip(self.headers, self.columns, strict=True) if each == twice[0]
            )
            raise bad_input(f"The columns {both} both mean {twice[0]}. Leave one out.", self.name, self._start + 1)
        rows = (line for line in head[self._start + 1 :] if not _FURNITURE.fullmatch(line.strip()))
        self.sample = _cells(next(rows, ""), self._separator)

    def _row(self, line: int | None, read: Callable[[Any], RecordedJob], data: Any, where: str = "") -> Row:
        try:
            return read(data)
        except ValidationError as error:
            cause = complaints(error)
        except json.JSONDecodeError as error:
            cause = f"it is not valid JSON ({error.msg})"
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            cause = str(error)
        return Problem(file=self.name, line=line, message=f"{where or 'This row'} cannot be used: {cause:.500}.")

    def _table(self) -> Iterator[Row]:
        reader, width = RowReader(self.options.date_order, self._separator), len(self.columns)

        def read(cells: list[str]) -> RecordedJob:
            if any(cell.strip() for cell in cells[width:]) or any(self.columns[len(cells) :]):
                raise ValueError(f"it has {len(cells)} cells, and the header {width}")
            return reader.from_cells({name: cell for name, cell in zip(self.columns, cells, strict=False) if name})

        rows = _csv(itertools.islice(self._lines(), self._start + 1, None), self._separator)
        while True:
            line = self._start + 2 + rows.line_num
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error as error:
                yield Problem(file=self.name, line=line, message=f"This row cannot be used: {error}.")
                continue
            if not _FURNITURE.fullmatch("".join(cells).strip()) and [cell.strip() for cell in cells] != self.headers:
                yield self._row(line, read, cells)

    def _json_lines(self) -> Iterator[Row]:
        reader = RowReader(self.options.date_order)
        for number, line in enumerate(self._lines(), 1):
            is_title = number <= self._start and not line.lstrip().startswith("{")
            if line is _TOO_LONG:
                message = f"This row cannot be used: it is longer than {MAX_JSON_LINE // 1024**2} MB."
                yield Problem(file=self.name, line=number, message=message)
            elif not is_title and not _FURNITURE.fullmatch(line.strip()):
                yield self._row(number, lambda text: reader.from_object(json.loads(text)), line)

    def _json(self, prefix: str) -> Iterator[Row]:
        reader, number = RowReader(self.options.date_order), 0
        self.file.seek(0)
        if self.file.read(3) != codecs.BOM_UTF8:
            self.file.seek(0)
        try:
            for number, item in enumerate(ijson.items(self.file, prefix, use_float=True, multiple_values=True), 1):
                yield self._row(None, reader.from_object, item, f"Job {number}")
        except (ijson.JSONError, UnicodeDecodeError) as error:
            cause = str(error).splitlines()[0].rstrip(".")
            yield Problem(file=self.name, message=f"After job {number} the file is not valid JSON: {cause}.")


def _csv(lines: Any, separator: str) -> Any:
    csv.field_size_limit(MAX_LINE)
    quoting: Any = csv.QUOTE_NONE if separator == "|" else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=False)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(_csv([line.rstrip("\r\n")], separator), [])]


def _is_object(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _follows(head: list[str], start: int) -> bool:
    """Whether whole objects follow a broken first line, as in JSON Lines and not in indented JSON."""
    return start >= 0 and head[start].startswith("{")


def read_job(name: str, data: bytes) -> Job:
    """One job description."""
    try:
        return RowReader(None).from_object(json.loads(decode(name, data))).job
    except json.JSONDecodeError as error:
        raise bad_input(f"Not valid JSON: {error.msg}.", name, error.lineno) from error
    except ValidationError as error:
        raise bad_input(f"{complaints(error)}.", name) from error
    except (ValueError, RecursionError) as error:
        raise bad_input(f"This is no job description: {error}.", name) from error
