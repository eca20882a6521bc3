"""The jobs that are being held back, by TPV or by Galaxy's limits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery
from django.utils import timezone

from traces.documents.records import Limits, Load
from traces.explain import held_back
from traces.server.models import Site, StoredRecord

# The recorder tells of a waiting job every 30 s. One that it has not named for this long has lost its handler.
SILENCE = timedelta(minutes=5)


@dataclass
class Waiting:
    as_of: datetime | None  # none without records
    records: QuerySet[Any]  # each has `since`

    @property
    def is_stale(self) -> bool:
        return bool(self.as_of and timezone.now() - self.as_of > SILENCE)

    @property
    def deferred(self) -> QuerySet[Any]:
        return self.records.filter(outcome="deferred")

    @property
    def mapped(self) -> QuerySet[Any]:
        return self.records.filter(outcome="scheduled")

    @cached_property
    def unmapped(self) -> dict[str, int]:
        """Count by user the jobs that are ready, and that Galaxy does not map until their earlier ones have started."""
        loads: dict[tuple[str, str], list[dict[str, int]]] = defaultdict(list)
        for handler, email, load in self.records.order_by("last_at").values_list("handler", "job__email", "load"):
            if load:
                loads[handler, email].append(load)
        counts = Counter[str]()
        for (_, email), own in loads.items():
            counts[email] += max(own[-1]["ready"] - max(own[-1]["window"], len(own)), 0)
        return dict((+counts).most_common())

    @property
    def total(self) -> int:
        return self.records.count() + sum(self.unmapped.values())


def at(site: Site) -> Waiting:
    """Return the waiting jobs as of the newest record, since records may come late or as files."""
    now = timezone.now()
    as_of = site.records.filter(last_at__lte=now + SILENCE).aggregate(newest=Max("last_at"))["newest"]
    rows = site.records.filter(is_waiting=True, is_last=True, last_at__gte=(as_of or now) - SILENCE)
    rows = rows.filter(packed_end=b"")
    # A reload or a restart gives a waiting job another record, and does not end its wait.
    same_wait = StoredRecord.objects.filter(
        job=OuterRef("job"), attempt=OuterRef("attempt"), outcome=OuterRef("outcome")
    )
    return Waiting(as_of, rows.annotate(since=Subquery(same_wait.order_by("first_at").values("first_at")[:1])))


@dataclass
class WaitingGroup:
    """The jobs that one rule of TPV's, or one limit of Galaxy's, holds back."""

    jobs: int
    since: datetime
    example: StoredRecord  # the newest, whose revision has the line
    limit: held_back.Limit | None = None  # if one is known to be reached


def by_cause(deferred: QuerySet[Any]) -> list[WaitingGroup]:
    groups = deferred.values("cause").annotate(jobs=Count("id"), start=Min("since"), newest=Max("id"))
    largest = list(groups.order_by("-jobs", "cause")[:50])
    examples = StoredRecord.objects.select_related("config__revision").in_bulk([group["newest"] for group in largest])
    still_there = (group for group in largest if group["newest"] in examples)
    return [WaitingGroup(group["jobs"], group["start"], examples[group["newest"]]) for group in still_there]


def by_limit(mapped: QuerySet[Any]) -> list[WaitingGroup]:
    groups: dict[held_back.Limit | None, dict[int, datetime]] = defaultdict(dict)
    for number, since, limits, load, email in mapped.values_list("id", "since", "config__limits", "load", "job__email"):
        limit = held_back.first_reached(Limits(**limits), Load(**load), bool(email)) if load else None
        groups[limit][number] = since
    examples = StoredRecord.objects.in_bulk([max(group) for group in groups.values()])
    found = [
        WaitingGroup(len(group), min(group.values()), examples[max(group)], limit)
        for limit, group in groups.items()
        if max(group) in examples
    ]
    return sorted(found, key=lambda group: -group.jobs)
