"""Where a site's jobs really went, by the hour or by the day."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import CharField, Count
from django.db.models.functions import Cast, Left
from django.utils import timezone

from traces.models import Site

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


def period(site: Site, span: str | None) -> Period:
    """Up to now, or to the last job of a site that has been quiet for longer. By default, at most 30 days."""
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


def during(site: Site, period: Period) -> Placements:
    # Both databases spell a time alike up to its hour. Django's Trunc would call Python for each row on SQLite.
    spelt = Left(Cast("time", CharField()), len("2026-01-31 23" if period.step == HOUR else "2026-01-31"))
    jobs = site.imported_jobs.filter(time__gte=period.start, time__lt=period.end).annotate(step=spelt)
    found = Placements({}, {})
    for step, destination, failure, count in jobs.values_list("step", "destination", "failure").annotate(Count("id")):
        number = (datetime.fromisoformat(step).replace(tzinfo=UTC) - period.start) // period.step
        if destination:
            found.destinations.setdefault(destination, Counter())[number] += count
        elif failure and failure != "unclear":
            found.failures.setdefault(failure, Counter())[number] += count
    return found
