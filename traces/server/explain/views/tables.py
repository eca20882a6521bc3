"""Every answer that a tool can get, and when."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import urlencode

from traces.documents.base import InputError
from traces.server.configs.actions import audience, contents, tools
from traces.server.explain.actions import tables, traces
from traces.server.models import StoredTable, StoredToolTable
from traces.server.web.pages import attempt, id_in, loaded_revision, page_of, show, username, waiting
from traces.table import report
from traces.table.documents import ToolTable

_SECTIONS = {"ordinary": "", "special": "", "rare": "Rare cases", "named": "Named accounts"}


def find(request: HttpRequest, pk: int) -> HttpResponse:
    """Lead to the table of a trace's tool, or of a typed one."""
    revision = loaded_revision(pk)
    if trace := revision.traces.filter(pk=id_in(request.GET, "trace") or 0).first():
        with audience.lifted():
            tool = trace.job.tool
        return attempt(request, lambda: tables.request_table(revision, [tool], trace.skip_rules), trace)
    text = request.GET.get("tool", "").replace("\0", "").strip()[:500]
    lookup = f"{reverse('lookup', args=[pk])}?{urlencode({'id': text})}"
    try:
        typed = tools.resolve(
            revision.site, contents.config(revision), text, as_typed=bool(request.GET.get("as_typed"))
        )
    except InputError:
        return redirect(lookup)  # which says what is wrong, or asks which tool was meant
    return attempt(request, lambda: tables.request_table(revision, [typed.tool]), lookup)


def _sections(document: ToolTable) -> dict[str, list[dict[str, Any]]]:
    sections: dict[str, list[dict[str, Any]]] = {}
    for number, (row, lines) in enumerate(zip(document.rows, report.answers(document.rows), strict=True)):
        shown = {"number": number, "row": row, "lines": lines}
        sections.setdefault(_SECTIONS[row.kind], []).append(shown)
    return sections


def table(request: HttpRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(StoredTable.objects.select_related("revision__site", "run"), pk=pk)
    context: dict[str, Any] = {"site": stored.revision.site, "nav": "config"}
    if page := waiting(request, stored.run, "TPV is trying every path", **context):
        return page
    context |= {"stored": stored, "revision": stored.revision}
    position = 0 if len(stored.tools) == 1 else id_in(request.GET, "position")
    if position is None:
        rows = stored.of_tools.defer("packed").filter(tool_id__icontains=request.GET.get("tool", "").replace("\0", ""))
        return show(request, "explain/tables/list.html", page=page_of(request, rows), **context)
    document = get_object_or_404(stored.of_tools, position=position).document
    context |= {"table": document, "position": position, "sections": _sections(document).items()}
    unfollowed = [report.why_incomplete(place) for place in document.unfollowed]
    return show(request, "explain/tables/table.html", unfollowed=unfollowed, **context)


def example(request: HttpRequest, pk: int) -> HttpResponse:
    of_tool = get_object_or_404(StoredToolTable, table=pk, position=id_in(request.GET, "position") or 0)
    with audience.lifted():
        rows = of_tool.document.rows
    number = id_in(request.GET, "row")
    if number is None or number >= len(rows):
        raise Http404
    stored = of_tool.table
    return redirect(traces.trace_for(stored.revision, rows[number].example, stored.skip_rules, by=username(request)))
