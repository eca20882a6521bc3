"""The little markup in our sentences: code in backticks, places as `file.yml:12`, and a dot between parts.

It is read only here. Pages, terminal and Markdown each render the spans.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from traces.documents.base import Location

BETWEEN_PARTS = " · "
# As in Markdown: a run of backticks, up to the next run of the same length.
_CODE = r"(?<!`)(?P<fence>`+)(?!`)(?P<code>.+?)(?<!`)(?P=fence)(?!`)"
_PLACE = r"(?<![^\s(])(?P<file>[\w.@+-]{1,200}\.(?:ya?ml|xml)):(?P<line>\d{1,9})(?!\d)"
_MARKED = re.compile(f"{_CODE}|{_PLACE}", re.DOTALL)


class Span(NamedTuple):
    written: str  # with its marks
    code: str | None = None
    place: Location | None = None

    @property
    def text(self) -> str:
        return self.written if self.code is None else self.code


def code(text: str) -> str:
    """Mark text as code, whatever backticks it holds."""
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def verbatim(text: str) -> str:
    """Quote somebody else's words within a sentence, whose backticks are not our marks."""
    return code(text) if "`" in text else text


def spans(sentence: str, *, places: bool = False) -> Iterator[Span]:
    position = 0
    for found in _MARKED.finditer(sentence):
        if found["code"] or places:
            yield Span(sentence[position : found.start()])
            yield _span(found)
            position = found.end()
    yield Span(sentence[position:])


def unmarked(sentence: str) -> str:
    return "".join(span.text for span in spans(sentence))


def _span(found: re.Match[str]) -> Span:
    if not found["code"]:
        return Span(found[0], place=Location(file=found["file"], line=int(found["line"])))
    is_padded = len(found["fence"]) > 1
    return Span(found[0], code=found["code"].removeprefix(" ").removesuffix(" ") if is_padded else found["code"])
