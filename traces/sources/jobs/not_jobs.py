"""Tells which rows of a table are no jobs: rules, comments, headers and totals."""

import re
from collections.abc import Sequence

_DECORATION = re.compile(r"[-+|:=\s]*|\(\d+ rows?\)|sep=.?|```\w*")
_NUMBERED = re.compile(r"#\s?\d+(\.0)?")
_TOTAL = re.compile(
    r"(.*\s)?((sub-?)?totals?|sum|summe|gesamt\w*|ergebnis|somme|average|mean|count)\b[\s:=]*([\d(].*|jobs|général)?"
    r"|((grand|sub)[ -]?)?totals?\s.*|(sum|average|count) of\s.*",
    re.IGNORECASE,
)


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
