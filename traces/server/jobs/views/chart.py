"""The chart of where jobs went."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from traces.explain import record_wording
from traces.server.jobs.actions import placements
from traces.server.jobs.actions.placements import Period
from traces.server.models import Site

TICKS = 4
LOWEST_BAR = 6  # in percent, so that one job can be seen and clicked beside thousands


@dataclass
class Column:
    left: str
    top: str
    height: str
    title: str
    url: str


@dataclass
class Lane:
    label: str
    is_failure: bool
    jobs: int
    url: str
    columns: list[Column]


class _Chart:
    """One lane a destination, over one axis of time. All lanes have the same scale."""

    def __init__(self, site: Site, period: Period) -> None:
        self.site = site
        self.period = period
        self.column_width = f"{100 / period.steps * 0.8:.2f}"
        self._address = reverse("jobs", args=[site.slug])

    def jobs_url(self, start: datetime, end: datetime | None, **chosen: str) -> str:
        times = {"after": start.isoformat()} | ({"before": end.isoformat()} if end else {})
        return f"{self._address}?{urlencode(chosen | times)}"

    def left(self, time: datetime) -> str:
        period = self.period
        return f"{100 * (time - period.start) / (period.end - period.start):.2f}"

    def label(self, time: datetime) -> str:
        return f"{time.day} {time:%b}" + (f" {time:%H:%M}" if self.period.step < placements.DAY else "")

    def lanes(self, found: placements.Placements) -> list[Lane]:
        counts = [*found.destinations.values(), *found.failures.values()]
        highest = max((max(steps.values()) for steps in counts), default=1)
        largest_first = sorted(found.destinations.items(), key=lambda item: (-item[1].total(), item[0]))
        lanes = [self._lane(name, steps, highest, ran_on=name) for name, steps in largest_first]
        for failure, label in record_wording.FAILURES.items():
            if steps := found.failures.get(failure):
                lanes.append(self._lane(label, steps, highest, happened=failure))
        return lanes

    def _lane(self, label: str, steps: Counter[int], highest: int, **chosen: str) -> Lane:
        period = self.period
        columns = []
        for number, jobs in sorted(steps.items()):
            start = period.start + number * period.step
            height = max(100 * jobs / highest, LOWEST_BAR)
            url = self.jobs_url(start, start + period.step, **chosen)
            title = f"{self.label(start)}: {jobs:,}"
            columns.append(Column(self.left(start), f"{100 - height:.1f}", f"{height:.1f}", title, url))
        all_jobs = self.jobs_url(period.start, period.end, **chosen)
        return Lane(label, is_failure="happened" in chosen, jobs=steps.total(), url=all_jobs, columns=columns)

    def ticks(self) -> list[tuple[str, str]]:
        period = self.period
        times = (period.start + number * period.steps // TICKS * period.step for number in range(TICKS))
        return [(self.left(time), self.label(time)) for time in times]

    def deployments(self) -> list[dict[str, Any]]:
        within = self.site.deployments.filter(at__gte=self.period.start, at__lt=self.period.end)
        return [
            {
                "deployment": deployment,
                "left": self.left(deployment.at),
                "url": self.jobs_url(deployment.at, deployment.until),
            }
            for deployment in within.select_related("revision").reverse()
        ]


def context(site: Site, span: str | None, only: str | None = None) -> dict[str, Any]:
    """`only` names the one destination to draw."""
    period = placements.period(site, span)
    chart = _Chart(site, period)
    found = placements.during(site, period)
    if only:
        found = placements.Placements({name: jobs for name, jobs in found.destinations.items() if name == only}, {})
    return {
        "period": period,
        "spans": list(placements.SPANS),
        "column_width": chart.column_width,
        "lanes": chart.lanes(found),
        "not_drawn": found.others,
        "ticks": chart.ticks(),
        "marks": chart.deployments(),
    }
