"""The tools, users and destinations that a site's jobs have, for searching without reading the jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q

from traces.documents.config import Config
from traces.documents.job import RecordedJob, Tool, tool_family
from traces.explain.typed import TypedTool
from traces.server.configs.actions import audience
from traces.server.configs.actions.tools import resolve
from traces.server.jobs.actions.newest import MOST_LOOKUPS, Lookup, any_of, numbers
from traces.server.models import JobName, Site
from traces.table.tools import as_recorded
from traces.text.marks import code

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


def caveats(site: Site, text: str) -> Iterator[str]:
    """Say where a search lists more than was asked for, since jobs are looked up by their user's address."""
    for word in text.split():
        users = site.job_names.filter(field="email", word__icontains=word).exclude(name__icontains=word)
        if users.exclude(name="").exists():
            yield f"{code(word)} finds all jobs of those who have ever had such a role or name, even jobs without it."
        if users.filter(name="").exists():
            yield f"{code(word)} finds all jobs without a user: anonymous ones, and any whose user is not known."


def of_tool(site: Site, family: str) -> list[Lookup]:
    """Return the lookups for every version of a tool."""
    ids = site.job_names.filter(Q(name=family) | Q(name__startswith=f"{family}/"), field="tool_id")
    return list(ids.values_list("field", "name"))


def as_they_ran(site: Site, tools: Sequence[Tool]) -> list[Tool]:
    """Give each tool the type and requirements of its newest job, in this version or else in any."""
    ids = site.job_names.filter(field="tool_id")
    if len(tools) <= MOST_LOOKUPS:  # for more, reading all ids is quicker
        ids = ids.filter(Q(*(("name__startswith", tool_family(tool.id)) for tool in tools), _connector=Q.OR))
    ran = defaultdict(list)
    for lookup in ids.values_list("field", "name"):
        ran[tool_family(lookup[1])].append(lookup)
    return [as_recorded(tool, _of_newest_job(site, tool, ran[tool_family(tool.id)])) for tool in tools]


def _of_newest_job(site: Site, tool: Tool, versions: list[Lookup]) -> Tool | None:
    lookups = [("tool_id", tool.id)] if ("tool_id", tool.id) in versions else versions
    found = lookups and numbers(site.recorded_jobs.filter(any_of(lookups)), lookups, 1)
    with audience.lifted():  # the tool goes to a worker, and its UUID would pass for a secret
        return site.jobs.get(pk=found[0]).document.job.tool if found else None


def typed_tool(site: Site, config: Config, text: str, **given: Any) -> TypedTool:
    """Read what an admin typed. What they did not say of the tool comes from its newest job, as in its table."""
    typed = resolve(site, config, text, **given)
    (ran,) = as_they_ran(site, [typed.tool])
    if ran.type != typed.tool.type:
        if not typed.type_from_id:  # the admin asks about another kind of tool than the one that ran
            return typed
        typed.type_from_id = False
    if ran.requires_galaxy_python_environment != typed.tool.requires_galaxy_python_environment:
        if not typed.python_from_id:
            ran.requires_galaxy_python_environment = typed.tool.requires_galaxy_python_environment
        typed.python_from_id = False
    return typed.but(tool=ran, has_recorded_requirements=bool(ran.resources))
