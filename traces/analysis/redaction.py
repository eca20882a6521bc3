"""Hides secrets and people in any document or text.

A secret is known by where it stands: under a telling name, or as the password in a URL. Once known, its value is
hidden everywhere else too, such as in a log line or in a param that was built from it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from traces.documents.code import strings
from traces.documents.config import Config, Definition
from traces.documents.job import User

T = TypeVar("T")
HIDDEN = "[hidden]"
_WORDS = (
    r"passw(?:or)?d|passphrase|secret|token|credentials?|api_?key|authorization"
    r"|(?<![a-z])(?:pass|pwd?|auth|dsn|salt)(?![a-z])|[_-]key(?![a-z])"
)
_TELLING = re.compile(_WORDS, re.IGNORECASE)
_NAME = rf"(?:{_WORDS})[\w-]{{0,40}}"
_VALUE = r"""(?:\\?"(?P<a>[^"\n]+?)\\?"|\\?'(?P<b>[^'\n]+?)\\?'|(?P<c>[^\s"'\\,;&)}|>{$\[][^\s"'\\,;&)}]*))"""
_ASSIGNMENTS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"[a-z]://[^\s/:@]{0,200}:(?P<a>[^\s/]{1,500})@",
        r"\b(?:Bearer|Basic)\s+(?P<a>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{8,})",
        rf"""{_NAME}\\?["']?\]?[ \t]*(?:==|[:=])[ \t]*(?!Bearer |Basic )[bfr]?(?=\\?["']){_VALUE}""",
        rf"""{_NAME}\\?["']?[ \t]*[:=][ \t]*(?!Bearer |Basic ){_VALUE}""",
        rf"""(?<!\S)--[\w-]{{0,40}}{_NAME}[ \t]+(?!-){_VALUE}""",
        rf"""name["']?:[ \t]*["']?[\w-]{{0,60}}{_NAME}["']?,?\s+[-+]?\s*["']?value["']?:[ \t]*{_VALUE}""",
        rf"""(?:get|getenv|setdefault)\(["'][\w-]{{0,60}}{_NAME}["'],\s*(?=["']){_VALUE}""",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<a>[^-]{1,10000})-----END",
    )
]
_EMAIL = re.compile(r"(?<![\w.+%-])(?:[\w.+%-]|\\[.+]){1,100}@(?:[\w-]{1,63}\\?\.){1,8}[A-Za-z]{2,24}")
# Switches, references and placeholders: nothing to hide, and hiding them everywhere would garble the page.
_HARMLESS = re.compile(
    r"true|false|none|null|yes|no|\[hidden\]?|\$\{?\w+\}?|\{[^{}]*\}|\{\{.*\}\}|%s|[\w.]+[(\[].*|\W*", re.IGNORECASE
)
# Shorter ones are hidden where they are assigned, but would turn up by accident elsewhere.
_MIN_LENGTH = 4
# These hold our own vocabulary, on which pages depend.
_STRUCTURAL = {
    "kind",
    "outcome",
    "status",
    "severity",
    "by",
    "how",
    "action",
    "effect",
    "chance",
    "answer",
    "result",
    "unknown",
}


def _spans(text: str) -> Iterator[tuple[int, int]]:
    if (
        "://" not in text
        and not _TELLING.search(text)
        and "Bearer" not in text
        and "Basic" not in text
        and "PRIVATE" not in text
    ):
        return
    for pattern in _ASSIGNMENTS:
        for found in pattern.finditer(text):
            group = found.lastgroup or "a"
            is_quoted_text = group != "c" and not re.fullmatch(
                r"\{.*\}|\$\{?\w+\}?|\[hidden\]|true|false|none", found[group], re.IGNORECASE
            )
            if is_quoted_text or not _HARMLESS.fullmatch(found[group]):
                yield found.span(group)


def _is_telling(name: str) -> bool:
    return bool(_TELLING.search(name)) and not name.startswith("tags.") and name != "destination_key"


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """In a document, or in plain data."""
    if isinstance(value, BaseModel):
        value = vars(value)
        name = str(value.get("field") or "") if isinstance(value.get("field"), str) else name
        for key, item in value.items():
            # These hold the value of whatever the enclosing name or `field` says.
            yield from secrets_in(item, name if key in ("value", "final", "code", "before", "after") else "")
    elif isinstance(value, dict):
        label = value.get("name") if isinstance(value.get("name"), str) else ""
        for key, item in value.items():
            is_entry = isinstance(item, dict) and "abstract" in item  # in a dump, where its key is an id
            own = f"{name} {label}" if key == "value" else name if key == "name" and not label else f"{name} {key}"
            yield from secrets_in(item, "" if is_entry or (key == "name" and label) else own.strip())
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, name)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        text = str(value)
        yield from (text[start:end] for start, end in _spans(text))
        if _is_telling(name) and not re.fullmatch(
            r"true|false|none|\$\{?\w+\}?|\{[^{}]*\}|\s*", text.strip("'"), re.IGNORECASE
        ):
            yield from {text.strip(), text.strip().strip("'\""), *(line.strip() for line in text.splitlines())}


def config_secrets(config: Config) -> set[str]:
    def of(definition: Definition) -> Iterator[str]:
        for field, written in definition.fields.items():
            yield from secrets_in(written.value, field)

    return {secret for definition in config.definitions for secret in of(definition)}


def text_secrets(texts: Iterable[str]) -> set[str]:
    return {text[start:end] for text in texts for start, end in _spans(text)}


def people_in(value: Any) -> Iterator[str]:
    """Addresses need no list, since their form gives them away. User names do."""
    if isinstance(value, User):
        if value.email != User().email or value.username:
            yield from (value.email, value.effective_username, value.email.split("@")[0])
        yield from strings(
            {key: item for key, item in value.preferences.items() if re.search("(?i)user|name|login", key)}
        )
    elif isinstance(value, BaseModel):
        if vars(value).get("kind") == "users" and "@" in str(key := vars(value).get("key")):
            yield str(key).split("@")[0].replace("\\", "")
        yield from people_in(list(vars(value).values()))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from people_in(item)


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


def _any_of(words: Iterable[str], before: str = "", after: str = "", flags: int = 0) -> re.Pattern[str] | None:
    ordered = sorted(filter(None, set(words)), key=len, reverse=True)
    return re.compile(f"{before}(?:{'|'.join(map(re.escape, ordered))}){after}", flags) if ordered else None


class Redactor:
    def __init__(self, secrets: Iterable[str], people: Iterable[str] | None = None, more: Iterable[str] = ()) -> None:
        """With `people`, even if empty, addresses are hidden too."""
        known = {secret for secret in secrets if secret}
        self._short = {secret for secret in known if len(secret) < _MIN_LENGTH}
        self._secrets = _any_of(spelling for secret in known - self._short for spelling in _spellings(secret))
        self._more = _any_of(more, flags=re.IGNORECASE)
        self._hides_people = people is not None
        names = (name for name in people or () if len(name) > 1 and re.search(r"\w", name))
        self._names = _any_of(names, r"(?<![^\W_])", r"(?![^\W_])", re.IGNORECASE)
        self._aliases: dict[str, str] = {}

    def text(self, text: str) -> str:
        """Keeps the number of lines, so that locations still hold."""

        def hidden(found: str) -> str:
            return HIDDEN + "\n" * found.count("\n")

        if self._secrets:
            text = self._secrets.sub(lambda found: hidden(found[0]), text)
        done = len(text)
        for start, end in sorted(set(_spans(text)), reverse=True):
            if end <= done:
                text, done = text[:start] + hidden(text[start:end]) + text[end:], start
        if self._more:
            text = self._more.sub(HIDDEN, text)
        if self._hides_people and "@" in text:
            text = _EMAIL.sub(self._alias, text)
        return self._names.sub(self._alias, text) if self._names else text

    def _alias(self, found: re.Match[str]) -> str:
        """Numbered, so that two people stay two."""
        if found[0] == User().email:  # stands for any user
            return found[0]
        return self._aliases.setdefault(found[0].replace("\\", "").lower(), f"[person {len(self._aliases) + 1}]")

    def apply(self, value: T, name: str = "") -> T:
        held: Any = value
        if isinstance(held, BaseModel):
            name = held.field if isinstance(getattr(held, "field", None), str) else name  # type: ignore[attr-defined]
            fields = {key: item for key, item in held if key not in _STRUCTURAL and key in type(held).model_fields}
            changed = {
                key: self.apply(item, name if key in ("value", "final", "code", "before", "after") else "")
                for key, item in fields.items()
            }
            if isinstance(held, User) and self._hides_people:
                changed["id"] = User().id
            held = type(held).model_construct(**{key: getattr(held, key) for key in type(held).model_fields} | changed)
        elif isinstance(held, dict):
            label = str(held.get("name", ""))
            held = type(held)(
                {self._key(key): self.apply(item, label if key == "value" else str(key)) for key, item in held.items()}
            )
        elif isinstance(held, list):
            held = [self.apply(item, name) for item in held]
        elif isinstance(held, str | int | float) and not isinstance(held, bool):
            text = str(held)
            if text.strip("'\"") in self._short and _is_telling(name):
                held = HIDDEN
            elif isinstance(held, str) or (_is_telling(name) and self.text(text) != text):
                held = self.text(text)
        result: T = held
        return result

    def _key(self, key: Any) -> Any:
        return self.text(key) if isinstance(key, str) else key
