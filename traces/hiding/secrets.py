"""Recognises secrets by where they stand: under a telling name, or as the password in a URL or a command."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from traces.documents.config import Config

_WORDS = (
    r"passw(?:or)?d|passphrase|secret|token(?!s|iz|is)|credentials?|authorization|(?:api|access|private|[_-])key(?![a-z])"
    r"|(?<!by)(?<!com)pass(?![a-z])|(?<![a-z])(?:pwd?|auth|dsn|salt)(?![a-z])"
)
_TELLING = re.compile(_WORDS, re.IGNORECASE)
_HINTS = re.compile(rf"{_WORDS}|://|Bearer|Basic|PRIVATE KEY|key=|-u | -p", re.IGNORECASE)
_NAME = rf"(?:{_WORDS})[\w-]{{0,40}}"
_QUOTED = r"""\\?"(?P<double>[^"\n]+?)\\?"|\\?'(?P<single>[^'\n]+?)\\?'"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>(?:\$\w|[^\s"'\\,;&(){{}}|>$\[])[^\s"'\\,;&)}}]*))"""
_ARGUMENT = rf"""{_QUOTED}|(?P<secret>[^\s"'\\{{$][^\s"'\\]*)"""
# Elsewhere a comma or a bracket ends a value. A flag's goes on to the next space.
_PUNCTUATED = r"""(?![$-])[^\s"'\\{},;&()]{1,200}[,;&()][^\s"'\\{}]{0,200}[^\s"'\\{},;)\]]"""
# Base64 puts slashes into passwords. In `host:8080/users/a@b` the slash follows a port, and starts a path.
_WITH_SLASHES = r"""(?:(?!://)[^\s"']){1,500}"""
_PORT = r"(?:\d{1,5}|\$?\{[^/]{1,100}\}|\$\w{1,100})/"
_SERVICE = r"(?:postgres|mysql|mariadb|amqp|redis|mongodb)[\w+]{0,20}"  # whose paths hold no @
_PLACES = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"[a-z]://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@",
        rf"[a-z]://[^\s/:@\[]{{0,200}}:(?!{_PORT})(?P<secret>{_WITH_SLASHES})@",
        rf"{_SERVICE}://[^\s/:@\[]{{0,200}}:(?P<secret>{_WITH_SLASHES})@",
        r"""[?&]key=(?P<secret>[^\s&"'{]+)""",
        r"""(?<!\S)(?:-u|--user) +["']?[A-Za-z][^\s:]{0,100}:(?P<secret>[^\s"'{$]+)""",
        r"\b(?:Bearer|Basic)\s+(?P<secret>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{8,})",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>[^-]{1,10000})-----END",
        rf"""{_NAME}\\?["']?\]?[ \t]*(?:==|[:=])[ \t]*[bfr]?(?:{_QUOTED})""",
        rf"""{_NAME}\\?["']?[ \t]*[:=][ \t]*(?!Bearer |Basic ){_VALUE}""",
        rf"""auth\w{{0,20}}\s*=?\s*\([^,()\n]{{1,100}},\s*(?:{_QUOTED})""",
        rf"""(?<!\S)--[\w-]{{0,40}}{_NAME}[ \t]+(?!-){_VALUE}""",
        rf"""(?<![^\s"'])--[\w-]{{0,40}}{_NAME}[= ](?P<secret>{_PUNCTUATED})""",
        rf"""\b(?:sshpass|(?:docker|podman) +login\b[^\n;|&]{{0,200}}?) +(?-i:-p) *(?:{_ARGUMENT})""",
        rf"""\b(?:mysql|mariadb)[^\n;|&]{{0,200}}? (?-i:-p)(?:{_ARGUMENT})""",
        rf"""name["']?:[ \t]*["']?[\w-]{{0,60}}{_NAME}["']?,?\s+[-+]?\s*["']?value["']?:[ \t]*{_VALUE}""",
        rf"""(?:get|getenv|setdefault)\(["'][\w-]{{0,60}}{_NAME}["'],\s*(?:{_QUOTED})""",
    )
]
# Switches, references and placeholders hold nothing to hide.
_SHELL_REFERENCE = r"\$\{\w+\}?|\$(?-i:[A-Z_]+)"  # $abc123 is more likely a password
_NO_SECRET = re.compile(
    r"true|false|none|null|\[hidden\]|\[left out at import\]|\{[^{}]*\}|\{\{.*\}\}|%s|\W*|" + _SHELL_REFERENCE,
    re.IGNORECASE,
)
_CODE = re.compile(r"yes|no|lambda|[\w.]+[(\[].*", re.IGNORECASE)
_VARIABLE = re.compile(r"[a-z]+(?:[._][a-z]+)+")
# The parts of a document whose keys are names that an admin chose for values. Others are keyed by ids.
_NAMED_VALUES = {"params", "env", "context", "reads", "combined", "requested", "evaluated", "history", "fields"}
_NAMED_VALUES |= {"preferences", "destination_params", "data", "assigned"}
# These hold the value of whatever the enclosing name, or the document's own `field`, says.
_VALUE_OF_NAME = {"value", "final", "code", "before", "after"}


def is_telling(name: str | None) -> bool:
    return bool(name and _TELLING.search(name) and not name.startswith("tags."))


def is_telling_variable(name: str) -> bool:
    """By Ansible's convention, a name that starts with `vault_` is that of a secret."""
    return is_telling(name) or name.lower().startswith("vault_")


def found_in(text: str) -> Iterator[re.Match[str]]:
    """Each match's last group is the secret."""
    if not _HINTS.search(text):
        return
    for pattern in _PLACES:
        for found in pattern.finditer(text):
            value = found[found.lastgroup or 0]
            if not _NO_SECRET.fullmatch(value) and not (found.lastgroup == "bare" and _CODE.fullmatch(value)):
                yield found


def in_texts(texts: Iterable[str]) -> set[str]:
    secrets = set()
    for found in (found for text in texts for found in found_in(text)):
        value = found[found.lastgroup or 0]
        # `password=db_password` may be code. It is hidden where it stands, but not wherever that name turns up.
        if not (found.lastgroup == "bare" and "=" in found[0] and _VARIABLE.fullmatch(value)):
            secrets |= with_lines(value)
    return secrets


def with_lines(secret: str) -> set[str]:
    return {secret.strip(), *(line.strip() for line in secret.splitlines())} - {""}


def named_parts(value: Any, name: str | None) -> Iterator[tuple[Any, Any, str | None]]:
    """The parts of a document, mapping or list: key, part, and the name that it stands under.

    A name of None means that the keys within are ids, as in counts by tool, and tell nothing.
    """
    if isinstance(value, BaseModel):
        own = getattr(value, "field", None) or name or ""
        for key in type(value).model_fields:
            if key in _VALUE_OF_NAME:
                yield key, getattr(value, key), own
            else:
                yield key, getattr(value, key), "" if key in _NAMED_VALUES else None
    elif isinstance(value, dict):
        label = value.get("name") if "value" in value else None  # as in env
        for key, item in value.items():
            is_entry = isinstance(item, dict) and "abstract" in item  # in a dump
            own = (
                "" if is_entry or (label and key == "name") else f"{name} {label if label and key == 'value' else key}"
            )
            yield key, item, None if name is None else own.strip()
    else:
        yield from ((place, item, name) for place, item in enumerate(value))


def in_data(value: Any, name: str | None = "") -> Iterator[str]:
    if isinstance(value, BaseModel | dict | list):
        for _, part, own in named_parts(value, name):
            yield from in_data(part, own)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        text = str(value)
        yield from in_texts([text])
        if is_telling(name) and not _NO_SECRET.fullmatch(text.strip().strip("'")):
            yield from with_lines(text) | {text.strip().strip("'\"")}


def in_config(config: Config) -> set[str]:
    return {secret for definition in config.definitions for secret in in_data(definition.fields)}
