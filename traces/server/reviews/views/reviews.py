from itertools import starmap
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.review import review_wording, row_wording
from traces.review.why import why
from traces.server.configs.actions import audience, contents
from traces.server.explain.actions import traces
from traces.server.explain.views.trace_steps import STEPS, first_difference
from traces.server.explain.views.trace_view import TraceView
from traces.server.jobs.actions import replays
from traces.server.models import ReviewedJob, Run, StoredReview, StoredTrace
from traces.server.reviews.actions import reviews
from traces.server.reviews.views.review_view import ReviewView
from traces.server.roles import Role
from traces.server.runs import runs
from traces.server.sizing.actions import sizing
from traces.server.web.fields import DateInput, RevisionChoice, SiteForm, errors_on
from traces.server.web.pages import button, id_in, page_of, requires, show, site_at, typed, username, waiting

TABS = ("effect", "config", "files", "findings")


class ReviewForm(SiteForm):
    since = forms.DateField(label="Recorded jobs from", required=False, widget=DateInput)
    until = forms.DateField(label="Up to and including", required=False, widget=DateInput)
    probes = forms.BooleanField(
        label="Also compare the routing tables, which hold every job that could come", required=False, initial=True
    )
    before = RevisionChoice()
    after = RevisionChoice()


def review_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = site.reviews.select_related("before", "after", "run").defer("packed").order_by("-id")
    return show(request, "reviews/list.html", site=site, page=page_of(request, rows))


@requires(Role.EDITOR)
def new_review(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    newest = list(site.loaded_revisions[:2])
    after = newest[0] if newest else None
    before = site.current
    if after and after == before:
        before = newest[-1]
    form = ReviewForm(request.POST or None, site=site, initial={"before": before, "after": after})
    if form.is_valid():
        with errors_on(form):
            return redirect(reviews.request_review(by=username(request), **form.cleaned_data))
    return show(
        request, "reviews/new.html", site=site, form=form, can_compare=len(newest) > 1, jobs=site.recorded_jobs.count()
    )


def review(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(StoredReview, pk=pk)
    context: dict[str, Any] = {"site": review.site}
    title = f"Comparing {review.before} with {review.after}"
    buttons = {"cancel_url": reverse("cancel-review", args=[pk]), "again_url": reverse("review-again", args=[pk])}
    working = "Summing up…" if review.run.step == "finish" else "Finding what changed, and which tools it can reach…"
    so_far = [] if review.run.has_ended else list(starmap(review_wording.so_far, reviews.found_so_far(review)))
    if fixing := review.site.traces.filter(pk=id_in(request.GET, "fixing") or 0, revision__isnull=False).first():
        context |= _fixed_job(request, review, fixing)
    if page := waiting(request, review.run, title, working=working, so_far=so_far, **buttons, **context):
        return page
    view = ReviewView(review.document)
    tab = request.GET.get("tab") if request.GET.get("tab") in TABS else TABS[0]
    sides: dict[str, Any] = {"revision": review.after, "old_places": contents.places(review.before)}
    sides["has_plot"] = bool(view.plotted and sizing.example_of(review.site, view.plotted[0]))
    return show(request, "reviews/review.html", stored=review, view=view, tab=tab, **sides, **context)


def _fixed_job(request: HttpRequest, review: StoredReview, fixing: StoredTrace) -> dict[str, Any]:
    """Ask what the change does to the job on whose trace it was made. That is done long before the review."""
    if not (fixing.run.is_done and review.after.number):
        return {}
    with audience.lifted():
        job = fixing.job
    return {"fixing": fixing, "fixed": traces.trace_for(review.after, job, fixing.skip_rules, by=username(request))}


@button(Role.EDITOR)
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(StoredReview, pk=pk)
    runs.cancel(review.run, by=username(request))
    return redirect(review)


@button(Role.EDITOR)
def again(request: HttpRequest, pk: int) -> HttpResponse:
    """With today's jobs, pins and skipped rules, and perhaps one more of those."""
    old = get_object_or_404(StoredReview, pk=pk)
    if handle := typed(request, "skip"):
        replays.skip_rule(old.after, handle, by=username(request))
    choices = {name: getattr(old, name) for name in ("since", "until", "probes")}
    return redirect(reviews.request_review(old.before, old.after, by=username(request), **choices))


def changed_jobs(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(StoredReview, pk=pk, run__state=Run.Status.DONE)
    key = request.GET.get("group", "")
    rows = review.changed_jobs.filter(group=key) if key else review.changed_jobs.all()
    if (kind := request.GET.get("kind")) in ("recorded", "probes"):
        rows = rows.filter(recorded__isnull=kind == "probes")
    if kind == "too-small":
        rows = rows.filter(effect="too_small")
    elif kind == "killed":
        rows = rows.filter(killed_gets_more=True)
    if like := request.GET.get("like"):  # one of the tools in a row of the review's table
        effect = request.GET.get("effect")
        alike = (row for row in row_wording.tool_rows(review.document) if like in row.tools and row.effect == effect)
        rows = rows.filter(tool__in=next((row.tools for row in alike), [like])).exclude(effect="undecided")
    if effect := request.GET.get("effect"):
        rows = rows.filter(effect=effect)
    if tool := request.GET.get("tool"):
        rows = rows.filter(tool=tool)
    if "first" in request.GET and (first := rows.first()):
        return redirect(first)
    page = page_of(request, rows)
    group = review.document.tally.causes.get(key)
    return show(
        request,
        "reviews/jobs.html",
        site=review.site,
        stored=review,
        page=page,
        jobs=[(row, row.document) for row in page],
        group=group,
        kind=kind,
    )


def pair(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    row = get_object_or_404(ReviewedJob, review=pk, position=position)
    review = row.review
    with audience.lifted():
        job = row.document.job
    sides = [
        traces.trace_for(revision, job, review.skip_rules, by=username(request))
        for revision in (review.before, review.after)
    ]
    for trace in sorted(sides, key=lambda trace: trace.run.has_ended):
        if page := waiting(request, trace.run, "TPV is mapping the job on both revisions", site=review.site):
            return page
    step = first_difference(sides[0].document, sides[1].document)
    views = [
        TraceView(trace.document, f"{name}-", step) for trace, name in zip(sides, ("before", "after"), strict=True)
    ]
    return show(
        request,
        "reviews/pair.html",
        site=review.site,
        stored=review,
        job=views[0].trace.job,
        is_example=row.document.probe,
        only_on=row.document.on,
        sides=list(zip(sides, views, strict=True)),
        why=why(views[0].trace, views[1].trace),
        step=step,
        step_names=[name for name in STEPS if any(name in view.steps for view in views)],
    )
