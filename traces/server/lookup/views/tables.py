"""Routing tables as pages show them: the rows for whoever asks, each of which opens a trace."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.server.configs.actions import audience, contents
from traces.server.explain.actions import traces
from traces.server.models import Revision, StoredTable, StoredToolTable
from traces.server.web.pages import id_in, username
from traces.table import askers


def shown(request: HttpRequest, stored: StoredTable, position: int = 0) -> dict[str, Any]:
    context: dict[str, Any] = {"stored": stored, "position": position}
    if not stored.run.is_done:
        return context
    table = get_object_or_404(stored.of_tools, position=position).document
    rows = askers.by_asker(table.rows)
    asker = request.GET["who"] if request.GET.get("who") in rows else next(iter(rows))
    context["with_a_page"] = destinations_with_a_page(stored.revision)
    return context | {"table": table, "askers": list(rows), "asker": asker, "rows": rows[asker]}


def destinations_with_a_page(revision: Revision) -> set[str]:
    """The job_conf can also send a tool to environments, which have none."""
    return {entry.key for entry in contents.config(revision).destinations}


def example(request: HttpRequest, pk: int) -> HttpResponse:
    of_tool = get_object_or_404(StoredToolTable, table=pk, position=id_in(request.GET, "position") or 0)
    with audience.lifted():
        rows = of_tool.document.rows
    number = id_in(request.GET, "row")
    if number is None or number >= len(rows):
        raise Http404
    stored = of_tool.table
    return redirect(traces.trace_for(stored.revision, rows[number].example, stored.skip_rules, by=username(request)))
