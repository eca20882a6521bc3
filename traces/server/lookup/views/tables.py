"""A tool's routing table as its page shows it: the rows for whoever asks, each of which opens a trace."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.documents.job import Job
from traces.server.configs.actions import audience
from traces.server.explain.actions import traces
from traces.server.models import StoredTable, StoredToolTable
from traces.server.web.pages import id_in, username
from traces.table import report
from traces.table.documents import Row

_SECTIONS = {"ordinary": "", "special": "", "rare": "Rare cases", "named": "Named accounts"}
_WHO_ASKS = ("signed_in", "email", "username", "user_id", "roles", "tags", "tag_values")


def _is_for(row: Row, asker: Job) -> bool:
    """Say whether some job of this user, in a history with these tags, gets the row's answer."""
    return any(
        all(clause.is_met_by(asker) for clause in clauses if clause.subject in _WHO_ASKS) for clauses in row.conditions
    )


def _who(job: Job) -> str:
    roles = [f"role {role}" for role in job.user.roles] if job.user else ["anonymous"]
    return ", ".join([*roles, *(f"history tag {tag}" for tag in job.history_tags)]) or "an ordinary user"


def _askers(rows: list[Row]) -> dict[str, list[int]]:
    """Return the numbers of the rows for each kind of user that the table tells apart."""
    askers: dict[str, list[int]] = {}
    for example in (row.example for row in rows if not row.is_folded):
        numbers = [number for number, row in enumerate(rows) if _is_for(row, example)]
        if numbers and numbers not in askers.values():
            askers.setdefault(_who(example), numbers)
    everyone = list(range(len(rows)))
    return askers if list(askers.values()) == [everyone] else askers | {"everyone": everyone}


def shown(request: HttpRequest, stored: StoredTable, position: int) -> dict[str, Any]:
    context: dict[str, Any] = {"stored": stored, "position": position}
    if not stored.run.is_done:
        return context
    table = get_object_or_404(stored.of_tools, position=position).document
    askers = _askers(table.rows)
    asker = request.GET["who"] if request.GET.get("who") in askers else next(iter(askers))
    lines = report.answers(table.rows)
    sections: dict[str, list[dict[str, Any]]] = {}
    for number in askers[asker]:
        row = table.rows[number]
        sections.setdefault(_SECTIONS[row.kind], []).append({"number": number, "row": row, "lines": lines[number]})
    return context | {
        "table": table,
        "askers": list(askers),
        "asker": asker,
        "table_sections": sections.items(),
        "unfollowed": [report.why_incomplete(place) for place in table.unfollowed],
    }


def example(request: HttpRequest, pk: int) -> HttpResponse:
    of_tool = get_object_or_404(StoredToolTable, table=pk, position=id_in(request.GET, "position") or 0)
    with audience.lifted():
        rows = of_tool.document.rows
    number = id_in(request.GET, "row")
    if number is None or number >= len(rows):
        raise Http404
    stored = of_tool.table
    return redirect(traces.trace_for(stored.revision, rows[number].example, stored.skip_rules, by=username(request)))
