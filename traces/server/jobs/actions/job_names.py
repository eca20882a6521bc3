"""The tools, users and destinations that a site's jobs have, for searching without reading the jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import Exists, OuterRef, Q

from traces.documents.job import RecordedJob, Tool, tool_family
from traces.server.jobs.actions.newest import Lookup, any_of, numbers
from traces.server.models import JobName, Site
from traces.table.tools import as_recorded

FIELDS = ("tool_id", "email", "destination")
ANONYMOUS = "anonymous"
# Up to so many names are written into the query, which the database then plans well.
MOST_LISTED = 500


def _words(recorded: RecordedJob) -> Iterator[tuple[str, str, str]]:
    job = recorded.job
    yield "tool_id", job.tool.id, job.tool.id
    if recorded.destination:
        yield "destination", recorded.destination, recorded.destination
    if user := job.user:
        yield from (("email", user.email, word) for word in (user.email, user.effective_username, *user.roles))
    elif "user" not in job.unknown:
        yield "email", "", ANONYMOUS


def note(site: Site, jobs: Iterable[RecordedJob]) -> None:
    words = sorted({found for recorded in jobs for found in _words(recorded)})
    rows = (JobName(site=site, field=field, name=name, word=word) for field, name, word in words)
    JobName.objects.bulk_create(rows, ignore_conflicts=True)


def prune(site: Site) -> None:
    """Drop unused names after jobs have been deleted. A job of an import that has not ended still counts."""
    for field in FIELDS:
        has_jobs = Exists(site.jobs.filter(**{field: OuterRef("name")}))
        site.job_names.filter(~has_jobs, field=field).delete()


def having(site: Site, word: str) -> tuple[Q, list[Lookup]]:
    """Return a filter for jobs, with its lookups if they are few. A role finds the jobs of all who have ever had it."""
    names = site.job_names.filter(word__icontains=word)
    listed = list(names.values_list("field", "name").distinct()[: MOST_LISTED + 1])
    if len(listed) <= MOST_LISTED:
        return any_of(listed), listed
    # No job has the id 0. Without an "or", PostgreSQL expects one name, and so fetches and sorts every match.
    by_field = ((f"{field}__in", names.filter(field=field).values("name")) for field in FIELDS)
    return Q(("pk", 0), *by_field, _connector=Q.OR), []


def of_tool(site: Site, family: str) -> list[Lookup]:
    """Return the lookups for every version of a tool."""
    ids = site.job_names.filter(Q(name=family) | Q(name__startswith=f"{family}/"), field="tool_id")
    return list(ids.values_list("field", "name"))


def as_they_ran(site: Site, tools: Iterable[Tool]) -> Iterator[Tool]:
    """Give each tool the type and requirements of its newest job, in this version or else in any."""
    ran = defaultdict(list)
    for lookup in site.job_names.filter(field="tool_id").values_list("field", "name"):
        ran[tool_family(lookup[1])].append(lookup)
    for tool in tools:
        versions = ran[tool_family(tool.id)]
        lookups = [("tool_id", tool.id)] if ("tool_id", tool.id) in versions else versions
        found = lookups and numbers(site.recorded_jobs.filter(any_of(lookups)), lookups, 1)
        yield as_recorded(tool, site.jobs.get(pk=found[0]).document.job.tool) if found else tool
