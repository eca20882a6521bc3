"""What any finding can have added."""

from typing import Self

from traces.documents.config import How, Kind, Setting
from traces.documents.sentences import Phrase


class SameGoesFor(Phrase):
    names: list[str]
    most: int = 0


class Owner(Phrase):
    """The entry or rule that a setting is in."""

    how: How = "entry"
    kind: Kind | None = None
    key: str | None = None
    rule: str | None = None

    @classmethod
    def of(cls, setting: Setting) -> Self:
        return cls(how=setting.how, kind=setting.kind, key=setting.key, rule=setting.rule)


class CannotOverride(Phrase):
    file: str


class HowToOverride(Phrase):
    """A finding in another's file, and what it stands in."""

    file: str
    own_file: str | None
    code: str
    kind: Kind
    key: str
    escaped_key: str
    rule: str | None
    is_named: bool
    field: str | None
