"""The lines of a report, and their two renderings."""

import re
from collections.abc import Iterator
from typing import Literal

from traces.wording import marks

Line = tuple[Literal["title", "heading", "text", "quote", "item", "detail", "columns", "row"], str]
CELLS = "\x1f"  # between those of a table's line
# GitHub refuses a comment of more than 65,536 characters.
MAX_COMMENT = 60_000


def as_text(lines: Iterator[Line]) -> str:
    forms = {"heading": "\n{}", "item": "  {}", "detail": "      {}", "row": "  {}"}
    output = ""
    for kind, text in lines:
        if kind != "columns":
            unmarked = text if kind == "quote" else "".join(span.text for span in marks.spans(text))
            output += forms.get(kind, "{}").format(" ".join(unmarked.replace(CELLS, " · ").splitlines())) + "\n"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", output)  # a terminal would obey these


def as_markdown(lines: Iterator[Line], limit: int | None = None) -> str:
    forms = {"title": "## {}\n", "heading": "\n### {}\n", "text": "{}\n", "item": "- {}", "detail": "  - {}"}
    output = ""
    for kind, text in lines:
        if kind in ("columns", "row"):
            line = _table_line(text.split(CELLS), is_head=kind == "columns")
        elif kind == "quote":
            line = f"> {_inert(' '.join(text.splitlines()))}\n\n"
        else:
            line = forms[kind].format(_escaped(" ".join(text.splitlines()))) + "\n"
        if limit and len(output) + len(line) > limit:
            return output + "\n*Cut short to fit a comment.*\n"
        output += line
    return output


def _table_line(cells: list[str], *, is_head: bool) -> str:
    """A bar ends a cell even within a code span."""
    escaped = (re.sub(r"(?<!\\)\|", r"\\|", _escaped(" ".join(cell.splitlines()))) for cell in cells)
    return f"| {' | '.join(escaped)} |\n" + (f"{'|---' * len(cells)}|\n" if is_head else "")


def _escaped(text: str) -> str:
    """Code spans stay. Outside them nothing is markup, so a stray backtick in a name cannot let any in."""
    return "".join(_inert(span.text) if span.code is None else span.written for span in marks.spans(text))


def _inert(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=^\d)[.)])", r"\\\1", text)
    return re.sub(r"(@|://|\bwww\.)", "\\1\u200b", escaped)  # GitHub makes links and mentions of these even so
