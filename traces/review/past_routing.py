"""Finds the changes that bear on a job once it has a destination, which is where the routing tables end."""

from collections.abc import Iterable, Iterator

from traces.documents.changes import ConfigChange, FieldChange
from traces.documents.config import section
from traces.documents.findings import Finding
from traces.engine.client import Engine
from traces.review.untried import Untried

_MODULES_WITH_TPV = ("tpv.rules", "vortexui_recorder")
# New errors that lint finds, and on which Galaxy fails jobs that TPV has scheduled.
_SHORTFALLS = {"unknown-runner": "runner", "no-runner": "runner", "invalid-resubmit": "resubmit"}


def past_routing(changes: Iterable[ConfigChange], new_findings: Iterable[Finding], after: Engine) -> Iterator[Untried]:
    retried_in = retry_targets(after)
    for change in changes:
        place = dict(change.location)
        is_tried = change.dispatcher or all(one.field.startswith(("params.", "env")) for one in change.fields)
        takes_retries = (change.key if change.part == "environment" else change.dispatcher) in retried_in
        if any(_may_lose_tpv(change, one) for one in change.fields):
            yield Untried(change=change.number, shortfall="module", hides_the_change=True, **place)
        elif (takes_retries and not is_tried) or any(_retries_elsewhere(one, after) for one in change.fields):
            yield Untried(change=change.number, shortfall="resubmit", hides_the_change=True, **place)
        elif change.is_apart_from_routing or (change.part, change.action) == ("runner", "changed") or takes_retries:
            yield Untried(change=change.number, shortfall="not_met", **place)
    for finding in new_findings:
        if (shortfall := _SHORTFALLS.get(finding.code)) and finding.severity == "error":
            yield Untried(change=0, shortfall=shortfall, hides_the_change=True, **dict(finding.location))


def _may_lose_tpv(change: ConfigChange, field: FieldChange) -> bool:
    """Return whether Galaxy now looks for TPV's function in a package of which nothing is known."""
    if (change.part, field.field) == ("environment", "rules_module"):
        return change.action != "removed" and field.after not in _MODULES_WITH_TPV
    is_of_all = (change.part, field.field) == ("section", "params.rules_module")
    return is_of_all and field.after not in (None, *_MODULES_WITH_TPV)


def _target(handler: object) -> str | None:
    name = handler.get("destination") or handler.get("environment") if isinstance(handler, dict) else None
    return str(name) if name else None


def retry_targets(engine: Engine) -> set[str]:
    """Return the other environments to which the loaded dispatcher sends failed jobs."""
    handlers = (written for one in engine.config.definitions for written in section(one.fields, "resubmit").values())
    targets = {target for written in handlers if (target := _target(written.value))}
    return targets - {engine.routing.dispatcher} if engine.routing else set()


def _retries_elsewhere(change: FieldChange, after: Engine) -> bool:
    """Return whether a handler gets another target, for which no table says that it runs the job."""
    was, now = _target(change.before), _target(change.after)
    if not (change.field.startswith("resubmit.") and was and now) or was == now:
        return False
    if not after.routing:
        return True
    conf = after.routing.job_conf
    others = (name for name in conf.targets.get(now, ()) if name != after.routing.dispatcher)
    return "{" in now or any(conf.environments[name].kind != "static" for name in others)
