"""Recognises secrets under a telling name, as the password in a URL or a command, or by their random look."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from traces.documents.config import Config
from traces.redaction import random_tokens, spellings, walk

_WORDS = (
    r"passw(?:or)?d|passphrase|secret|token(?!iz|is)|credentials?|authorization|webhook"
    r"|(?:api|access|private|[_-]|(?<=[a-z])(?<!mon)(?<!tur)(?<!hot)(?<!sort)(?<!from))keys?(?![a-z])|(?-i:\bKEYS?\b)"
    r"|(?<!by)(?<!com)pass(?![a-z])|(?<![a-z])(?:pwd?|auth|dsn|salt|cred)s?(?![a-z])"
)
_TELLING = re.compile(_WORDS, re.IGNORECASE)
_HINTS = re.compile(rf"{_WORDS}|://|Bearer|Basic|PRIVATE KEY|key=|-u | -p", re.IGNORECASE)
_NAME = rf"(?:{_WORDS})[\w-]{{0,40}}"
_QUOTED = r"""\\?"(?P<double>[^"\n]+?)\\?"|\\?'(?P<single>[^'\n]+?)\\?'"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>(?:\$\w|[^\s"'\\,;&(){{}}|>$\[])[^\s"'\\,;&)}}]*))"""
_ARGUMENT = rf"""{_QUOTED}|(?P<secret>[^\s"'\\{{$][^\s"'\\]*)"""
# Elsewhere a comma or a bracket ends a value. A flag's goes on to the next space.
_PUNCTUATED = r"""(?![$-])[^\s"'\\{},;&()]{1,200}[,;&()][^\s"'\\{}]{0,200}[^\s"'\\{},;)\]]"""
# So does an assigned one, unless the next assignment starts there. In the query of a URL, & ends it.
_GOES_ON = (
    r"""[^\s"'\\{}\[$,;&()|>][^\s"'\\{},;&()]{0,200}"""
    r"""(?:(?:&|[,;](?![\w-]{1,60}=))[^\s"'\\{},;&()]{1,200}){1,20}"""
)
_QUERY_SO_FAR = re.compile(r"""\?(?:[\w.-]+=[^\s"'&]*&)*[\w.-]*\Z""")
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
        r"""https?://(?P<login>[^\s/:@"']{4,500}):?@""",
        r"""[?&](?:key|sig|signature)=(?P<secret>[^\s&"'{]+)""",
        r"""(?<!\S)(?:-u|--user) +["']?[A-Za-z][^\s:]{0,100}:(?P<secret>[^\s"'{$]+)""",
        r"\b(?:Bearer|Basic)\s+(?P<secret>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{8,})",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>[^-]{1,10000})-----END",
        rf"""{_NAME}\\?["']?\]?[ \t]*(?:==|[:=])[ \t]*[bfr]?(?:{_QUOTED})""",
        rf"""{_NAME}\\?["']?[ \t]*[:=][ \t]*(?!Bearer |Basic ){_VALUE}""",
        rf"""{_NAME}(?:=|: +)(?P<whole>{_GOES_ON})""",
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
_SENTENCE = re.compile(r"(?<=: )[a-z]{1,9}(?: [a-z]+){2,}(?=[.!]?[ \r]*$)", re.IGNORECASE | re.MULTILINE)
_VARIABLE = re.compile(r"[a-z]+(?:[._][a-z]+)+")


def is_telling(name: str | None) -> bool:
    return bool(name and _TELLING.search(name) and not name.startswith("tags."))


def is_telling_variable(name: str) -> bool:
    """Also count a name that starts with `vault_`, which by Ansible's convention is that of a secret."""
    is_public = name.rpartition(".")[2] in ("authorized_key", "apt_key", "rpm_key")  # Ansible's modules
    return (is_telling(name) and not is_public) or name.lower().startswith("vault_")


def _holds_nothing(name: str, value: str) -> bool:
    is_count = value.isdecimal() and name.lower().rstrip("\"' :=").endswith(("tokens", "keys"))
    return is_count or bool(_NO_SECRET.fullmatch(value))


def found_in(text: str, name: str = "") -> Iterator[re.Match[str]]:
    """Yield a match for each secret in a text that stands under `name`. The secret is its last group, or all of it."""
    yield from random_tokens.found_in(text, name)
    if not _HINTS.search(text):
        return
    for pattern in _PLACES:
        for found in pattern.finditer(text):
            group = found.lastgroup or 0
            is_code = group in ("bare", "whole") and _CODE.fullmatch(found[group])
            is_in_query = group == "whole" and _QUERY_SO_FAR.search(text, max(found.start() - 500, 0), found.start())
            if not (is_code or is_in_query or _holds_nothing(text[found.start() : found.start(group)], found[group])):
                yield found


def in_texts(texts: Iterable[str], name: str = "") -> set[str]:
    secrets = set()
    for found in (found for text in texts for found in found_in(text, name)):
        value = found[found.lastgroup or 0]
        if found.lastgroup == "bare" and (sentence := _SENTENCE.match(found.string, found.start("bare"))):
            value = sentence[0]  # YAML's value is all of it, and its first word alone is no secret
        # `password=db_password` may be code, and a URL's login may be any word. Neither is looked for elsewhere.
        is_variable = found.lastgroup == "bare" and "=" in found[0] and _VARIABLE.fullmatch(value)
        if not (is_variable or (found.lastgroup == "login" and spellings.is_common(value))):
            secrets |= with_lines(value)
    return secrets


def with_lines(secret: str) -> set[str]:
    return {secret.strip(), *(line.strip() for line in secret.splitlines())} - {""}


def in_data(value: Any, name: str | None = "") -> Iterator[str]:
    seen = set()
    for node, place in walk.nodes(value, walk.Place(name)):
        if isinstance(node, str | int | float) and not isinstance(node, bool) and (node, place.name) not in seen:
            seen.add((node, place.name))
            text = str(node)
            yield from in_texts([text], place.name or "")
            if is_telling(place.name) and not _holds_nothing(place.name or "", text.strip().strip("'")):
                yield from with_lines(text) | {text.strip().strip("'\"")}


def in_config(config: Config) -> set[str]:
    return {secret for definition in config.definitions for secret in in_data(definition.fields)}
