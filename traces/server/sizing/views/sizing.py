"""What a site's tools ask for beside what they use: all of them in a list, and each on a page of its own."""

import heapq
from collections.abc import Collection, Mapping
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from traces.documents.job import tool_name
from traces.server.jobs.actions import usage
from traces.server.jobs.actions.usage import Measure
from traces.server.models import Revision, Run, Site, StoredJob, StoredSizing
from traces.server.roles import Role
from traces.server.sizing.actions import memory_lines, sizing
from traces.server.sizing.views import usage_plot
from traces.server.web.pages import (
    id_in,
    is_fragment,
    page_of,
    refresh_when_ended,
    requires,
    show,
    site_at,
    typed,
    username,
    waiting,
)
from traces.sizing import peaks, usage_wording
from traces.sizing.documents import ToolSizing
from traces.sizing.writing import rule_lines

NOTABLE_JOBS = 10


def tool_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    done, pending = sizing.to_show(site, again=request.method == "POST")
    if pending and not done:
        title = "Setting what jobs used beside what TPV gives them"
        if page := waiting(request, pending.run, title, site=site, nav="sizing", again_url=request.path):
            return page
    if is_fragment(request):  # the page asks whether newer figures have come
        return refresh_when_ended(pending)
    wanted = request.GET.get("q", "").strip().lower()
    tools = [tool for tool in done.document.tools if wanted in tool.tool.lower()] if done else []
    by_kills = request.GET.get("by") == "killed"
    if by_kills:
        tools = sorted(
            (tool for tool in tools if tool.killed or tool.over), key=lambda tool: (-tool.killed, -tool.over)
        )
    return show(
        request,
        "sizing/list.html",
        site=site,
        nav="sizing",
        stored=done,
        pending=pending,
        page=page_of(request, tools),
        by_kills=by_kills,
        totals=_totals(done.document.tools) if done else {},
        no_usage=usage_wording.NO_USAGE,
    )


def _totals(tools: list[ToolSizing]) -> dict[str, float]:
    return {
        "jobs measured": sum(tool.jobs for tool in tools),
        "GB-hours never used": sum(tool.unused_gb_hours for tool in tools),
        "killed for lack of memory": sum(tool.killed for tool in tools),
        "tools with a suggestion": sum(bool(tool.suggestion) for tool in tools),
    }


def tool(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    name = request.GET.get("tool", "").replace("\0", "")
    if not (example := sizing.example_of(site, name)):
        raise Http404
    review = None
    if number := id_in(request.GET, "review"):
        review = get_object_or_404(site.reviews.defer("packed"), pk=number)
    sides = {"before": review.before, "after": review.after} if review else {"after": site.current}
    context: dict[str, Any] = {"site": site, "nav": "sizing", "name": name, "review": review, "example": example}
    if is_fragment(request):
        return show(request, "sizing/_plots.html", **context, **_plots(site, name, example, sides))
    done, pending = sizing.to_show(site)
    figures = next((found for found in done.document.tools if found.tool == name), None) if done else None
    return show(
        request,
        "sizing/tool.html",
        **context,
        **_plots(site, name, example, sides),
        **(_advice(figures) if figures else {}),
        title=tool_name(name),
        revision=done.revision if done else None,
        stored=done,
        pending=pending,
    )


def _advice(figures: ToolSizing) -> dict[str, Any]:
    tones = {None: "warn", "fits": "good"}
    return {
        "figures": figures,
        "tone": "bad" if figures.over else tones.get(figures.withheld, ""),
        "doubts": list(usage_wording.doubts(figures)),
        "rule": "\n".join(rule_lines(figures)) if figures.suggestion else "",
        "risks": list(usage_wording.risks(figures.suggestion)) if figures.suggestion else [],
        "reasons": list(usage_wording.of_suggestion(figures)),
    }


def _kind(measure: Measure, shared: Collection[float]) -> str:
    if measure.out_of_memory:
        return "killed"
    if measure.state in peaks.FAILED_STATES:
        return "failed"
    return "doubtful" if measure.mem_gb in shared or peaks.is_at_limit(measure.mem_gb, measure.granted_mem_gb) else "ok"


def _plots(site: Site, name: str, example: StoredJob, sides: Mapping[str, Revision | None]) -> dict[str, Any]:
    measures = usage.of_tool(site, name)
    done = site.sizings.filter(run__state=Run.Status.DONE).order_by("-id").first()
    shared = set(done.document.shared_peaks) if done else set()
    x = usage_plot.size_axis([measure.size_gb for measure in measures])
    sizes = x.spaced(usage_plot.LINE_POINTS)
    rows = {side: memory_lines.lines_for(revision, example, sizes) for side, revision in sides.items() if revision}
    if any(not row.run.has_ended for row in rows.values()):
        return {"is_waiting": True}
    lines = {side: row.document for side, row in rows.items() if row.run.is_done}
    memory: list[usage_plot.Sample] = []
    cores: list[usage_plot.Sample] = []
    for measure in measures:
        kind = _kind(measure, shared)
        peak = measure.granted_mem_gb if kind == "killed" and measure.mem_gb is None else measure.mem_gb
        if peak is not None:
            memory.append(usage_plot.Sample(measure.job_id, measure.size_gb, peak, kind))
        if measure.cpu_s is not None and measure.runtime_s:
            cores.append(usage_plot.Sample(measure.job_id, measure.size_gb, measure.cpu_s / measure.runtime_s, kind))
    highest = heapq.nlargest(NOTABLE_JOBS, memory, key=lambda sample: (sample.kind == "killed", sample.amount))
    jobs = StoredJob.objects.only("galaxy_id").in_bulk([sample.job for sample in highest])
    return {
        "sides": {side: row.revision for side, row in rows.items()},
        "problems": [problem for row in rows.values() for problem in row.run.problems],
        "memory": usage_plot.plot(x, memory, {side: found.mem for side, found in lines.items()}),
        "cores": cores and usage_plot.plot(x, cores, {side: found.cores for side, found in lines.items()}),
        "notable": [(jobs[number], *rest) for number, *rest in highest if number in jobs],
        "jobs_address": reverse("job", args=[0]).removesuffix("0/"),
    }


@requires(Role.EDITOR)
@require_POST
def make_draft(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(StoredSizing, pk=pk, run__state=Run.Status.DONE)
    return redirect(sizing.draft(row, typed(request, "tool"), by=username(request)).next_url)
