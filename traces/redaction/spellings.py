"""The ways in which one secret or one name can turn up in a text."""

import base64
import json
import math
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import quote, quote_plus

from traces.text.wording import with_white_space_in_sight

# Shorter secrets are hidden where they are assigned, but would turn up by accident elsewhere.
MIN_LENGTH = 4
_MIN_BASE64 = 6
_NO_LETTER_BEFORE = r"(?<![^\W\d_])"
_NO_LETTER_AFTER = r"(?![^\W\d_])"


def _jinja_title(text: str) -> str:
    """Title-case as Jinja does, which starts no word after a digit or a dot."""
    return re.sub(r"[^-\s({\[<]+", lambda word: word[0].capitalize(), text)


_RECASINGS: dict[str, list[Callable[[str], str]]] = {
    "lower": [str.lower],
    "upper": [str.upper],
    "capitalize": [str.capitalize],
    "title": [str.title, _jinja_title],
}
# As a filter, a method, a filter block or the argument of `map`.
_RECASING = re.compile(rf"""(?:\|\s*|\.|filter\s+|map\(\s*["'])({"|".join(_RECASINGS)})\b""")


def recased(secrets: Iterable[str], texts: Iterable[str]) -> set[str]:
    """Return the secrets in each letter case that the templates or the code in `texts` could give them."""
    used = {name for text in texts for name in _RECASING.findall(text)}
    changes = [change for name in used for change in _RECASINGS[name]]
    return {change(secret) for secret in secrets for change in changes}


def is_common(secret: str) -> bool:
    """Return whether a secret could be part of other words, as "galaxy" is. Redacting those would give it away."""
    return len(secret) < 10 and (secret.isalpha() or secret.isdecimal())


def of_secret(secret: str) -> set[str]:
    values = _after_templates(secret)
    written = {spelling for value in values for spelling in _written(value)}
    twice = {json.dumps(spelling, ensure_ascii=False)[1:-1] for spelling in written}  # a quoted value within JSON
    return {spelling for spelling in written | twice if len(spelling.strip()) >= MIN_LENGTH}


def _after_templates(secret: str) -> set[str]:
    """Return what is left of it once it has been pasted into YAML, and TPV has read that as an f-string."""
    values = {secret, " ".join(secret.split()), re.split(r"\s#", secret)[0].strip(), secret.replace("''", "'")}
    for _ in range(2):
        values |= {_unescaped(value) for value in values}
    return values | {value.replace("{{", "{").replace("}}", "}") for value in values}


def _unescaped(text: str) -> str:
    with suppress(UnicodeError), warnings.catch_warnings(action="ignore"):
        return text.encode("latin-1", "backslashreplace").decode("unicode_escape") if "\\" in text else text
    return text


def _written(value: str) -> set[str]:
    """Spell the value as YAML, JSON, Python, a shell, a template and a URL would write it."""
    data = value.encode(errors="replace")
    return {
        value,
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        with_white_space_in_sight(value)[1:-1],
        repr(value)[1:-1],
        repr(f'{value}"')[1:-2],  # beside a double quote, Python escapes the single ones
        value.replace("'", "''"),
        value.replace("'", "'\"'\"'"),
        value.replace("{", "{{").replace("}", "}}"),
        quote(data, safe=""),
        quote(data),
        quote_plus(data),
        *in_base64(value),
    }


def in_base64(secret: str) -> set[str]:
    """Spell it alone, and within a longer text such as user:password.

    Within a longer text, it may start at any byte of a group of three.
    """
    data = secret.encode(errors="replace")
    spelt = {base64.b64encode(data).decode().rstrip("=")}
    for shift in range(3):
        # A character holds six bits. Those at either end also hold some of a neighbour's.
        first = math.ceil(shift * 8 / 6)
        last = (shift + len(data)) * 8 // 6
        if last - first >= _MIN_BASE64:
            spelt.add(base64.b64encode(bytes(shift) + data).decode()[first:last])
    return spelt


def pattern_for_name(name: str) -> str:
    """Match a name also as a key escapes it, with spaces or other signs between its parts, or with digits after it."""
    words = re.split(r"[._+-]", name)
    return _NO_LETTER_BEFORE + r"\\*[._+ -]".join(map(re.escape, words)) + _NO_LETTER_AFTER
