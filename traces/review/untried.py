"""What a review could not look at."""

from traces.documents.base import Location, optional


class Untried(Location):
    """A place where the tables of some tools are not complete, or a change whose effect no table shows."""

    change: int  # the number of the config change that it belongs to, or 0
    # As `Unfollowed.why`, or one that `row_wording.py` has a sentence for, or `not_met`.
    shortfall: str  # earlier releases had others
    field: str | None = None
    condition: Location | None = None
    tools: list[str] = optional([])
    hides_the_change: bool = optional(False)  # so that no gate can pass on this review
