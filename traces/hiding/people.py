"""Finds the people whom a document names. Addresses give themselves away, and user names do not."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from traces.documents.code import strings
from traces.documents.job import User
from traces.hiding import secrets

ADDRESS = re.compile(
    r"(?<![\w.+%-])(?<!\w')(?:[\w.+%-]|(?<=\w)'(?=\w)|\\+[.+-]){1,100}@(?:[\w-]{1,63}\\*\.){1,8}[^\W\d_]{2,24}"
)
# These are no one's name, and hiding them wherever they stand would make a trace unreadable.
_MAILBOXES = """
    abuse admin admins bugs contact dev error errors galaxy git help helpdesk info mail no-reply noreply ops postmaster
    root security support team test training user users webmaster
"""
NO_ONES = frozenset(_MAILBOXES.split())


def people_in(value: Any) -> Iterator[str]:
    """The users of a document's jobs, and the first part of every address in it."""
    if isinstance(value, str):
        yield from _first_parts(value)
    elif isinstance(value, User):
        if value.email != User().email:
            yield from (value.email, value.email.split("@")[0])
        yield value.username or ""
        named = {key: item for key, item in value.preferences.items() if re.search("(?i)user|name|login", key)}
        yield from strings(named)
        yield from people_in([value.roles, value.preferences])
    elif isinstance(value, BaseModel | dict | list):
        for key, part, _ in secrets.named_parts(value, None):
            yield from people_in(part)
            yield from people_in(key)


def _first_parts(text: str) -> Iterator[str]:
    if "@" not in text:
        return
    for found in ADDRESS.finditer(text):
        name = found[0].partition("@")[0].replace("\\", "")
        is_login_of_url = text[: found.start()].endswith("://")
        if name.lower() not in NO_ONES and not is_login_of_url:
            yield name
