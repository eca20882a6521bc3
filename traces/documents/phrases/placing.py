"""Why a job was not placed, and the changes that would place it."""

from traces.documents.base import Number
from traces.documents.config import Setting
from traces.documents.decision import Edit
from traces.documents.routing import Route
from traces.documents.sentences import Phrase, Worded
from traces.documents.trace import Reason


class JobConfSends(Phrase):
    route: Route


class GalaxyDraws(Phrase):
    environments: list[str]


class OtherEnvironment(Phrase):
    """Than the loaded dispatcher."""

    route: Route
    runner: str | None
    files: list[str]


class NarrowedByTag(Phrase):
    tag: str
    required_by: Setting
    leaves: list[str]


class NearestMiss(Phrase):
    destination: str
    reasons: list[Reason]


class NoDestinations(Phrase):
    pass


class SignIn(Phrase):
    pass


class ChangeRole(Phrase):
    role: str
    give: bool
    sign_in: bool


class ChangePreference(Phrase):
    name: str
    value: str | None
    sign_in: bool


class TagHistory(Phrase):
    tag: str


class UseSize(Phrase):
    size_gb: Number


class TakeOutRule(Phrase):
    owner: Worded


class PreferInstead(Phrase):
    owner: Worded
    tag: str


class EditEntry(Phrase):
    edits: list[Edit]  # to one tool, or to one destination and those that it inherits from
    categories: dict[str, str] = {}  # in which its tags stand now


class InOwnFile(Phrase):
    fetched_file: str
