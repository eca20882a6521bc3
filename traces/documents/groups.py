"""The groups of people that a config tells apart."""

from typing import Literal

from traces.documents.base import Document
from traces.documents.job import User

UNKNOWN_USER = "an unknown user"


class Group(Document):
    """People whom the config treats alike, and one of them to try it with."""

    name: str
    kind: Literal["anonymous", "ordinary", "role", "code", "user"]
    user: User | None = None
