"""What a review could not look at."""

from collections.abc import Iterable, Iterator

from traces.documents.base import Location, optional
from traces.documents.changes import ConfigChange
from traces.documents.findings import Finding


class Untried(Location):
    """A place where the tables of some tools are not complete, or a change whose effect no table shows."""

    change: int  # the number of the config change that it belongs to, or 0
    shortfall: str  # as `Unfollowed.why`, `missing`, `runner` or `not_met`. Earlier releases had other words
    field: str | None = None
    condition: Location | None = None
    tools: list[str] = optional([])
    hides_the_change: bool = optional(False)  # so that no gate can pass on this review


def past_routing(changes: Iterable[ConfigChange], new_findings: Iterable[Finding]) -> Iterator[Untried]:
    """Yield what Galaxy does with a job once it has a destination, which is where the tables end."""
    for change in changes:
        if change.is_apart_from_routing or (change.part, change.action) == ("runner", "changed"):
            yield Untried(change=change.number, shortfall="not_met", **dict(change.location))
    for finding in new_findings:
        if finding.code in ("unknown-runner", "no-runner") and finding.severity == "error":
            yield Untried(change=0, shortfall="runner", hides_the_change=True, **dict(finding.location))
