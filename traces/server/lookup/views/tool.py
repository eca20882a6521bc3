"""All about one tool: where its jobs go, what they use, which failed, and the lines that decide it."""

import threading
from typing import Any

from cachetools import LRUCache, cached
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.config.tool_index import id_to_type, is_from_shed
from traces.documents.base import InputError
from traces.documents.config import Config
from traces.documents.job import Tool, tool_family
from traces.explain import tool_names
from traces.lint.near_misses import NearMisses
from traces.server.configs.actions import audience, contents, tools
from traces.server.explain.actions.tables import WITH_CONTAINERS, request_table
from traces.server.jobs.actions.job_names import typed_tool
from traces.server.lookup.actions.entries import Entries, failures
from traces.server.lookup.views import tables
from traces.server.lookup.views.entries import described
from traces.server.models import Revision, Site, StoredTable, StoredTrace
from traces.server.sizing.actions.sizing import example_of
from traces.server.sizing.views import sizing
from traces.server.web.pages import id_in, loaded_revision, page_of, show, site_at, waiting

# Each holds on to its config, whose id therefore stays its own.
_near_misses = cached(LRUCache(4), key=id, lock=threading.Lock())(NearMisses)


def tool(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not (text := request.GET.get("tool", "").strip()[:500]):
        return redirect("search", slug)
    revision, review = site.current, sizing.review_in(request, site)
    if number := review.after_id if review else id_in(request.GET, "revision"):
        revision = get_object_or_404(site.loaded_revisions, pk=number)
    if not revision:
        return _page(request, site, None, text)
    try:
        meant, context = _meant(request, revision, text)
    except InputError as error:
        choices = error.choices if isinstance(error, tool_names.AmbiguousTool) else []
        return show(request, "lookup/which.html", site=site, text=text, choices=choices, problems=error.problems)
    if revision.decider.has_adapter:
        context |= tables.shown(request, request_table(revision, [meant], options=WITH_CONTAINERS))
    return _page(request, site, revision, meant.id, text=text, **context)


def of_trace(request: HttpRequest, pk: int) -> HttpResponse:
    """Lead to the page of the very tool that a trace had, with the rules skipped that it skipped."""
    trace = get_object_or_404(StoredTrace, pk=pk)
    revision = loaded_revision(trace.revision_id or 0)
    with audience.lifted():
        traced = trace.job.tool
    if not revision.decider.has_adapter:
        return redirect(reverse("tool", args=[trace.site.slug], query={"tool": traced.id, "revision": revision.pk}))
    return redirect(request_table(revision, [traced], trace.skip_rules, WITH_CONTAINERS))


def of_table(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the page of a table's tool, or list its tools."""
    stored = get_object_or_404(StoredTable.objects.select_related("revision__site", "run"), pk=pk)
    revision, site = stored.revision, stored.revision.site
    if page := waiting(request, stored.run, "TPV is trying every path", site=site):
        return page
    position = 0 if len(stored.tools) == 1 else id_in(request.GET, "position")
    if position is None:
        rows = stored.of_tools.defer("packed").filter(tool_id__icontains=request.GET.get("tool", ""))
        return show(request, "lookup/tables.html", site=site, revision=revision, page=page_of(request, rows))
    context = tables.shown(request, stored, position)
    if stored.tools:
        context |= _version(contents.config(revision), Tool.model_validate(stored.tools[position]))
    return _page(request, site, revision, context["table"].id, **context)


def _meant(request: HttpRequest, revision: Revision, text: str) -> tuple[Tool, dict[str, Any]]:
    """Return the tool, and how the text was read. Without a version, the one that ran last is meant."""
    config = contents.config(revision)
    typed = typed_tool(revision.site, config, text, as_typed=bool(request.GET.get("as_typed")))
    job = example_of(revision.site, tool_family(typed.tool.id)) if typed.tool.version_made_up else None
    if job and not request.GET.get("any_version"):
        return job.document.job.tool, {"newest_job": job}
    remarks = tool_names.how_read(typed)
    return typed.tool, {
        **_version(config, typed.tool),
        "remarks": remarks[1:] if typed.was_renamed else remarks,  # the heading says which tool it was taken for
        "was_renamed": typed.was_renamed,
        "is_unknown": not is_from_shed(typed.tool.id) and tools.resolve_all(revision.site, config, [typed.tool.id])[1],
    }


def _version(config: Config, tool: Tool) -> dict[str, Any]:
    findings = [finding for finding in _near_misses(config).of(tool) if finding.code == "version-made-up"]
    return {"is_any_version": tool.version_made_up, "id_to_type": id_to_type(tool), "findings": findings}


def _page(request: HttpRequest, site: Site, revision: Revision | None, tool_id: str, **context: Any) -> HttpResponse:
    family = tool_family(tool_id)
    context |= {"site": site, "revision": revision, "tool_id": tool_id, "family": family}
    context.setdefault("id_to_type", tool_id)
    context |= {"use": sizing.section(request, site, family), "failures": failures(site, family)}
    if revision:
        entries = Entries.of_tool(revision, tool_id)
        misses = _near_misses(entries.config).keys_like(tool_id)
        context |= described(entries) | {"commits": entries.commits()}
        context["misses"] = [(entry, why, entries.config.last(entry)) for entry, why in misses]
    return show(request, "lookup/tool.html", **context)
