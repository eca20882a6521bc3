"""A site's problems, as Home lists them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.documents.base import Location, bad_input
from traces.server.models import ProblemSearch, Site, SiteProblem
from traces.server.problems.actions import problems, sightings
from traces.server.roles import Role
from traces.server.web.pages import button, typed, username

Kind = SiteProblem.Kind
IN_SIGHT = 8
IN_SIGHT_OF_A_KIND = 2
MOST_LISTED = 200
LOOK_AGAIN_AFTER = timedelta(seconds=20)  # on a connected site, whose jobs never stop changing


@dataclass
class ProblemRow:
    problem: SiteProblem
    since: datetime | None  # the start of the days that are counted
    deployed_at: datetime | None  # unless nothing is known of the time before it

    @property
    def tools(self) -> str:
        return sightings.tools_in_words(self.problem)

    @property
    def at(self) -> Location:
        return Location(**self.problem.at)

    @property
    def is_new(self) -> bool:
        return bool(self.deployed_at and self.problem.first_at >= self.deployed_at)

    @property
    def bars(self) -> list[tuple[int, str]]:
        """Return each day that has jobs, with its share of the highest."""
        trend = self.problem.trend
        return [(day, f"{max(jobs / max(trend), 0.15):.2f}") for day, jobs in enumerate(trend) if jobs]

    @property
    def jobs_url(self) -> str:
        problem = self.problem
        if problem.kind == Kind.WAITING:
            return self._of_site("waiting", **({"cause": problem.cause} if problem.cause else {"mapped": ""}))
        which = {} if problem.kind == Kind.KILLED else {"cause": problem.cause or "unknown"}
        which |= {} if problem.cause else {"of_tool": problem.tool}
        return self._of_site("jobs", happened=problem.kind, after=self.since and self.since.isoformat(), **which)

    @property
    def fix(self) -> tuple[str, str]:
        """Return the words and the address of the next step."""
        problem = self.problem
        match problem.kind:
            case Kind.KILLED:
                return "Size it", self._of_site("tool", tool=problem.tool) + "#use"
            case Kind.LINT if problem.revision_id:
                return "See the fix", reverse("findings", args=[problem.revision_id]) + f"?code={problem.cause}"
            case Kind.RECORDER:
                return "Connection", self._of_site("connect")
            case Kind.BEHIND:
                return "See the commits", self._of_site("history")
            case Kind.DRIFT:
                return "Review it", "#drift"
        return ("See why", reverse("job", args=[problem.newest_job_id])) if problem.newest_job_id else ("", "")

    def _of_site(self, route: str, **query: object) -> str:
        return reverse(route, args=[self.problem.site.slug], query=query)


def _last_deployment(site: Site, search: ProblemSearch) -> tuple[datetime | None, datetime | None]:
    """Return its time twice: if we looked at the deployment before it, and if there are jobs from before it."""
    if not (deployment := site.deployment):
        return None, None
    has_jobs = site.imported_jobs.filter(time__lt=deployment.at).exists()
    was_watched = search.began_at < deployment.at and site.deployments.count() > 1
    return deployment.at if was_watched else None, deployment.at if has_jobs else None


def listed(site: Site, state: str | None) -> dict[str, Any]:
    search = problems.request_search(site, LOOK_AGAIN_AFTER if site.is_connected else timedelta())
    state = state if state in problems.State.values else problems.State.OPEN
    watched, with_jobs = _last_deployment(site, search)
    found = problems.present(site, state).prefetch_related("revision").order_by("-jobs", "-last_at")[:MOST_LISTED]
    rows = [ProblemRow(problem, search.since, with_jobs if problem.trend else watched) for problem in found]
    rows.sort(key=lambda row: (not (row.is_new or row.problem.has_returned), Kind.values.index(row.problem.kind)))
    # Many problems of one kind must not push all others out of sight.
    earlier: dict[str, Iterator[int]] = defaultdict(count)
    in_sight = sorted(rows, key=lambda row: next(earlier[row.problem.kind]) >= IN_SIGHT_OF_A_KIND)[:IN_SIGHT]
    states = Counter(site.problems.filter(is_present=True).values_list("state", flat=True))
    return {
        "search": search,
        "is_searching": bool(search.run and not search.run.has_ended),
        "state": state,
        "states": {name: states[name] for name in problems.State.values},
        "problems": [row for row in rows if row in in_sight],
        "more_problems": [row for row in rows if row not in in_sight],
    }


@button(Role.EDITOR)
def set_state(request: HttpRequest, pk: int) -> HttpResponse:
    problem = get_object_or_404(SiteProblem, pk=pk)
    if (state := typed(request, "state")) not in problems.State.values:
        raise bad_input("A problem is open, muted or resolved.")
    problems.set_state(problem, problems.State(state), by=username(request))
    return redirect(problem.site)
