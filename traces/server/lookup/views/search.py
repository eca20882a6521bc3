"""The search in every page's header."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse

from traces.documents.job import tool_family, tool_name
from traces.explain.tool_names import search_word
from traces.server.configs.actions import contents, tools
from traces.server.explain.views.traces import TraceFilter, listed_traces
from traces.server.jobs.actions import job_names, newest
from traces.server.jobs.views import jobs
from traces.server.jobs.views.filters import JobFilter
from traces.server.models import Site, StoredJob
from traces.server.web.pages import show, site_at

MOST_NAMES = 20
MOST_ROWS = 8
SHORTEST_HASH = 7


def search(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    text = " ".join(request.GET.get("q", "")[:500].split()[:20])
    context = {"site": site, "revision": site.current, "text": text, "most": MOST_NAMES}
    if not text:
        return show(request, "lookup/search.html", **context)
    if shortcut := jobs.shortcut(site, text):
        return shortcut
    config = contents.config(site.current) if site.current else None
    people = config.of_kind("users", "roles") if config else []
    name = search_word(text)
    ids = [*(tools.ids_to_offer(site, config) if config else []), *tools.ids_with_jobs(site, name)]
    commits = site.commits.filter(sha__istartswith=text, is_upstream=False)
    found = {
        "tools": _fitting(map(tool_family, ids), name),
        "destinations": _fitting((entry.key for entry in config.destinations), text) if config else [],
        "users": _users(site, text),
        "user_entries": [entry for entry in people if text.lower() in entry.key.replace("\\", "").lower()],
        "commits": list(commits[:MOST_ROWS]) if len(text) >= SHORTEST_HASH else [],
        "jobs": _jobs(site, text),
        "traces": list(TraceFilter({"q": text}, listed_traces(site)).qs[:MOST_ROWS]),
    }
    context["unknown_job"] = jobs.unknown_job(site, text)
    caveats = list(job_names.caveats(site, text))
    return show(request, "lookup/search.html", has_found=any(found.values()), caveats=caveats, **found, **context)


def _fitting(names: Iterable[str], text: str) -> list[str]:
    """Put first what is called just that, and then what has it in its short name."""
    text = text.lower()
    fitting = {name for name in names if all(word in name.lower() for word in text.split())}
    short = {name: tool_name(name).lower() for name in fitting}
    return sorted(fitting, key=lambda name: (short[name] != text, text not in short[name], short[name], name))


def _jobs(site: Site, text: str) -> list[StoredJob]:
    filters = JobFilter({"q": text}, site.imported_jobs, site=site)
    found = filters.qs
    if filters.lookups:
        return newest.with_numbers(newest.numbers(found, filters.lookups, MOST_ROWS))
    return newest.with_numbers(newest.scattered_numbers(found, site.jobs.all(), MOST_ROWS))


def _users(site: Site, text: str) -> list[str]:
    with_jobs = site.job_names.filter(field="email", word__icontains=text).exclude(name="")
    traced = listed_traces(site).filter(email__icontains=text).order_by()
    emails = {*with_jobs.values_list("name", flat=True).distinct()[:MOST_NAMES]}
    return sorted(emails.union(traced.values_list("email", flat=True).distinct()[:MOST_NAMES]))
