"""Looks for a site's problems in its jobs, its config, its repository and its recorder."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Subquery
from django.utils import timezone

from traces.config.matching import matching
from traces.documents.base import Location
from traces.documents.job import tool_family, tool_name
from traces.explain import record_wording
from traces.server.configs.actions import contents, findings, site_tools
from traces.server.jobs.actions import happenings
from traces.server.jobs.actions.placements import Period
from traces.server.models import Recorder, Revision, Run, Site, SiteProblem, StoredRecord
from traces.server.recorder.actions import connection, recorded_configs, recorded_deployments, waiting
from traces.text.marks import code
from traces.text.wording import count

Kind = SiteProblem.Kind
LONG_WAIT = timedelta(hours=1)
LONG_BEHIND = timedelta(days=1)
_OF_JOBS = {
    Kind.ERROR: ("crashes", "The config crashes"),
    Kind.UNPLACED: ("", "No destination takes the job"),
    Kind.KILLED: ("", "Jobs run out of memory"),
    Kind.REFUSED: ("refuses jobs", "The config refuses jobs"),
}


@dataclass
class Sighting:
    kind: Kind
    identity: object
    title: str
    revision: Revision | None = None
    at: Location = field(default_factory=Location)
    cause: str = ""
    tools: set[str] = field(default_factory=set)
    jobs: int = 0
    users: int = 0
    trend: list[int] = field(default_factory=list)
    newest_job: int | None = None
    last_at: datetime | None = None  # of its newest job. A problem without one simply stands
    ended_at: datetime | None = None  # when that job ended, if it was recorded

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.kind} {self.identity}".encode(errors="replace")).hexdigest()

    @property
    def tool(self) -> str:
        return next(iter(self.tools)) if len(self.tools) == 1 else ""


def of_site(site: Site, period: Period) -> Iterator[Sighting]:
    for kind in _OF_JOBS:
        yield from _of_jobs(site, kind, period)
    yield from _lint_errors(site)
    yield from _of_deployment(site)
    if site.is_connected:
        yield from (Sighting(Kind.RECORDER, trouble, trouble) for trouble in connection.troubles(site))


def _of_jobs(site: Site, kind: Kind, period: Period) -> Iterator[Sighting]:
    """Jobs belong together if one rule or field stopped them, and otherwise if they have one tool."""
    last_record = StoredRecord.objects.filter(job=OuterRef("pk"), is_last=True)
    jobs = site.imported_jobs.filter(happenings.condition(kind, site), time__gte=period.start, time__lt=period.end)
    if Run.objects.filter(pk__in=Recorder.objects.filter(site=site).values("run"), state__in=Run.UNFINISHED).exists():
        jobs = jobs.exclude(Exists(last_record.filter(exact=None)))  # whose cause is about to be known
    rows = jobs.annotate(cause=Subquery(last_record.values("cause")[:1])).order_by("time")
    groups: dict[tuple[str, str], list[tuple[int, str, str, datetime]]] = defaultdict(list)
    for number, tool_id, email, time, cause in rows.values_list("pk", "tool_id", "email", "time", "cause").iterator():
        has_line = kind != Kind.KILLED and cause and not cause.startswith("tool ")
        groups[(cause, "") if has_line else ("", tool_family(tool_id))].append((number, tool_id, email, time))
    verb, usual_title = _OF_JOBS[kind]
    for (cause, tool), group in groups.items():
        numbers, tool_ids, emails, times = zip(*group, strict=True)
        days = Counter((time - period.start) // period.step for time in times)
        found = Sighting(kind, (cause, tool), usual_title, cause=cause, jobs=len(group))
        found.users = len(set(emails) - {""})
        found.tools = set(map(tool_family, tool_ids))
        found.trend = [days[day] for day in range(period.steps)]
        found.newest_job = numbers[-1]
        found.last_at = times[-1]
        record = StoredRecord.objects.filter(job=numbers[-1], is_last=True).first()
        found.ended_at = record.end.ended_at if record and record.packed_end else None
        if cause and record and record.packed_check:
            _name_the_cause(found, record, verb)
        elif site.current:
            found.revision = site.current
            found.at = _place_of_entry(site.current, tool_ids[-1])
        yield found


def _place_of_entry(revision: Revision, tool_id: str) -> Location:
    config = contents.whole_config(revision)
    entries = matching(config, "tools", tool_id)
    return config.last(entries[-1][0]).location if entries else Location()


def _name_the_cause(found: Sighting, record: StoredRecord, verb: str) -> None:
    cause = record.checked.cause
    found.revision = record.config.revision
    found.at = cause.location
    if verb and cause.kind:
        found.title = f"{record_wording.cause(cause)} {verb}"


def long_waits(site: Site) -> list[Sighting] | None:
    """Return None while it is not known whether jobs still wait, or why. A reload gives each a new record."""
    now = waiting.at(site)
    if not now.as_of:
        return []
    groups: dict[tuple[str, str], list[StoredRecord]] = defaultdict(list)
    for record in now.records.filter(since__lt=now.as_of - LONG_WAIT).select_related("job").order_by("since"):
        if now.is_stale or record.exact is None:
            return None
        groups[record.cause, record.destination].append(record)
    return [_long_wait(*key, records) for key, records in groups.items()]


def _long_wait(cause: str, destination: str, records: list[StoredRecord]) -> Sighting:
    opening = f"Galaxy's limits hold jobs for {code(destination)}" if destination else "TPV holds jobs"
    found = Sighting(Kind.WAITING, (cause, destination), f"{opening} back for over an hour", cause=cause)
    found.jobs = len(records)
    found.users = len({record.job.email for record in records} - {""})
    found.tools = {tool_family(record.job.tool_id) for record in records}
    found.newest_job = records[0].job_id
    if cause:
        _name_the_cause(found, records[0], "holds jobs back for over an hour")
    return found


def _lint_errors(site: Site) -> Iterator[Sighting]:
    if not (revision := site.current):
        return
    findings.by_todays_checks(revision, site_tools.ids(site))
    for finding in findings.findings_of(revision):
        if finding.severity == "error" and not finding.folded:
            found = Sighting(Kind.LINT, (finding.code, finding.subject), str(finding.message), revision)
            found.at = finding.location
            found.tools = set(map(tool_family, finding.tools_hit))
            yield found


def _of_deployment(site: Site) -> Iterator[Sighting]:
    if drift := recorded_deployments.drift(site):
        title = f"Production runs another config than {drift.marked.revision}, which was marked as deployed"
        yield Sighting(Kind.DRIFT, drift.marked.pk, title)
    commits = recorded_configs.commits_to_deploy(site)
    if commits is not None and commits.filter(time__lt=timezone.now() - LONG_BEHIND).exists():
        yield Sighting(Kind.BEHIND, "", f"Production is {count(commits.count(), 'commit')} behind the repository")


def tools_in_words(problem: SiteProblem) -> str:
    if problem.tool:
        return tool_name(problem.tool)
    return count(problem.tools, "tool") if problem.tools else ""
