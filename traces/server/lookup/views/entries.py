"""The page of one entry. That of a destination also has its jobs, and the tools that cannot do without it."""

from collections import defaultdict
from typing import Any
from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from traces.config import inspecting
from traces.config.editing import offline
from traces.config.tool_index import sample_to_type, tool_spelt_out
from traces.documents import patterns
from traces.documents.config import Definition, Entry
from traces.documents.job import tool_family, tool_name
from traces.server.configs.actions import contents
from traces.server.configs.actions.findings import findings_of, owners
from traces.server.explain.actions import tables
from traces.server.jobs.views import chart
from traces.server.lookup.actions.entries import MOST_LISTED, Entries
from traces.server.models import Revision, StoredTable
from traces.server.models.stored import columns_as_reader_may_see
from traces.server.web.pages import loaded_revision, show
from traces.table.askers import EVERY_ORDINARY_JOB


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    config = contents.config(revision)
    if not (entry := config.by_key.get((request.GET.get("kind", ""), request.GET.get("key", "")))):
        raise Http404
    sample = None if entry.abstract else patterns.sample_name(entry.key)
    if sample and entry.kind == "tools" and tool_spelt_out(entry.key) and not config.is_default(entry):
        query = {"tool": sample_to_type(sample), "revision": pk}
        return redirect(reverse("tool", args=[revision.site.slug], query=query))
    context = described(Entries(revision, [entry], [entry])) | {"site": revision.site, "revision": revision}
    if entry in config.destinations:
        context |= _of_destination(request, revision, entry)
        return show(request, "lookup/destination.html", entry=entry, **context)
    context["sample"] = {entry.kind: sample and sample_to_type(sample)}
    return show(request, "lookup/entry.html", entry=entry, **context)


def described(entries: Entries) -> dict[str, Any]:
    """Return the merged entry, with the findings on its own lines and the address at which to edit those."""
    revision = entries.revision
    keys = {entry.key for entry in entries.own}
    own = [layer for layer in entries.definitions if layer.key in keys]
    lines = {(layer.file, line) for layer in own for line in _lines_of(layer)}
    foreign = owners(revision)
    editable = [layer for layer in own if layer.file and not (layer.rule or foreign.get(layer.file))]
    # Of several places, that with the most to say is taken.
    best = max(reversed(editable), key=lambda layer: ("cores" in layer.fields, len(layer.fields)), default=None)
    query = {"file": best.file, "line": best.line, "as_loaded": 1} if best else {}
    return {
        "merged": entries.merged(),
        "heirs": [heir for entry in entries.own for heir in inspecting.heirs(entries.config, entry)],
        "own_findings": [finding for finding in findings_of(revision) if (finding.file, finding.line) in lines],
        "edit_url": reverse("edit", args=[revision.pk], query=query) if query else "",
    }


def _lines_of(layer: Definition) -> list[int | None]:
    return [layer.line, *(field.line for field in layer.fields.values()), *(field.line for field in layer.unknown)]


def _of_destination(request: HttpRequest, revision: Revision, entry: Entry) -> dict[str, Any]:
    site = revision.site
    config = contents.config(revision)
    jobs = site.imported_jobs.filter(destination=entry.key).order_by("-time")[:MOST_LISTED]
    context = {"is_offline": entry.key in offline(config), "limits": inspecting.limits(config, entry), "jobs": jobs}
    context |= chart.context(site, request.GET.get("span"), only=entry.key) if jobs else {}
    if revision.decider.has_adapter and not context["is_offline"]:
        stored = tables.request_table(revision, [], options=tables.OF_ORDINARY_JOBS)
        context |= {"stored": stored} | (_depending(stored, entry.key) if stored.run.is_done else {})
    return context


def _depending(stored: StoredTable, destination: str) -> dict[str, Any]:
    """Group the tools by which of their jobs only this destination can take."""
    revision = stored.revision
    found = stored.of_tools.filter(sole_takers__has_key=destination)
    tool_page = f"{reverse('tool', args=[revision.site.slug])}?revision={revision.pk}&tool="
    table_page = f"{stored.get_absolute_url()}?position="
    groups: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for name, tool_id, position, takers in found.values_list("name", "tool_id", "position", "sole_takers"):
        is_real = name == tool_name(tool_id)  # and not made up for a pattern, or for a kind of tool
        has_page = is_real and "version" not in takers[destination]  # a tool's page may show only its newest one
        address = tool_page + quote(tool_family(tool_id)) if has_page else table_page + str(position)
        groups[takers[destination]].setdefault(tool_family(tool_id), (name, address))
    ordered = sorted(groups.items(), key=lambda group: (group[0] != EVERY_ORDINARY_JOB, -len(group[1])))
    listed = [(when, sorted(tools.values())) for when, tools in ordered]
    return {
        "depending": columns_as_reader_may_see(listed, revision.site_id),
        "depending_count": sum(map(len, groups.values())),
        "incomplete": stored.of_tools.filter(complete=False).count(),
    }
