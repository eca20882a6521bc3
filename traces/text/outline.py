"""The lines of a report, and their two renderings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from traces.documents.places import Places
from traces.text import marks

# A table begins with `columns`, or with `grid` if a terminal is to show its head too, and align its cells.
Kind = Literal["title", "heading", "label", "text", "quote", "item", "detail", "columns", "grid", "row"]
Line = tuple[Kind, str]
CELLS = "\x1f"  # between those of a table's line
# GitHub refuses a comment of more than 65,536 characters.
MAX_COMMENT = 60_000
_WIDEST_CELL = 60
_LONGEST_FOLDER = 30  # that a terminal shows more than once


def as_lines(kind: Kind, texts: Iterable[str]) -> list[Line]:
    return [(kind, text) for text in texts]


def section(heading: str, lines: Iterable[Line]) -> list[Line]:
    """Put a heading above the lines, if there are any."""
    lines = list(lines)
    return [("heading", heading), *lines] if lines else []


def placed(text: str, places: Places | None) -> str:
    """Return the text with its places as the admin would edit them."""
    if not places:
        return text
    spans = marks.spans(text, places=True)
    return "".join(places.at(span.place).place if span.place else span.written for span in spans)


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield a table's lines. A long first cell gets a line of its own, and no long cell widens its column."""
    columns = zip_longest(*rows, fillvalue="")
    widths = [max((len(cell) for cell in column if len(cell) <= _WIDEST_CELL), default=0) for column in columns]
    for first, *others in rows:
        if len(first) > widths[0]:
            yield first
            first = ""
        yield "  ".join(map(str.ljust, [first, *others], widths)).rstrip()


def as_text(lines: Iterable[Line], places: Places | None = None) -> str:
    forms = {"heading": "\n{}", "label": "  {}", "item": "  {}", "detail": "      {}", "row": "  {}"}
    parts: list[str | list[list[str]]] = []
    for kind, text in lines:
        unmarked = text if kind == "quote" else marks.unmarked(placed(text, places))
        cells = [" ".join(cell.splitlines()) for cell in unmarked.split(CELLS)]
        if kind == "grid":
            parts.append([cells])
        elif kind == "row" and isinstance(parts[-1], list):
            parts[-1].append(cells)
        else:
            parts.append("" if kind == "columns" else forms.get(kind, "{}").format(" · ".join(cells)) + "\n")
    output = "".join(
        part if isinstance(part, str) else "".join(f"    {line}\n" for line in aligned(part)) for part in parts
    )
    repeated = (folder for folder in (places.folders if places else ()) if output.count(f"{folder}/") > 1)
    if len(folder := max(sorted(repeated), key=len, default="")) > _LONGEST_FOLDER:
        output = output.replace(f"{folder}/", "…/") + f"…/ stands for {folder}/\n"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", output)  # a terminal would obey these


def as_markdown(lines: Iterable[Line], limit: int | None = None, places: Places | None = None) -> str:
    forms = {"title": "## {}\n", "heading": "\n### {}\n", "text": "{}\n", "item": "- {}", "detail": "  - {}"}
    forms["label"] = "\n{}\n"
    output = ""
    for kind, text in lines:
        if kind in ("columns", "grid", "row"):
            line = _table_line(text.split(CELLS), places, is_head=kind != "row")
            line = line if kind == "row" or output.endswith("\n\n") else f"\n{line}"
        elif kind == "quote":
            line = f"> {_inert(' '.join(text.splitlines()))}\n\n"
        else:
            line = forms[kind].format(_escaped(" ".join(text.splitlines()), places)) + "\n"
        line = line.removeprefix("\n") if kind == "label" and output.endswith("\n\n") else line
        if limit and len(output) + len(line) > limit:
            return output + "\n*Cut short to fit a comment.*\n"
        output += line
    return output


def _table_line(cells: list[str], places: Places | None, *, is_head: bool) -> str:
    """Write a row of a table. A bar ends a cell even within a code span, so each is escaped."""
    escaped = (re.sub(r"(?<!\\)\|", r"\\|", _escaped(" ".join(cell.splitlines()), places)) for cell in cells)
    return f"| {' | '.join(escaped)} |\n" + (f"{'|---' * len(cells)}|\n" if is_head else "")


def _escaped(text: str, places: Places | None) -> str:
    """Escape all but the code spans, so that a stray backtick in a name cannot let markup in."""
    return "".join(_span(span, places) for span in marks.spans(text, places=places is not None))


def _span(span: marks.Span, places: Places | None) -> str:
    if not (places and span.place):
        return _inert(span.text) if span.code is None else span.written
    edited = places.at(span.place)
    return f"[{_inert(edited.place)}]({edited.url})" if edited.url else _inert(edited.place)


def _inert(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=^\d)[.)](?!\S))", r"\\\1", text)
    return re.sub(r"(@|://|\bwww\.)", "\\1\u200b", escaped)  # GitHub makes links and mentions of these even so
