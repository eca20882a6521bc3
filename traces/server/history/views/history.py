"""A site's commits, uploads and deployments, and the commits that changed one job's answer."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.review import history_wording
from traces.server.deployments.views import deployments
from traces.server.explain.views.trace_view import TraceView
from traces.server.history.actions import answer_history, commits, following, upstream
from traces.server.models import AnswerSearch, Commit, Revision, Run, Site, StoredReview, StoredTrace, UpstreamCheck
from traces.server.recorder.actions import recorded_configs
from traces.server.roles import Role, role_of
from traces.server.web.pages import button, page_of, show, site_at, username


def history(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    page = page_of(request, site.commits.select_related("revision__run").defer("values"))
    listed = [commit.revision_id for commit in page]
    made = StoredReview.objects.filter(after__in=listed, before__followed=True).exclude(run__state=Run.Status.FAILED)
    reviews = {review.after_id: review for review in made.defer("packed").order_by("id")}
    may_see_why = role_of(request.user) >= Role.EDITOR
    rows = [
        {
            "commit": commit,
            "review": reviews.get(commit.revision_id or 0),
            "problems": commits.problems_of(commit)[:3] if may_see_why and not commit.has_loaded else [],
        }
        for commit in page
    ]
    context = status(site)
    branch = context["branch"]
    waiting = site.commits.filter(revision__run__state__in=Run.UNFINISHED).count()
    is_reviewing = any(not review.verdict for review in reviews.values())
    is_busy = waiting or is_reviewing or (branch and branch.past_from)
    if branch and (branch.is_being_checked or branch.problems):  # a reload would empty the answers being typed
        is_busy = branch.is_being_checked
    context |= {"page": page, "rows": rows, "waiting": waiting, "is_busy": is_busy}
    context |= deployments.uploads_and_timeline(request, site)
    return show(request, "history/list.html", "commits", site=site, **context)


def status(site: Site) -> dict[str, Any]:
    """Return the status for the notices that History and Home share."""
    check = UpstreamCheck.objects.filter(site=site).select_related("changed__run").first()
    changed = check.changed if check else None
    if changed and changed.draft and (changed.base != site.current or changed.is_deployed):
        changed = None
    branch = following.of(site)
    to_deploy = recorded_configs.commits_to_deploy(site) if branch else None
    return {
        "branch": branch,
        "newest_commit": commits.on_branch(site).first() if branch else None,
        "commits_to_deploy": None if to_deploy is None else to_deploy.count(),
        "upstream_check": check,
        "upstream_change": changed,
        "upstream_review": changed.reviews_to.defer("packed").order_by("-id").first() if changed else None,
    }


@button(Role.EDITOR)
def act(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    branch = following.of(site)
    if "seen-upstream" in request.POST:
        upstream.dismiss(site)
        return redirect(site)
    if branch and "seen-force-push" in request.POST:
        following.dismiss_force_push(branch)
    elif branch:
        following.request_check(branch)
    return redirect("history", slug)


@button(Role.EDITOR)
def review_commit(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(Revision, pk=pk)
    commit = Commit.objects.filter(revision=revision).first()
    return redirect(commits.review(commit, by=username(request)) if commit else revision)


def of_trace(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(StoredTrace.objects.select_related("site", "revision"), pk=pk, run__state=Run.Status.DONE)
    if request.method == "POST":
        answer_history.request(trace)
        return redirect("trace-history", pk)
    search = AnswerSearch.objects.filter(trace=trace).select_related("run").first()
    found = answer_history.found_so_far(trace)
    return show(
        request,
        "history/of_trace.html",
        "found",
        site=trace.site,
        stored=trace,
        job=trace.job,
        run=search.run if search else None,
        found=found,
        view=TraceView(trace.document) if found.undecided else None,
        changes=[(change, history_wording.details(change.before, change.after)) for change in found.changes],
        branch=following.of(trace.site),
    )
