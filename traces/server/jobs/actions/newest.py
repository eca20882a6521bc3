"""Finds the newest of some jobs among millions, however far back they lie."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from traces.server.models import StoredJob

# With more values than these, the matches are likely to be everywhere.
MOST_LOOKUPS = 100
READ_BACK_FOR_EACH = 100  # so many of the latest jobs are tried for each one that is wanted
# A column and a value. A job has at least one of a query's lookups, and an index has the jobs of each in order.
Lookup = tuple[str, str]


def any_of(lookups: Sequence[Lookup]) -> Q:
    columns = dict.fromkeys(column for column, _ in lookups)
    values = ((f"{column}__in", [value for own, value in lookups if own == column]) for column in columns)
    return Q(("pk__in", []), *values, _connector=Q.OR)


def numbers(jobs: QuerySet[StoredJob], lookups: Sequence[Lookup], count: int) -> list[int]:
    """Return the ids of the newest jobs.

    Asked for several values at once, the database reads all jobs backwards until it has enough. So each is asked for
    by itself.
    """
    ordered = jobs.order_by("-time", "-id").values_list("time", "pk")
    queries = [ordered.filter(lookup) for lookup in map(Q, lookups)] if 0 < len(lookups) <= MOST_LOOKUPS else [ordered]
    found = {row for query in queries for row in query[:count]}
    return [number for _, number in sorted(found, reverse=True)[:count]]


def scattered_numbers(jobs: QuerySet[StoredJob], among: QuerySet[StoredJob], count: int) -> list[int]:
    """Return the ids of the newest jobs where no index has them in order. `among` are all jobs of their period.

    Reading backwards is quickest if they are common among the latest. Otherwise all of them are sorted.
    """
    start = among.order_by("-time").values_list("time", flat=True)[count * READ_BACK_FOR_EACH :].first()
    found = numbers(jobs.filter(time__gte=start) if start else jobs, [], count)
    if len(found) == count or not start:
        return found
    without_the_index = Coalesce("time", "time").desc()
    return list(jobs.order_by(without_the_index, "-id").values_list("pk", flat=True)[:count])


def with_numbers(found: Sequence[int]) -> list[StoredJob]:
    return list(StoredJob.objects.filter(pk__in=found).order_by("-time", "-id"))
