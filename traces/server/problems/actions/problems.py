"""Keeps a site's problems up to date, and lets an admin mute or resolve them."""

import hashlib
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from traces.server import audit, sites
from traces.server.jobs.actions import happenings, job_names, newest, placements
from traces.server.models import ProblemSearch, Run, Site, SiteProblem
from traces.server.problems.actions import sightings
from traces.server.problems.actions.sightings import Sighting
from traces.server.recorder.actions.recorded_deployments import head_read_since
from traces.server.runs import runs

State = SiteProblem.State
SPAN = "14 days"
# A connected site's jobs change all the time. Without a change, only time makes a problem, as of a silent recorder.
AFTER_A_CHANGE = timedelta(minutes=1)
WITHOUT_A_CHANGE = timedelta(minutes=10)
NEWS_FOR = timedelta(days=1)  # an import of older jobs sends no alert


def _basis(site: Site) -> str:
    """Return a digest of what the problems rest on. Every visit to Home asks for it, so it works nothing out."""
    config = (site.current.pk, site.current.findings_id) if site.current else None
    unchecked = site.records.filter(exact=None).order_by("id").values_list("id").first()
    deployment = None
    if site.deployment:
        deployment = (site.deployment.pk, site.is_connected and head_read_since(site.deployment))
    return hashlib.sha256(repr((site.jobs_edition, unchecked, deployment, config)).encode()).hexdigest()


def request_search(site: Site, pause: timedelta = timedelta()) -> ProblemSearch:
    """Ask for a new look if one is due. `pause` is the least time since the last."""
    search, _ = ProblemSearch.objects.select_related("run").get_or_create(site=site)
    basis = _basis(site)
    age = timezone.now() - search.asked_at if search.asked_at else timedelta.max
    is_due = age > WITHOUT_A_CHANGE or (basis != search.basis and age >= pause)
    if is_due and not (search.run and not search.run.has_ended):
        search.run = runs.enqueue("problems", about=site)
        search.basis = basis
        search.asked_at = timezone.now()
        search.save(update_fields=["run", "basis", "asked_at"])
    return search


def schedule() -> None:
    for site in Site.objects.filter(made_up=False):
        request_search(site, AFTER_A_CHANGE)


def search(run: Run) -> runs.Step:
    site = runs.subject(run, Site)
    placements.count_past_days(site)  # for the chart beside the problems
    period = placements.period(site, SPAN)
    waits = sightings.long_waits(site)
    found = {sighting.key: sighting for sighting in (*sightings.of_site(site, period), *(waits or ()))}
    known = set(site.problems.values_list("key", flat=True))
    first_times = {key: _first_time(site, sighting) for key, sighting in found.items() if key not in known}

    def store() -> None:
        sites.locked(site)
        now = timezone.now()
        rows = {problem.key: problem for problem in site.problems.filter(key__in=found)}
        for key, sighting in found.items():
            first_at = first_times.get(key) or now
            _note(rows.get(key) or SiteProblem(site=site, key=key, first_at=first_at), sighting, now)
        gone = site.problems.filter(is_present=True).exclude(key__in=found)
        if waits is None:
            gone = gone.exclude(kind=SiteProblem.Kind.WAITING)
        gone.filter(state=State.OPEN).update(state=State.RESOLVED, state_at=now)
        gone.update(is_present=False)
        ProblemSearch.objects.filter(site=site).update(done_at=now, since=period.start)

    return runs.Step(store)


def _first_time(site: Site, sighting: Sighting) -> datetime | None:
    """Its first job may be older than the days that are counted."""
    if not sighting.last_at:
        return None
    kind, cause, tool = (sighting.columns[name] for name in ("kind", "cause", "tool"))
    jobs = site.imported_jobs.filter(happenings.condition(kind, site))
    if not cause:
        jobs = jobs.filter(newest.any_of(job_names.of_tool(site, tool)))
    if kind != SiteProblem.Kind.KILLED:
        jobs = jobs.filter(happenings.of_cause(cause))
    # Asked for the earliest, the database would read all jobs in order until it came to one of these.
    return min(jobs.values_list("time", flat=True).iterator(), default=None)


def _note(problem: SiteProblem, sighting: Sighting, now: datetime) -> None:
    is_new = problem.pk is None
    if sighting.last_at or is_new or not problem.is_present:
        problem.last_at = sighting.last_at or now
    is_back = problem.state == State.RESOLVED and problem.last_at > problem.state_at
    if is_back:
        problem.state = State.OPEN
        problem.has_returned = True
    if (is_new or is_back) and now - (sighting.ended_at or problem.last_at) < NEWS_FOR:
        problem.news_at = now
    for name, value in sighting.columns.items():
        setattr(problem, name, value)
    if not problem.site.jobs.filter(pk=problem.newest_job_id or 0).exists():  # it was deleted since the search
        problem.newest_job = None
    problem.is_present = True
    problem.save()


def present(site: Site, state: str = State.OPEN) -> QuerySet[SiteProblem]:
    return site.problems.filter(is_present=True, state=state)


@transaction.atomic
def set_state(problem: SiteProblem, state: State, *, by: str) -> None:
    """A muted problem stays muted. A resolved one opens again at its next job, or when it has gone and come back."""
    SiteProblem.objects.filter(pk=problem.pk).update(state=state, state_at=timezone.now(), has_returned=False)
    audit.record(by, "reopened" if state == State.OPEN else state, problem, problem.site)
