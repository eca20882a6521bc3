"""Finds the people whom a document names. Addresses give themselves away, and user names do not."""

import re
from collections.abc import Iterator
from typing import Any

from traces.documents.code import strings
from traces.documents.job import User
from traces.redaction import walk

_ADDRESS = re.compile(
    r"(?<![\w.+%-])(?<!\w')(?:[\w.+%-]|(?<=\w)'(?=\w)|\\+[.+-]){1,100}@(?:[\w-]{1,63}\\*\.){1,8}[^\W\d_]{2,24}"
)
_URL_SO_FAR = re.compile(r"""://[^\s/"',]*\Z""")
_BEFORE_HOST = re.compile(r"""[^\s/"',]*@""")
_NAMES_USER = re.compile("user|name|login", re.IGNORECASE)
# These are no one's name, and redacting them wherever they stand would make a trace unreadable.
_MAILBOXES = """
    abuse admin admins bugs contact dev error errors galaxy git help helpdesk info mail no-reply noreply ops postmaster
    root security support team test training user users webmaster
"""
NO_ONES = frozenset(_MAILBOXES.split())


def addresses_in(text: str) -> Iterator[re.Match[str]]:
    """Yield each address. In `https://login:password@host`, the part around the last @ is none."""
    for found in _ADDRESS.finditer(text) if "@" in text else ():
        is_in_url = _URL_SO_FAR.search(text, max(found.start() - 700, 0), found.start())
        if not is_in_url or _BEFORE_HOST.match(text, found.end()):
            yield found


def people_in(value: Any) -> Iterator[str]:
    """Yield the users of a document's jobs, and the first part of every address in it."""
    for node, _ in walk.nodes(value):
        if isinstance(node, str):
            names = (found[0].partition("@")[0].replace("\\", "") for found in addresses_in(node))
            yield from (name for name in names if name.lower() not in NO_ONES)
        elif isinstance(node, User):
            if node.email != User().email:
                yield from (node.email, node.email.split("@")[0])
            yield node.username or ""
            yield from strings({key: item for key, item in node.preferences.items() if _NAMES_USER.search(key)})
