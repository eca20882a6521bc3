"""The lines of a report, and their two renderings."""

import re
from collections.abc import Iterator
from typing import Literal

from traces.documents.places import Places
from traces.text import marks

Line = tuple[Literal["title", "heading", "text", "quote", "item", "detail", "columns", "row"], str]
CELLS = "\x1f"  # between those of a table's line
# GitHub refuses a comment of more than 65,536 characters.
MAX_COMMENT = 60_000


def placed(text: str, places: Places | None) -> str:
    """Return the text with its places as the admin would edit them."""
    if not places:
        return text
    spans = marks.spans(text, places=True)
    return "".join(places.at(span.place).place if span.place else span.written for span in spans)


def as_text(lines: Iterator[Line], places: Places | None = None) -> str:
    forms = {"heading": "\n{}", "item": "  {}", "detail": "      {}", "row": "  {}"}
    output = ""
    for kind, text in lines:
        if kind != "columns":
            unmarked = text if kind == "quote" else "".join(span.text for span in marks.spans(placed(text, places)))
            output += forms.get(kind, "{}").format(" ".join(unmarked.replace(CELLS, " · ").splitlines())) + "\n"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", output)  # a terminal would obey these


def as_markdown(lines: Iterator[Line], limit: int | None = None, places: Places | None = None) -> str:
    forms = {"title": "## {}\n", "heading": "\n### {}\n", "text": "{}\n", "item": "- {}", "detail": "  - {}"}
    output = ""
    for kind, text in lines:
        if kind in ("columns", "row"):
            line = _table_line(text.split(CELLS), places, is_head=kind == "columns")
        elif kind == "quote":
            line = f"> {_inert(' '.join(text.splitlines()))}\n\n"
        else:
            line = forms[kind].format(_escaped(" ".join(text.splitlines()), places)) + "\n"
        if limit and len(output) + len(line) > limit:
            return output + "\n*Cut short to fit a comment.*\n"
        output += line
    return output


def _table_line(cells: list[str], places: Places | None, *, is_head: bool) -> str:
    """A bar ends a cell even within a code span."""
    escaped = (re.sub(r"(?<!\\)\|", r"\\|", _escaped(" ".join(cell.splitlines()), places)) for cell in cells)
    return f"| {' | '.join(escaped)} |\n" + (f"{'|---' * len(cells)}|\n" if is_head else "")


def _escaped(text: str, places: Places | None) -> str:
    """Code spans stay. Outside them nothing is markup, so a stray backtick in a name cannot let any in."""
    return "".join(_span(span, places) for span in marks.spans(text, places=places is not None))


def _span(span: marks.Span, places: Places | None) -> str:
    if not (places and span.place):
        return _inert(span.text) if span.code is None else span.written
    edited = places.at(span.place)
    return f"[{_inert(edited.place)}]({edited.url})" if edited.url else _inert(edited.place)


def _inert(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=^\d)[.)](?!\S))", r"\\\1", text)
    return re.sub(r"(@|://|\bwww\.)", "\\1\u200b", escaped)  # GitHub makes links and mentions of these even so
