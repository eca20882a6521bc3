"""Finds the changes that bear on a job once it has a destination, which is where the routing tables end."""

from collections.abc import Iterable, Iterator

from traces.documents.changes import ConfigChange
from traces.documents.code import strings
from traces.documents.findings import Finding
from traces.engine.client import Engine
from traces.review.untried import Untried


def past_routing(changes: Iterable[ConfigChange], new_findings: Iterable[Finding], after: Engine) -> Iterator[Untried]:
    for change in changes:
        environment = change.key if change.part == "environment" else change.dispatcher
        takes_retries = environment and _resubmits_past_itself(after, environment)
        if change.is_apart_from_routing or (change.part, change.action) == ("runner", "changed") or takes_retries:
            yield Untried(change=change.number, shortfall="not_met", **dict(change.location))
    for finding in new_findings:
        if finding.code in ("unknown-runner", "no-runner") and finding.severity == "error":
            yield Untried(change=0, shortfall="runner", hides_the_change=True, **dict(finding.location))


def _resubmits_past_itself(engine: Engine, environment: str) -> bool:
    """Return whether the loaded dispatcher sends failed jobs to this other environment."""
    fields = (item for definition in engine.config.definitions for item in definition.fields.items())
    is_other = engine.routing is not None and environment != engine.routing.dispatcher
    return is_other and any(name.startswith("resubmit.") and environment in strings(one.value) for name, one in fields)
