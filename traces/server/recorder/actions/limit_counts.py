"""Counts the jobs that Galaxy holds back, by the limit that each has reached."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from traces.documents.records import Limits, Load
from traces.explain import held_back
from traces.server.models import StoredRecord


@dataclass
class LimitCount:
    limit: held_back.Limit | None  # none where no limit is known to be reached
    jobs: int
    since: datetime
    example: StoredRecord  # the newest, whose revision has the limit's line


def by_limit(mapped: QuerySet[Any]) -> list[LimitCount]:
    groups: dict[held_back.Limit | None, dict[int, datetime]] = defaultdict(dict)
    for number, since, limits, load, email in mapped.values_list("id", "since", "config__limits", "load", "job__email"):
        limit = held_back.first_reached(Limits(**limits), Load(**load), bool(email)) if load else None
        groups[limit][number] = since
    examples = StoredRecord.objects.in_bulk([max(group) for group in groups.values()])
    counts = [
        LimitCount(limit, len(group), min(group.values()), examples[max(group)])
        for limit, group in groups.items()
        if max(group) in examples
    ]
    return sorted(counts, key=lambda count: -count.jobs)
