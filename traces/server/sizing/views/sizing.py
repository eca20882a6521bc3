"""What a site's tools ask for beside what they use: all of them in a list, and each as a part of its page."""

import heapq
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import reverse

from traces.documents.base import bad_input
from traces.server.explain.actions import tables
from traces.server.jobs.actions import usage
from traces.server.models import Revision, Run, Site, StoredJob, StoredReview, StoredSizing
from traces.server.models.shares import Points
from traces.server.roles import Role
from traces.server.sizing.actions import sizing
from traces.server.web import pages
from traces.sizing import lines, plotting, usage_wording
from traces.sizing import suggestion_wording as words
from traces.sizing.documents import LEAST_SHARE, MOST_SHARE, Band, Sizing, ToolSizing
from traces.sizing.writing import lines_for_reruns

NOTABLE_JOBS = 10


class ShareThatMayFail(forms.Form):
    percent = forms.FloatField(required=False, min_value=LEAST_SHARE * 100, max_value=MOST_SHARE * 100)


def tool_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = pages.site_at(slug)
    done, pending = sizing.to_show(site, again=request.method == "POST")
    if pending and not done:
        title = "Setting what jobs used beside what TPV gives them"
        if page := pages.waiting(request, pending.run, title, site=site, again_url=request.path):
            return page
    if pages.is_fragment(request):  # the page asks whether newer figures have come
        return pages.refresh_when_ended(pending)
    wanted = request.GET.get("q", "").strip().lower()
    tools = [tool for tool in done.document.tools if wanted in tool.tool.lower()] if done else []
    by_kills = request.GET.get("by") == "killed"
    if by_kills:
        tools = sorted(
            (tool for tool in tools if tool.killed or tool.over), key=lambda tool: (-tool.killed, -tool.over)
        )
    return pages.show(
        request,
        "sizing/list.html",
        site=site,
        stored=done,
        pending=pending,
        ended_since=done and sizing.ended_since(done).count(),
        page=pages.page_of(request, tools),
        by_kills=by_kills,
        totals=_totals(done.document.tools) if done else {},
        may_fail=f"{site.may_fail * 100:g}" if site.may_fail else "",
        no_usage=usage_wording.NO_USAGE,
    )


def _totals(tools: list[ToolSizing]) -> dict[str, float | None]:
    unused = [tool.unused_gb_hours for tool in tools if tool.unused_gb_hours is not None]
    killed = sum(tool.killed for tool in tools)
    return {
        "jobs measured": sum(tool.jobs for tool in tools),
        "GB-hours never used": sum(unused) if unused else None,
        "killed for lack of memory": killed if killed or all(tool.kills_are_known for tool in tools) else None,
        "tools with a suggestion": sum(bool(tool.suggestion) for tool in tools),
    }


def review_in(request: HttpRequest, site: Site) -> StoredReview | None:
    number = pages.id_in(request.GET, "review")
    return get_object_or_404(site.reviews.defer("packed"), pk=number) if number else None


def section(request: HttpRequest, site: Site, name: str) -> str:
    """Return this part of a tool's page. Its places are in the revision that was sized, which may be another."""
    example = sizing.example_of(site, name)
    return render_to_string("sizing/_use.html", _use(request, site, name, example), request) if example else ""


def _use(request: HttpRequest, site: Site, name: str, example: StoredJob) -> dict[str, Any]:
    review = review_in(request, site)
    done, pending = (site.sizings.filter(run__state=Run.Status.DONE).last(), None) if review else sizing.to_show(site)
    figures = next((found for found in done.document.tools if found.tool == name), None) if done else None
    context: dict[str, Any] = {"site": site, "name": name, "review": review, "pending": pending}
    if done and figures and not review:
        context |= _advice(figures) | {"revision": done.revision, "stored": done}
    else:
        revisions = {"before": review.before, "after": review.after} if review else {"after": site.current}
        context |= _from_tables(example, revisions)
    if not context.get("is_waiting"):
        context |= _plots(site, name, context["sides"], set(done.document.shared_peaks) if done else set())
    return context


def _advice(figures: ToolSizing) -> dict[str, Any]:
    suggestion = figures.suggestion
    tones = {None: "warn", "fits": "good"}
    advice = {
        "figures": figures,
        "tone": "bad" if figures.killed or figures.withheld == "no_better" else tones.get(figures.withheld, ""),
        "doubts": list(words.doubts(figures)),
        "sides": {"after": figures.line},
        "today": "before" if suggestion else "after",
    }
    if not suggestion:
        return advice
    return advice | {
        "suggestion": suggestion,
        "sides": {"before": figures.line, "after": suggestion.checked.line or suggestion.bands},
        "side_names": {"before": "Today", "after": "Suggested"},
        "trade": words.trade_rows(suggestion.trade) if suggestion.trade else [],
        "risks": list(words.risks(suggestion)),
        "reasons": list(words.reasons(figures)),
        "for_reruns": "\n".join(lines_for_reruns(figures)) if figures.reruns.get_more is False else "",
    }


def _from_tables(example: StoredJob, revisions: Mapping[str, Revision | None]) -> dict[str, Any]:
    """Read the lines from each revision's routing table, which a worker may have yet to make."""
    tool = example.document.job.tool
    stored = {
        side: tables.request_table(revision, [tool], options=tables.WITH_CONTAINERS)
        for side, revision in revisions.items()
        if revision and revision.decider.has_adapter
    }
    rows = {side: table.of_tools.first() for side, table in stored.items() if table.run.is_done}
    return {
        "is_waiting": any(not table.run.has_ended for table in stored.values()),
        "problems": [problem for table in stored.values() for problem in table.run.problems],
        "sides": {side: lines.of_table(row.document) for side, row in rows.items() if row},
        "side_names": {"before": "Before", "after": "After"} if len(revisions) > 1 else {},
        "tables": stored,
    }


def _plots(site: Site, name: str, sides: Mapping[str, list[Band]], shared_peaks: set[float]) -> dict[str, Any]:
    samples = sizing.samples_of(site, name, shared_peaks)
    highest = heapq.nlargest(NOTABLE_JOBS, samples["mem"], key=lambda sample: (sample.kind == "killed", sample.amount))
    jobs = StoredJob.objects.only("galaxy_id").in_bulk([sample.job for sample in highest])
    return {
        "plots": plotting.plots(samples, sides),
        "most_plotted": usage.MOST_PLOTTED,
        "notable": [(jobs[sample.job], sample) for sample in highest if sample.job in jobs],
        "jobs_address": reverse("job", args=[0]).removesuffix("0/"),
    }


def for_a_link(shared: Sizing, points: Points) -> dict[str, Any]:
    """Return the context of the shared page."""
    tools = shared.tools
    if not points:
        return {"page": tools, "totals": _totals(tools)}
    advice = _advice(tools[0])
    samples = {resource: [plotting.Sample(*point) for point in some] for resource, some in points.items()}
    return advice | {"plots": plotting.plots(samples, advice["sides"]), "most_plotted": usage.MOST_PLOTTED}


@pages.button(Role.EDITOR)
def set_share(request: HttpRequest, slug: str) -> HttpResponse:
    if not (form := ShareThatMayFail(request.POST)).is_valid():
        raise bad_input(f"Give a percentage from {LEAST_SHARE * 100:g} to {MOST_SHARE * 100:g}, or none.")
    percent = form.cleaned_data["percent"]
    sizing.set_share(pages.site_at(slug), percent and percent / 100, by=pages.username(request))
    return redirect("sizing", slug)


@pages.button(Role.EDITOR)
def make_draft(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(StoredSizing, pk=pk, run__state=Run.Status.DONE)
    return redirect(sizing.draft(row, request.POST.getlist("tool"), by=pages.username(request)).next_url)
