"""A review's verdict, how one job's two traces differ, and why a pin fails."""

from typing import Any

from traces.documents.base import Location, optional
from traces.documents.decision import Outcome
from traces.documents.sentences import Phrase, Worded
from traces.documents.trace import Reason
from traces.review.documents import Tally
from traces.review.untried import Untried


class Verdict(Phrase):
    tally: Tally  # only the totals
    failed_expectations: int
    config_changes: bool
    job_conf_changes: bool
    untried: list[Untried]
    undecided_expectations: int = optional(0)


class FailsOnOneSide(Phrase):
    is_after: bool
    outcome: Outcome
    message: Worded | None
    at: Location | None


class FitChanged(Phrase):
    destination: str
    fits_now: bool
    reasons: list[Reason] | None  # on the side where it does not fit; none if it does not exist there


class Moves(Phrase):
    before: str | None
    after: str | None


class ValueChanged(Phrase):
    field: str
    before: Any
    after: Any
    at: Location | None


class UndecidedFor(Phrase):
    lack: Worded
    rule: str | None  # the handle of the rule to skip
    rule_before: str | None = None  # its other handle on the old side, as when a rule without an id has moved


class OutcomeNotAsPinned(Phrase):
    outcome: Outcome
    pinned: Outcome


class DestinationNotAsPinned(Phrase):
    destinations: list[str]
    pinned: str


class ResourceNotAsPinned(Phrase):
    resource: str
    amount: Any
    pinned: Any
    on: str | None  # the pinned destination, where the draw sent the job to another
