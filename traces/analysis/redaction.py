"""Hides secrets and people in any document or text.

Once a secret is known, its value is hidden everywhere, such as in a log line or in a param that was built from it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from traces.analysis import mentions, secrets
from traces.documents.code import strings
from traces.documents.config import Config
from traces.documents.job import User

T = TypeVar("T")
HIDDEN = "[hidden]"
_EMAIL = re.compile(r"(?<![\w.+%-])(?:[\w.+%-]|\\[.+]){1,100}@(?:[\w-]{1,63}\\?\.){1,8}[A-Za-z]{2,24}")
# Shorter secrets are hidden where they are assigned, but would turn up by accident elsewhere.
_MIN_LENGTH = 4
_WORD_START, _WORD_END = r"(?<![^\W_])", r"(?![^\W_])"
# These hold our own vocabulary, on which pages depend.
_STRUCTURAL = {"kind", "outcome", "status", "severity", "by", "how", "action", "effect", "effects", "chance"}
_STRUCTURAL |= {"answer", "result", "unknown"}


def people_in(value: Any) -> Iterator[str]:
    """Addresses need no list, since their form gives them away. User names do."""
    if isinstance(value, User):
        if value.email != User().email:
            yield from (value.email, value.email.split("@")[0])
        yield value.username or ""
        yield from strings(
            {key: item for key, item in value.preferences.items() if re.search("(?i)user|name|login", key)}
        )
    elif isinstance(value, BaseModel | dict | list):
        for _, part, _ in secrets.named_parts(value, None):
            yield from people_in(part)


def people_named(config: Config) -> set[str]:
    code = mentions.everywhere(config)
    addresses = [each for each in (*(entry.key for entry in config.of_kind("users")), *code.addresses()) if "@" in each]
    return {*code.usernames(), *(address.split("@")[0].replace("\\", "") for address in addresses)}


def _spellings(secret: str) -> set[str]:
    """As YAML, JSON, Python, a template and a URL would write it."""
    braces = secret.replace("{{", "{").replace("}}", "}")
    return {
        secret,
        braces,
        json.dumps(secret)[1:-1],
        repr(secret)[1:-1],
        secret.replace("'", "''"),
        quote(secret, safe=""),
    }


def _any_of(texts: Iterable[str], flags: int = 0, words: bool = False) -> re.Pattern[str] | None:
    choices = "|".join(map(re.escape, sorted(filter(None, set(texts)), key=len, reverse=True)))
    return re.compile(f"{_WORD_START}(?:{choices}){_WORD_END}" if words else choices, flags) if choices else None


def _hidden(text: str) -> str:
    """Keeps the number of lines, so that locations still hold."""
    return HIDDEN + "\n" * text.count("\n")


class Redactor:
    def __init__(self, known: Iterable[str], people: Iterable[str] | None = None, more: Iterable[str] = ()) -> None:
        """With `people`, even if empty, addresses are hidden too."""
        self._known = set(filter(None, known))
        spread = {secret for secret in self._known if len(secret) >= _MIN_LENGTH}
        # A password such as "galaxy" is also part of other words, and hiding those would give it away.
        common = {secret for secret in spread if len(secret) < 10 and (secret.isalpha() or secret.isdecimal())}
        spellings = (spelling for secret in spread - common for spelling in _spellings(secret))
        self._patterns = [_any_of(spellings), _any_of(common, words=True), _any_of(more, re.IGNORECASE)]
        self._hides_people = people is not None
        self._names = _any_of((name for name in people or () if re.search(r"\w.|.\w", name)), re.IGNORECASE, words=True)
        self._aliases: dict[str, str] = {}

    def text(self, text: str) -> str:
        for pattern in filter(None, self._patterns):
            text = pattern.sub(lambda found: _hidden(found[0]), text)
        done = len(text)
        for start, end in sorted({found.span(found.lastgroup or 0) for found in secrets.found_in(text)}, reverse=True):
            if end <= done:
                text, done = text[:start] + _hidden(text[start:end]) + text[end:], start
        if self._hides_people and "@" in text:
            text = _EMAIL.sub(self._alias, text)
        return self._names.sub(self._alias, text) if self._names else text

    def _alias(self, found: re.Match[str]) -> str:
        """Numbered, so that two people stay two."""
        if found[0] == User().email:  # stands for any user
            return found[0]
        return self._aliases.setdefault(found[0].replace("\\", "").lower(), f"[person {len(self._aliases) + 1}]")

    def apply(self, value: T) -> T:
        hidden: T = self._apply(value, "")
        return hidden

    def _apply(self, value: Any, name: str | None) -> Any:
        if isinstance(value, BaseModel):
            parts = secrets.named_parts(value, name)
            fields = {key: part if key in _STRUCTURAL else self._apply(part, own) for key, part, own in parts}
            return type(value).model_construct(**fields)
        if isinstance(value, dict):
            parts = secrets.named_parts(value, name)
            return type(value)({self._apply(key, None): self._apply(part, own) for key, part, own in parts})
        if isinstance(value, list):
            return [self._apply(item, name) for item in value]
        if secrets.is_telling(name) and not isinstance(value, bool) and str(value).strip("'\"") in self._known:
            return HIDDEN
        return self.text(value) if isinstance(value, str) else value
