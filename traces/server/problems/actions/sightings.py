"""Looks for a site's problems in its jobs, its config, its repository and its recorder."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Subquery
from django.utils import timezone

from traces.config import merged
from traces.config.matching import matching
from traces.documents.base import Location
from traces.documents.job import tool_family
from traces.explain import record_wording
from traces.server.configs.actions import contents, findings, site_tools
from traces.server.jobs.actions import happenings
from traces.server.jobs.actions.placements import Period
from traces.server.models import Recorder, Revision, Run, Site, SiteProblem, StoredRecord
from traces.server.recorder.actions import connection, recorded_configs, recorded_deployments, waiting
from traces.text.marks import code
from traces.text.wording import count, tool_in_words

Kind = SiteProblem.Kind
LONG_WAIT = timedelta(hours=1)
LONG_BEHIND = timedelta(days=1)
_OF_JOBS = {
    Kind.ERROR: ("crashes", "The config crashes"),
    Kind.UNPLACED: ("", "No destination takes the job"),
    Kind.KILLED: ("", "Jobs run out of memory"),
    Kind.REFUSED: ("refuses jobs", "The config refuses jobs"),
    # An import has only Galaxy's message, which may or may not be a rule's.
    Kind.UNCLEAR: ("", "Jobs fail before they get a destination"),
}


@dataclass
class Sighting:
    """What one look finds of a problem."""

    key: str
    columns: dict[str, Any]  # of its row
    last_at: datetime | None = None  # of its newest job. A problem without one simply stands
    ended_at: datetime | None = None  # when that job ended, if it was recorded


def _seen(kind: Kind, identity: object, title: str, tool_ids: Iterable[str] = (), **more: Any) -> Sighting:
    tools = set(map(tool_family, tool_ids))
    columns: dict[str, Any] = {"kind": kind, "title": title.replace("\0", ""), "revision": None, "at": {}}
    columns["tools"] = len(tools)
    columns["tool"] = tools.pop() if len(tools) == 1 else ""
    return Sighting(hashlib.sha256(f"{kind} {identity}".encode(errors="replace")).hexdigest(), columns | more)


def _counts(emails: Sequence[str]) -> dict[str, Any]:
    return {"jobs": len(emails), "users": len(set(emails) - {""})}


def of_site(site: Site, period: Period) -> Iterator[Sighting]:
    for kind in _OF_JOBS:
        yield from _of_jobs(site, kind, period)
    yield from _lint_errors(site)
    yield from _of_deployment(site)
    if site.is_connected:
        yield from (_seen(Kind.RECORDER, trouble, trouble) for trouble in connection.troubles(site))


def _of_jobs(site: Site, kind: Kind, period: Period) -> Iterator[Sighting]:
    """Jobs belong together if one rule or field stopped them, and otherwise if they have one tool."""
    last_record = StoredRecord.objects.filter(job=OuterRef("pk"), is_last=True)
    jobs = site.imported_jobs.filter(happenings.condition(kind, site), time__gte=period.start, time__lt=period.end)
    if Run.objects.filter(pk__in=Recorder.objects.filter(site=site).values("run"), state__in=Run.UNFINISHED).exists():
        jobs = jobs.exclude(Exists(last_record.filter(exact=None)))  # whose cause is about to be known
    rows = jobs.annotate(cause=Subquery(happenings.stopped_by_a_line().values("cause")[:1])).order_by("time")
    groups: dict[tuple[str, str], list[tuple[int, str, str, datetime]]] = defaultdict(list)
    for number, tool_id, email, time, cause in rows.values_list("pk", "tool_id", "email", "time", "cause").iterator():
        identity = (cause, "") if cause and kind != Kind.KILLED else ("", tool_family(tool_id))
        groups[identity].append((number, tool_id, email, time))
    verb, title = _OF_JOBS[kind]
    for (cause, tool), group in groups.items():
        numbers, tool_ids, emails, times = zip(*group, strict=True)
        days = Counter((time - period.start) // period.step for time in times)
        trend = [days[day] for day in range(period.steps)]
        found = _seen(kind, (cause, tool), title, tool_ids, cause=cause, trend=trend, **_counts(emails))
        record = StoredRecord.objects.filter(job=numbers[-1], is_last=True).first()
        is_named = cause and record and record.packed_check
        found.columns |= _of_cause(record, verb) if record and is_named else _of_entry(site.current, tool_ids[-1], kind)
        found.columns["newest_job_id"] = numbers[-1]
        found.last_at = times[-1]
        found.ended_at = record.end.ended_at if record and record.packed_end else None
        yield found


def _of_entry(revision: Revision | None, tool_id: str, kind: Kind) -> dict[str, Any]:
    """Point to the tool's last entry, or for killed jobs to the line that sets their memory, unless a rule may."""
    if not revision:
        return {}
    config = contents.whole_config(revision)
    entries = [entry for entry, _ in matching(config, "tools", tool_id)]
    by_rule = any("mem" in layer.fields for rule in merged.rule_layers(config, entries) for layer in rule)
    memory = merged.merge(config, entries, [], {}).fields.get("mem") if kind == Kind.KILLED and not by_rule else None
    places: Sequence[Location] = memory or [config.last(entry) for entry in reversed(entries)]
    return {"revision": revision, "at": places[0].location if places else {}}


def _of_cause(record: StoredRecord, verb: str) -> dict[str, Any]:
    cause = record.checked.cause
    title = {"title": f"{record_wording.cause(cause)} {verb}".replace("\0", "")} if verb and cause.kind else {}
    return {"revision": record.config.revision, "at": cause.location, **title}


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
    tool_ids, emails = zip(*((record.job.tool_id, record.job.email) for record in records), strict=True)
    columns = _counts(emails) | {"cause": cause, "newest_job_id": records[0].job_id}
    found = _seen(Kind.WAITING, (cause, destination), f"{opening} back for over an hour", tool_ids, **columns)
    found.columns |= _of_cause(records[0], "holds jobs back for over an hour") if cause else {}
    return found


def _lint_errors(site: Site) -> Iterator[Sighting]:
    if not (revision := site.current):
        return
    findings.by_todays_checks(revision, site_tools.ids(site))
    for finding in findings.findings_of(revision):
        if finding.severity == "error" and not finding.folded:
            place = {"revision": revision, "at": finding.location, "cause": finding.code}
            yield _seen(Kind.LINT, (finding.code, finding.subject), str(finding.message), finding.tools_hit, **place)


def _of_deployment(site: Site) -> Iterator[Sighting]:
    if (drift := recorded_deployments.drift(site)) and drift.marked:
        title = f"Production runs another config than {drift.expected}, which was marked as deployed"
        yield _seen(Kind.DRIFT, drift.marked.pk, title)
    elif drift:
        yield _seen(Kind.DRIFT, drift.running, "Production runs a config that matches no commit")
    commits = recorded_configs.commits_to_deploy(site)
    if commits is not None and commits.filter(time__lt=timezone.now() - LONG_BEHIND).exists():
        yield _seen(Kind.BEHIND, "", f"Production is {count(commits.count(), 'commit')} behind the repository")


def tools_in_words(problem: SiteProblem) -> str:
    if problem.tool:
        return tool_in_words(problem.tool)
    return count(problem.tools, "tool") if problem.tools else ""
