"""All about one tool: where its jobs go, what they use, which failed, and the lines that decide it."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import urlencode

from traces.config import matching
from traces.config.tool_index import tool_spelt_out
from traces.documents.base import InputError
from traces.documents.config import Config, Entry
from traces.documents.job import Tool, tool_family
from traces.explain import tool_names
from traces.lint.near_misses import NearMisses
from traces.server.configs.actions import audience, blame, contents, tools
from traces.server.configs.views import browser
from traces.server.explain.actions.tables import request_table
from traces.server.jobs.actions import happenings
from traces.server.lookup.views import tables
from traces.server.models import Commit, Revision, Site, StoredJob, StoredTable, StoredTrace
from traces.server.sizing.actions.sizing import example_of
from traces.server.sizing.views import sizing
from traces.server.web.pages import attempt, id_in, loaded_revision, page_of, show, site_at, waiting

MOST_LISTED = 8
# A killed job has also failed, and the later word is the one that is shown.
FAILURES = ("failed", "killed", "refused", "unplaced", "error")


def tool(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if number := id_in(request.GET, "table"):  # the page asks whether its table has come
        stored = get_object_or_404(StoredTable, revision__site=site, pk=number)
        return show(request, "lookup/_table.html", revision=stored.revision, **tables.shown(request, stored, 0))
    if not (text := request.GET.get("tool", "").strip()[:500]):
        return redirect("search", slug)
    revision, review = site.current, sizing.review_in(request, site)
    if number := review.after_id if review else id_in(request.GET, "revision"):
        revision = get_object_or_404(site.revisions.exclude(number=None), pk=number)
    if not revision:
        return _page(request, site, None, text)
    try:
        meant, context = _meant(revision, text, as_typed=bool(request.GET.get("as_typed")))
    except InputError as error:
        choices = error.choices if isinstance(error, tool_names.AmbiguousTool) else []
        return show(request, "lookup/which.html", site=site, text=text, choices=choices, problems=error.problems)
    if revision.decider.has_adapter:
        context |= tables.shown(request, request_table(revision, [meant]), 0)
    return _page(request, site, revision, meant.id, text=text, **context)


def of_trace(request: HttpRequest, pk: int) -> HttpResponse:
    """Lead to the page of the very tool that a trace had, with the rules skipped that it skipped."""
    trace = get_object_or_404(StoredTrace, pk=pk)
    revision = loaded_revision(trace.revision_id or 0)
    with audience.lifted():
        traced = trace.job.tool
    return attempt(request, lambda: request_table(revision, [traced], trace.skip_rules), trace)


def of_table(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the page of a table's tool, or list its tools."""
    stored = get_object_or_404(StoredTable.objects.select_related("revision__site", "run"), pk=pk)
    revision, site = stored.revision, stored.revision.site
    if page := waiting(request, stored.run, "TPV is trying every path", site=site, nav="config"):
        return page
    position = 0 if len(stored.tools) == 1 else id_in(request.GET, "position")
    if position is None:
        rows = stored.of_tools.defer("packed").filter(tool_id__icontains=request.GET.get("tool", ""))
        return show(request, "lookup/tables.html", site=site, revision=revision, page=page_of(request, rows))
    context = tables.shown(request, stored, position)
    return _page(request, site, revision, context["table"].id, **context)


def _meant(revision: Revision, text: str, as_typed: bool) -> tuple[Tool, dict[str, Any]]:
    """Return the tool, and how the text was read. A version that ran is better than a made-up one."""
    config = contents.config(revision)
    typed = tools.resolve(revision.site, config, text, as_typed=as_typed)
    if typed.tool.version_made_up and (job := example_of(revision.site, tool_family(typed.tool.id))):
        return job.document.job.tool, {"newest_job": job}
    return typed.tool, {
        "remarks": tool_names.how_read(typed),
        "was_renamed": typed.was_renamed,
        "findings": [finding for finding in NearMisses(config).of(typed.tool) if finding.code == "version-made-up"],
    }


def _page(request: HttpRequest, site: Site, revision: Revision | None, tool_id: str, **context: Any) -> HttpResponse:
    family = tool_family(tool_id)
    context |= {"site": site, "nav": "config", "revision": revision, "tool_id": tool_id, "family": family}
    context |= {"use": sizing.section(request, site, family), "failures": _failures(site, family)}
    context |= _entries(revision, tool_id) if revision else {}
    return show(request, "lookup/tool.html", **context)


def _failures(site: Site, family: str) -> list[tuple[StoredJob, str, str]]:
    """Ask for each kind by itself, since each has an index of its own."""
    ids = site.job_names.filter(Q(name=family) | Q(name__startswith=f"{family}/"), field="tool_id")
    jobs = site.imported_jobs.filter(tool_id__in=list(ids.values_list("name", flat=True))).order_by("-time")
    found = {job: kind for kind in FAILURES for job in jobs.filter(happenings.condition(kind, site))[:MOST_LISTED]}
    newest = sorted(found, key=lambda job: (job.time, job.pk), reverse=True)[:MOST_LISTED]
    return [(job, found[job], happenings.HAPPENINGS[found[job]]) for job in newest]


def _entries(revision: Revision, tool_id: str) -> dict[str, Any]:
    config = contents.config(revision)
    entries = [entry for entry, _ in matching.matching(config, "tools", tool_id)]
    described = [
        _described(revision, config, entry, tool_id) | {"number": number} for number, entry in enumerate(entries, 1)
    ]
    described.sort(key=lambda shown: (shown["is_for_it_alone"], shown["number"]), reverse=True)
    own = [shown["edit_url"] for shown in described if shown["edit_url"] and shown["is_for_it_alone"]]
    return {
        "entries": described,
        "default": config.default_of("tools"),
        "edit_url": own[0] if own else None,
        "add_url": f"{reverse('edit', args=[revision.pk])}?{urlencode({'add_tool': tool_id})}",
        "commits": _commits(revision, config, entries),
        "misses": _near_misses(config, tool_id),
    }


def _described(revision: Revision, config: Config, entry: Entry, tool_id: str) -> dict[str, Any]:
    """Leave out the default entry's rules, which every key would repeat."""
    shown = browser.described(revision, config, entry)
    rules = [rule for rule in shown["rules"] if rule["last"].key != config.default or config.is_default(entry)]
    return shown | {"rules": rules, "is_for_it_alone": tool_spelt_out(entry.key) == tool_family(tool_id)}


def _commits(revision: Revision, config: Config, entries: list[Entry]) -> list[Commit]:
    """Return those that last changed a value of the entries, apart from what every tool inherits."""
    blamed = blame.of(revision)
    layers = (layer for entry in entries for holder in config.with_rules(entry) for layer in config.layers(holder))
    own = (layer for layer in layers if layer.key != config.default)
    lines = {(layer.file or "", field.line) for layer in own for field in layer.fields.values()}
    commits = {last.commit for line in lines for _, last in blamed.get(line, []) if not last.is_oldest_known}
    return sorted(commits, key=lambda commit: commit.number, reverse=True)[:MOST_LISTED]


def _near_misses(config: Config, name: str) -> list[dict[str, Any]]:
    misses = NearMisses(config).keys_like(name)
    return [{"entry": entry, "why": why, "at": config.last(entry).location} for entry, why in misses]
