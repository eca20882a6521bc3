"""Splits a table into rows, at the cost of one row for a stray quote."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

MAX_CELL = 4 * 1024**2
Line = tuple[int, str]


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
