"""Redacts secrets and people in any document or text.

Once a secret is known, its value is redacted everywhere, such as in a log line or in a param that was built from it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel

from traces.documents.job import User
from traces.documents.recording import Live
from traces.redaction import secrets, spellings
from traces.redaction.live_texts import LiveTexts
from traces.redaction.people import addresses_in, people_in
from traces.redaction.private import Private
from traces.redaction.spans import HIDDEN, Redacted, Span, any_of, as_word, matches, replaced
from traces.redaction.walk import Place, Rewriter

T = TypeVar("T")
# A rule finds spans that are private because of where their text stands.
Rule = Callable[[str, Place], Iterable[Span]]
_ANY_USER = User().email
# As in `Ada King <ak@example.org>`. Its words start with a capital, and small ones such as "van" may stand between.
_NAME_BEFORE_ADDRESS = re.compile(
    r"""\b((?:[^\W\d_a-z][\w'.-]*,? (?:[a-z]{2,3} ){0,2}){1,3}[^\W\d_a-z][\w'.-]*)"? [<(]\Z"""
)


class Redactor(Rewriter):
    def __init__(
        self,
        known: Iterable[str],
        people: Iterable[str] | None = None,
        more: Iterable[str] = (),
        rules: Iterable[Rule] = (),
    ) -> None:
        """If `people` is given, even an empty list, addresses are redacted too."""
        self._known = frozenset(filter(None, known))
        typed = (re.escape(text).replace(r"\.", r"\\*\.") for text in more if text)  # a key escapes its dots
        self._patterns = [*_patterns_for(self._known), any_of(typed, re.IGNORECASE)]
        self._redacts_people = people is not None
        names = (spellings.pattern_for_name(name) for name in people or () if re.search(r"\w.|.\w", name))
        self._names = any_of(names, re.IGNORECASE)
        self._rules = list(rules)
        self._aliases: dict[str, str] = {}
        self._found: dict[str, list[Span]] = {}  # documents repeat most of their texts

    def text(self, text: str, more: Iterable[Span] = ()) -> str:
        if text not in self._found:
            self._found[text] = list(self._spans(text))
        return replaced(text, [*self._found[text], *more], self._mark)

    def _spans(self, text: str) -> Iterator[Span]:
        for pattern in self._patterns:
            yield from matches(pattern, text)
        yield from (Span(*found.span(found.lastgroup or 0)) for found in secrets.found_in(text))
        if self._redacts_people:
            for address in (found for found in addresses_in(text) if found[0] != _ANY_USER):
                yield Span(*address.span(), _person(address[0]))
                if name := _NAME_BEFORE_ADDRESS.search(text, max(address.start() - 100, 0), address.start()):
                    yield Span(*name.span(1), _person(address[0]))
        for start, end, _ in matches(self._names, text):
            if not (text[end - 1].isdigit() and text[end : end + 1].isdigit()):  # user1 is not user12
                yield Span(start, end, _person(text[start:end]))

    def _mark(self, person: str | None) -> str:
        if person is None:
            return HIDDEN
        return self._aliases.setdefault(person, f"[person {len(self._aliases) + 1}]")

    def document(self, value: BaseModel, place: Place) -> Any:
        # Only the engine needs live answers, and their values have no names by which to tell a secret.
        return None if isinstance(value, Live) else super().document(value, place)

    def scalar(self, value: str | float, place: Place) -> Any:
        if str(value).strip("'\"") in self._known:
            # A number counts only as a value that an admin has named, and not as one of our lines or counts.
            is_long_number = place.name and not isinstance(value, str) and len(str(value)) >= spellings.MIN_LENGTH
            if is_long_number or secrets.is_telling(place.name):
                return Redacted.of(value, HIDDEN)
        if not isinstance(value, str):
            return value
        text = self.text(value, [span for rule in self._rules for span in rule(value, place)])
        return value if text == value else Redacted.of(value, text)


@lru_cache(maxsize=32)
def _patterns_for(known: frozenset[str]) -> list[re.Pattern[str] | None]:
    spread = {secret for secret in known if len(secret) >= spellings.MIN_LENGTH}
    common = set(filter(spellings.is_common, spread))
    exact = (spelling for secret in spread - common for spelling in spellings.of_secret(secret))
    encoded = (spelling for secret in common for spelling in spellings.in_base64(secret))
    # Words get a pattern of their own, or one of them would win over a longer secret that starts with it.
    return [any_of(map(re.escape, [*exact, *encoded])), any_of(map(as_word, common))]


def _person(text: str) -> str:
    return text.replace("\\", "").lower()


def for_outsiders(value: T, private: Private, more: Iterable[str] = (), rules: Iterable[Rule] = ()) -> T:
    """Return a copy without secrets, people, the texts in `more`, and whatever the rules find."""
    known = {*private.secrets, *secrets.in_data(value)}
    return Redactor(known, {*private.people, *people_in(value)}, more, [LiveTexts(value), *rules]).apply(value)
