"""Recognises a secret by its form: a long token that looks random, and is no image, digest or path."""

import re
from collections.abc import Iterator

_WORD = re.compile(r"""[^\s"'`=,;&?|(){}\[\]<>\\]{16,}""")
_TOKEN = re.compile(r"(?<![\w+/-])[\w+/-]{16,}", re.ASCII)
_TOKEN_IN_URL = re.compile(r"(?<![\w+-])[\w+-]{16,}", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLES = re.compile(r"(?!.*[^aeiouy]{5})(?=.*[aeiouy]).{4,}|\d{4,}", re.IGNORECASE)
_HEX = re.compile(r"(?=.*[a-f])(?=.*\d)(?:[0-9a-f]{24,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)
_ISSUED = re.compile(r"(?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_)[\w-]{12,}")
_READABLE = re.compile(
    r"^(?:\$\w+|~|\.{1,2})?/[a-z0-9_.-]+/|^\$\w+/|^file://"  # a path
    r"|^(?:docker|oras|library|shub)://|mulled[-_]|^[\w-]+(?:\.[\w-]+)+(?::\d+)?/[\w./-]+[:@][\w.:-]+$"  # an image
    r"|^[a-z0-9_.-]+/[a-z0-9_.-]+:[\w.-]+$|/repos/"  # an image on Docker Hub, or a Tool Shed id
    r"|\b(?:sha\d+|md5)[:-]|/(?:commits?|blob|tree|raw|archive)/|githubusercontent\.com/"  # a digest or a commit
    r"|^(?:tool_provided_resources_|user_defined-)[0-9a-f-]{36}\b"  # the names that TPV gives a user's own tool
)
_READABLE_NAME = re.compile(
    r"(?:sha\d*|md5|digest|checksum|commit|revision|version|image|container)(?:_?(?:id|sum|override|name))?\W{0,6}$",
    re.IGNORECASE,
)


def found_in(text: str, name: str = "") -> Iterator[re.Match[str]]:
    """Yield each random token. `name` is what the text stands under."""
    for word in _WORD.finditer(text):
        before = f"{name} {text[max(word.start() - 40, 0) : word.start()]}"
        if _READABLE.search(word[0][:500]) or _READABLE_NAME.search(before):
            continue
        tokens = _TOKEN_IN_URL if "://" in word[0] else _TOKEN
        yield from (token for token in tokens.finditer(text, *word.span()) if _looks_random(token[0][:200]))


def _looks_random(token: str) -> bool:
    segments = re.split(r"[-_+/]", token)
    if _ISSUED.fullmatch(token) or any(map(_HEX.fullmatch, [token, *segments])):
        return True
    # A name is made of words and numbers. Random text keeps changing between letter cases and digits.
    pieces = _PIECE.findall(token)
    readable = sum(len(piece) for piece in pieces if _SYLLABLES.fullmatch(piece))
    changes = len(pieces) - len(segments)
    is_long = max(map(len, segments)) >= 10
    return is_long and changes >= max(4, len(token) / 6) and readable < 0.6 * len(token)
