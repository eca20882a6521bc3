"""Where a site's jobs really went, by the hour or by the day."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import groupby

from django.db import transaction
from django.db.models import CharField, Count
from django.db.models.functions import Cast, Left
from django.utils import timezone

from traces.server import sites
from traces.server.models import Site
from traces.server.models.stored import columns_as_reader_may_see

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
# Each span's step, and how many of those it has.
SPANS = {"48 hours": (HOUR, 48), "14 days": (DAY, 14), "30 days": (DAY, 30), "90 days": (DAY, 90)}


@dataclass
class Period:
    span: str
    start: datetime
    step: timedelta
    steps: int

    @property
    def end(self) -> datetime:
        return self.start + self.steps * self.step


@dataclass
class Placements:
    destinations: dict[str, Counter[int]]  # jobs by the number of the step
    failures: dict[str, Counter[int]]
    others: int = 0  # with neither a destination nor a failure


def period(site: Site, span: str | None) -> Period:
    """Count up to now, or to the last job of a site that has been quiet for longer. By default, at most 30 days."""
    now = timezone.now()
    times = site.imported_jobs.filter(time__lte=now).values_list("time", flat=True)
    if span is None or span not in SPANS:
        span = _shortest_span(now - (times.order_by("time").first() or now))
    step, steps = SPANS[span]
    newest = times.order_by("-time").first() or now
    last = (newest if now - newest > step * (steps - 1) else now).astimezone(UTC)
    last = last.replace(minute=0, second=0, microsecond=0, hour=last.hour if step == HOUR else 0)
    return Period(span, last - step * (steps - 1), step, steps)


def _shortest_span(age: timedelta) -> str:
    for name in ("48 hours", "14 days"):
        step, steps = SPANS[name]
        if age < step * (steps - 1):
            return name
    return "30 days"


def _counted(site: Site, start: datetime, end: datetime, step: timedelta) -> Iterator[tuple[datetime, str, str, int]]:
    # Both databases spell a time alike up to its hour. Django's Trunc would call Python for each row on SQLite.
    spelt = Left(Cast("time", CharField()), len("2026-01-31 23" if step == HOUR else "2026-01-31"))
    jobs = site.imported_jobs.filter(time__gte=start, time__lt=end).annotate(step=spelt)
    for time, destination, failure, count in jobs.values_list("step", "destination", "failure").annotate(Count("id")):
        yield datetime.fromisoformat(time).replace(tzinfo=UTC), destination, failure, count


def _by_day(site: Site, period: Period) -> Iterator[tuple[datetime, str, str, int]]:
    """Days that have not been counted yet, such as today, are counted now."""
    kept = dict(site.day_counts.filter(day__gte=period.start.date()).values_list("day", "counts"))
    days = (period.start + number * DAY for number in range(period.steps))
    for is_kept, run_of_days in groupby(days, lambda day: day.date() in kept):
        starts = list(run_of_days)
        if is_kept:
            yield from ((day, where, failure, jobs) for day in starts for where, failure, jobs in kept[day.date()])
        else:
            yield from _counted(site, starts[0], starts[-1] + DAY, DAY)


def count_past_days(site: Site) -> None:
    """Count each day in a worker, under the site's lock, so that no job of that day arrives meanwhile."""
    longest = period(site, max(SPANS, key=lambda span: SPANS[span][0] * SPANS[span][1]))
    kept = set(site.day_counts.values_list("day", flat=True))
    times = site.imported_jobs.filter(time__gte=longest.start).order_by("time").values_list("time", flat=True)
    oldest = times.first() or longest.end
    for day in (longest.start + number * DAY for number in range(longest.steps)):
        if day.date() not in kept and oldest < day + DAY < timezone.now():
            with transaction.atomic():
                sites.locked(site)
                counts = [counted[1:] for counted in _counted(site, day, day + DAY, DAY)]
                site.day_counts.update_or_create(day=day.date(), defaults={"counts": counts})


def during(site: Site, period: Period) -> Placements:
    counted = _by_day(site, period) if period.step == DAY else _counted(site, period.start, period.end, period.step)
    found = Placements({}, {})
    shown = cache(lambda destination: columns_as_reader_may_see(destination, site.pk))
    for time, destination, failure, count in counted:
        number = (time - period.start) // period.step
        if destination:
            found.destinations.setdefault(shown(destination), Counter())[number] += count
        elif failure:
            found.failures.setdefault(failure, Counter())[number] += count
        else:
            found.others += count
    return found
