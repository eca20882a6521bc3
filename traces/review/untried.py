"""How far a review's jobs went with each change."""

from typing import Literal

from traces.documents.base import Location

Shortfall = Literal[
    "not_met",  # no job got to it
    "no_recorded_answer",  # it leaves live code without the answer that some jobs had for it
    "undecided",  # only jobs that could not be decided did
    "never_true",
    "never_false",
    "same_truth",  # the old and the new condition agreed on every job
    "not_between",  # no job asked for an amount between a limit's old and new value
    "same_answers",  # code or a tag that applied, and might still matter to other jobs
]


class Untried(Location):
    """A change, or one field of it, that may bear on jobs unlike those that were tried."""

    change: int
    shortfall: Shortfall
    field: str | None = None
    condition: Location | None = None  # for a context value: a condition that reads it
