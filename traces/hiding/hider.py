"""Hides secrets and people in any document or text.

Once a secret is known, its value is hidden everywhere, such as in a log line or in a param that was built from it.
Every private span is found in the text as it was, and only then replaced, so that hiding one cannot uncover another.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from traces.documents.job import User
from traces.documents.private import Private
from traces.documents.review import Review
from traces.documents.sentences import Sentence
from traces.documents.tape import Live
from traces.documents.trace import Trace
from traces.hiding import live_texts, secrets, spellings
from traces.hiding.people import ADDRESS, people_in

T = TypeVar("T")
HIDDEN = "[hidden]"
_MARK = re.compile(r"\[(?:hidden|person \d+|user|erased user)\]")
# These hold our own vocabulary, on which pages depend.
_STRUCTURAL = {"kind", "outcome", "status", "severity", "by", "how", "action", "effect", "effects", "chance"}
_STRUCTURAL |= {"answer", "result", "unknown", "outcomes", "agreement", "answers", "tpv_version"}
_ANY_USER = User().email


class Span(NamedTuple):
    start: int
    end: int
    person: str | None = None  # who it is, so that two people stay two


def _any_of(patterns: Iterable[str], flags: int = 0) -> re.Pattern[str] | None:
    """Looks ahead, so that matches may overlap."""
    choices = "|".join(sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern)))
    return re.compile(f"(?=({choices}))", flags) if choices else None


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.person is not None)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


class Hider:
    def __init__(
        self,
        known: Iterable[str],
        people: Iterable[str] | None = None,
        more: Iterable[str] = (),
    ) -> None:
        """With `people`, even if empty, addresses are hidden too."""
        self._known = set(filter(None, known))
        spread = {secret for secret in self._known if len(secret) >= spellings.MIN_LENGTH}
        common = set(filter(spellings.is_common, spread))
        exact = (re.escape(spelling) for secret in spread - common for spelling in spellings.of_secret(secret))
        words = (rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])" for secret in common)
        encoded = (re.escape(spelling) for secret in common for spelling in spellings.in_base64(secret))
        typed = (re.escape(text).replace(r"\.", r"\\*\.") for text in more if text)  # a key escapes its dots
        # Words apart: their patterns are longer, so one would win over a longer secret that starts with it.
        patterns = [_any_of([*exact, *encoded]), _any_of(words), _any_of(typed, re.IGNORECASE)]
        self._patterns = list(filter(None, patterns))
        self._hides_people = people is not None
        self._names = _names_pattern(people or ())
        self._aliases: dict[str, str] = {}
        self._done: dict[str, str] = {}  # documents repeat most of their texts

    def text(self, text: str) -> str:
        if text not in self._done:
            self._done[text] = self._replaced(text)
        return self._done[text]

    def _replaced(self, text: str) -> str:
        parts = []
        position = 0
        marks = [found.span() for found in _MARK.finditer(text)]
        spans = (span for span in self._spans(text) if not any(a <= span.start and span.end <= b for a, b in marks))
        for span in _merged(spans):
            line_ends = "\n" * text.count("\n", span.start, span.end)  # so that locations still hold
            parts += [text[position : span.start], self._mark(span.person), line_ends]
            position = span.end
        return "".join([*parts, text[position:]])

    def _spans(self, text: str) -> Iterator[Span]:
        for pattern in self._patterns:
            yield from (Span(*found.span(1)) for found in pattern.finditer(text))
        yield from (Span(*found.span(found.lastgroup or 0)) for found in secrets.found_in(text))
        if self._hides_people and "@" in text:
            addresses = (found for found in ADDRESS.finditer(text) if found[0] != _ANY_USER)
            yield from (Span(*found.span(), _person(found[0])) for found in addresses)
        yield from _name_spans(self._names, text)

    def _mark(self, person: str | None) -> str:
        if person is None:
            return HIDDEN
        return self._aliases.setdefault(person, f"[person {len(self._aliases) + 1}]")

    def apply(self, value: T) -> T:
        hidden: T = self._apply(value, "")
        return hidden

    def _apply(self, value: Any, name: str | None) -> Any:
        if isinstance(value, Live):
            return None  # only the engine needs it, and its values have no names by which to tell a secret
        if isinstance(value, BaseModel):
            parts = secrets.named_parts(value, name)
            fields = {key: part if key in _STRUCTURAL else self._apply(part, own) for key, part, own in parts}
            return type(value).model_construct(**fields)
        if isinstance(value, dict):
            return self._mapping(value, name)
        if isinstance(value, list | tuple | set):
            return type(value)(self._apply(item, name) for item in value)
        return self._scalar(value, name)

    def _mapping(self, mapping: dict[Any, Any], name: str | None) -> dict[Any, Any]:
        """Keys that become equal are added up if they are counts."""
        hidden = type(mapping)()
        for key, part, own in secrets.named_parts(mapping, name):
            key = self._apply(key, None)
            part = self._apply(part, own)
            hidden[key] = hidden[key] + part if type(hidden.get(key)) is type(part) is int else part
        return hidden

    def _scalar(self, value: Any, name: str | None) -> Any:
        if isinstance(value, bool) or value is None:
            return value
        is_known = str(value).strip("'\"") in self._known
        # A number counts only as a value that an admin has named, and not as one of our lines or counts.
        is_long_number = bool(name) and isinstance(value, int | float) and len(str(value)) >= spellings.MIN_LENGTH
        if is_known and (secrets.is_telling(name) or is_long_number):
            return HIDDEN
        if not isinstance(value, str):
            return value
        hidden = self.text(value)
        return value if hidden == value else hidden  # a sentence keeps its facts only if it hides nothing


class NameRemover(Hider):
    """Takes one person out of what is to be stored, and touches nothing else."""

    def __init__(self, names: Iterable[str], mark: str) -> None:
        super().__init__((), names)
        self._fixed_mark = mark

    def _spans(self, text: str) -> Iterator[Span]:
        return _name_spans(self._names, text)

    def _mark(self, person: str | None) -> str:
        return self._fixed_mark

    def _scalar(self, value: Any, name: str | None) -> Any:
        if isinstance(value, Sentence):
            return self.apply(value.phrase).sentence
        return super()._scalar(value, name)


def for_outsiders(value: T, private: Private, more: Iterable[str] = ()) -> T:
    known = {*private.secrets, *secrets.in_data(value)}
    if isinstance(value, Review) and not value.causes_are_nameless:
        more = [*more, *re.findall(r"(?<!\S)/[^\s,]+", " ".join(value.tally.recorded.undecided_why))]
    hidden = Hider(known, {*private.people, *people_in(value)}, more).apply(value)
    if isinstance(hidden, Trace):
        live_texts.sift(hidden, HIDDEN)
    return hidden


def _names_pattern(names: Iterable[str]) -> re.Pattern[str] | None:
    return _any_of((spellings.pattern_for_name(name) for name in names if re.search(r"\w.|.\w", name)), re.IGNORECASE)


def _name_spans(names: re.Pattern[str] | None, text: str) -> Iterator[Span]:
    if not names:
        return
    for found in names.finditer(text):
        start, end = found.span(1)
        if not (text[end - 1].isdigit() and text[end : end + 1].isdigit()):  # user1 is not user12
            yield Span(start, end, _person(found[1]))


def _person(text: str) -> str:
    return text.replace("\\", "").lower()
