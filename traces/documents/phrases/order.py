"""Findings on the order in which TPV applies things."""

from traces.documents.base import Location
from traces.documents.config import Setting
from traces.documents.findings import Mistake
from traces.documents.sentences import Phrase, Worded


class WhenItHolds(Phrase):
    condition: str | None  # none if it is too long to quote


class BecauseItMatched(Phrase):
    reads: dict[str, str] = {}
    too: bool = False


class EntryOverridden(Mistake):
    field: str
    later: Setting
    winner: Setting
    rules: list[str]  # all that set the field
    when: Worded


class RuleOverridden(Mistake):
    field: str
    later: Setting
    winner: Setting
    when: Worded


class LaterRule(Phrase):
    name: str
    at: Location
    others: int = 0


class ReadAs(Phrase):
    value: str


class ReadBeforeSet(Mistake):
    reader: str
    resources: list[str]
    seen: Worded
    writer: Worded


class DefaultRoleMatchesAll(Mistake):
    example: str


class OnlyOneRoleApplies(Mistake):
    roles: list[str]


class RolePassedOver(Mistake):
    role: str
    applied_role: str
    applied_key: str


class RankNeverReadsTags(Mistake):
    preferred: str
    key: str


class RankedAgainstScores(Mistake):
    above: str
    below: str
    scores: dict[str, int]
    by_chance: bool
    preferred: str | None  # a tag that only the one below offers
