"""Splits a table into rows, at the cost of one row for a stray quote, and tells which rows are no jobs."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

MAX_CELL = 4 * 1024**2
Line = tuple[int, str]
_DECORATION = re.compile(r"[-+|:=\s]*|\(\d+ rows?\)|sep=.?|```\w*")
_NUMBERED = re.compile(r"#\s?\d+(\.0)?")
_TOTAL = re.compile(
    r"(.*\s)?((sub-?)?totals?|sum|summe|gesamt\w*|ergebnis|somme|average|mean|count)\b[\s:=]*([\d(].*|jobs|général)?"
    r"|((grand|sub)[ -]?)?totals?\s.*|(sum|average|count) of\s.*",
    re.IGNORECASE,
)


def cells_of(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_reader([line.rstrip("\r\n")], separator), [])]
    except csv.Error:  # a cell that is too long, which is reported when its row is read
        return []


def split(lines: Iterator[Line], separator: str, width: int) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row's first line and cells. A row that leaves a quote open has None, and takes only one line."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        yield taken[0][1]
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line[1]
        raise csv.Error  # asked for more within a quote

    while first := again.popleft() if again else next(lines, None):
        taken[:] = [first]
        try:
            cells = next(_reader(texts(), separator))
        except csv.Error:
            cells = None
        if cells is None or (len(taken) > 1 and not _is_one_row([text for _, text in taken], separator, width)):
            again.extendleft(reversed(taken[1:]))
            yield first[0], None
        else:
            yield first[0], [cell.strip() for cell in cells]


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_CELL)
    if separator == "|":
        return csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _is_one_row(texts: list[str], separator: str, width: int) -> bool:
    """Return whether a cell has line breaks in it, as against a second stray quote closing the first."""
    try:
        cells = next(_reader(texts, separator, strict=True))
    except csv.Error:
        return False
    if any(cell.strip() for cell in cells[width:]):
        return False
    first = texts[0].replace('"', "").split(separator)
    if len(first) < width:
        return True
    return not any(_looks_like_a_row(text, first[0], separator, width) for text in texts[1:])


def _looks_like_a_row(text: str, first_cell_above: str, separator: str, width: int) -> bool:
    cells = text.replace('"', "").split(separator)
    if len(cells) != width:
        return False
    if _starts_with_number(first_cell_above):
        return _starts_with_number(cells[0])
    # Doubled quotes are how a program writes a cell of JSON.
    return not _starts_with_number(cells[0]) and '""' not in text


def _starts_with_number(cell: str) -> bool:
    return cell.lstrip("# ")[:1].isdigit()


def is_decoration(line: str) -> bool:
    """Return whether a line is a rule, a comment or a count of rows, before the columns are known."""
    line = line.strip()
    return bool(_DECORATION.fullmatch(line) or re.match(r"#(?!\s?\d)", line))


def is_blank_or_comment(cells: list[str], width: int) -> bool:
    """Return whether a row says nothing. One that starts with # is a comment only if it cannot be a job."""
    if _DECORATION.fullmatch("".join(cells)):
        return True
    is_marked = cells[0].startswith("#") and not _NUMBERED.fullmatch(cells[0])
    return is_marked and (len(cells) < width or not any(cells[1:]))


def refuse_remarks(cells: list[str], columns: Sequence[str | None]) -> None:
    """Raise ValueError for a row that has a job's shape and is something else."""
    named = dict(zip(columns, cells, strict=False))
    if columns[0] in ("id", "tool_id") and cells[0].startswith("#") and not _NUMBERED.fullmatch(cells[0]):
        raise ValueError("it starts with #, and could be a comment or a job")
    has_number = any(character.isdigit() for character in named.get("id", "")[:2])
    labels = (named.get("id", ""), named.get("tool_id", ""), next(filter(None, cells)))
    if not has_number and any(len(label) < 200 and _TOTAL.fullmatch(label) for label in labels):
        # A tool may be called sum, but a total has no time and no user.
        is_a_tool = not named.get("id") and any(named.get(name) for name in ("time", "date", "email", "user"))
        if not is_a_tool or not _TOTAL.fullmatch(named.get("tool_id", "")):
            raise ValueError("it is a total, and no job")


def looks_like_header(cells: list[str], below: Sequence[list[str]]) -> bool:
    """Return whether a row has only words, where the rows below it have a column of numbers or dates."""
    if any(cell.lstrip("#")[:1].isdigit() for cell in cells):
        return False
    for position, cell in enumerate(cells):
        column = [row[position] for row in below if len(row) == len(cells) and row[position]]
        numbers = sum(value.lstrip("#")[:1].isdigit() for value in column)
        if cell[:1].isalpha() and cell.lower() not in ("null", "none", "n/a", "na") and numbers > len(column) / 2:
            return True
    return False


def looks_like_row(cells: list[str], width: int) -> bool:
    """Judge a line above the header, which is otherwise a title."""
    return len(cells) == width > 1 and sum(map(bool, cells)) > width / 2 and any(cell.isdecimal() for cell in cells)
