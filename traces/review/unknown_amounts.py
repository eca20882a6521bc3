"""Says whether a job whose resources cannot be followed could lose every destination."""

import math
from collections.abc import Iterable

from traces.documents.base import RESOURCE_FIELDS, RESOURCES, Number
from traces.documents.trace import Trace

Limits = dict[str, Number]


def set_by(fields: Iterable[str]) -> tuple[str, ...]:
    """Return the resources that can depend on code in these fields. TPV works out memory last."""
    bearing = [field for field in fields if field in (*RESOURCE_FIELDS, "execute")]
    if not bearing:
        return ()
    return ("mem",) if all(field.endswith("mem") for field in bearing) else RESOURCES


def may_be_stranded(before: Trace, after: Trace, resources: Iterable[str]) -> bool:
    """Return whether another amount of one of these resources fitted a destination before, and fits none now."""
    old, new = (_limits_where_tags_fit(trace) for trace in (before, after))
    asked = {name: amount for name in RESOURCES if isinstance(amount := getattr(before, name), int | float)}
    for resource in resources:
        marks = {limit for limits in (*old, *new) for name, limit in limits.items() if name.endswith(resource)}
        near = {mark + step for mark in marks for step in (-0.01, 0, 0.01) if mark + step >= 0}
        jobs = (asked | {resource: amount} for amount in near)
        if any(_fits(old, job) and not _fits(new, job) for job in jobs):
            return True
    return False


def _limits_where_tags_fit(trace: Trace) -> list[Limits]:
    return [place.limits for place in trace.destinations if all(reason.kind == "limit" for reason in place.reasons)]


def _fits(places: list[Limits], job: Limits) -> bool:
    return any(
        all(
            limits.get(f"min_accepted_{name}", 0) <= amount <= limits.get(f"max_accepted_{name}", math.inf)
            for name, amount in job.items()
        )
        for limits in places
    )
