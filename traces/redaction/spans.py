"""Replaces private spans in a text. All are found first, so that replacing one cannot uncover another."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

HIDDEN = "[hidden]"
_MARK = re.compile(r"\[(?:hidden|person \d+|user|erased user|left out at import)\]")


class Span(NamedTuple):
    start: int
    end: int
    person: str | None = None  # who it is, so that two people stay two


class Redacted(str):
    """A text with parts replaced. Two are equal only if their originals were, so a changed secret still is a change."""

    fingerprint = 0

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and getattr(other, "fingerprint", self.fingerprint) == self.fingerprint

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    @classmethod
    def of(cls, original: object, text: str) -> "Redacted":
        redacted = cls(text)
        redacted.fingerprint = hash(original)
        return redacted


def replaced(text: str, spans: Iterable[Span], mark: Callable[[str | None], str]) -> str:
    if not (spans := list(spans)):
        return text
    marks = [found.span() for found in _MARK.finditer(text)]
    pieces = []
    position = 0
    for span in _merged(span for span in spans if not any(a <= span.start and span.end <= b for a, b in marks)):
        line_ends = "\n" * text.count("\n", span.start, span.end)  # so that locations still hold
        pieces += [text[position : span.start], mark(span.person), line_ends]
        position = span.end
    return "".join([*pieces, text[position:]])


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.person is not None)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def any_of(patterns: Iterable[str], flags: int = 0) -> re.Pattern[str] | None:
    """Compile a choice that only looks ahead, so that its matches may overlap."""
    choices = "|".join(sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern)))
    return re.compile(f"(?=({choices}))", flags) if choices else None


def as_word(text: str) -> str:
    return rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"


def matches(pattern: re.Pattern[str] | None, text: str) -> Iterator[Span]:
    return (Span(*found.span(1)) for found in (pattern.finditer(text) if pattern else ()))
