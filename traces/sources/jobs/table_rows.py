"""Splits the lines of a table into rows, so that a stray quote costs one row and no more."""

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
    """Each row's first line and cells. A row that leaves a quote open has None, and the next line starts a row."""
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
    """Whether a cell has line breaks in it, as against a second stray quote closing the first."""
    try:
        cells = next(_reader(texts, separator, strict=True))
    except csv.Error:
        return False
    if any(cell.strip() for cell in cells[width:]):
        return False
    first, *others = (text.replace('"', "").split(separator) for text in texts)
    if len(first) < width:
        return True
    rows = (other for other, text in zip(others, texts[1:], strict=True) if len(other) == width and '""' not in text)
    return not any(_starts_alike(first[0], other[0]) for other in rows)


def _starts_alike(cell: str, other: str) -> bool:
    return cell.lstrip("# ")[:1].isdigit() == other.lstrip("# ")[:1].isdigit()
