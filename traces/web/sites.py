from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db.models import F, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from traces.analysis import metrics, wording
from traces.models import Replay, Run, Site
from traces.services import cleanup, erasure, health, replays, sites
from traces.services.accounts import Role
from traces.web import charts
from traces.web.forms import RetentionForm
from traces.web.pages import attempt, download, loaded_revision, requires, show, site_at, waiting, who


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    report = health.report()
    return JsonResponse(report, status=200 if set(report.values()) <= {"ok", "off"} else 503)


def start(request: HttpRequest) -> HttpResponse:
    known = list(Site.objects.all())
    return redirect(known[0]) if len(known) == 1 else show(request, "sites/list.html", known=known)


def _metrics_context(replay: Replay | None) -> dict[str, Any]:
    if not replay:
        return {}
    document, address = replay.document, reverse("jobs", args=[replay.site.slug])

    def bars(field: str, values: Any) -> list[charts.Bar]:
        return charts.bars(values, lambda label: f"{address}?{urlencode({'replay': replay.pk, field: label})}")

    drawn = {
        "By outcome": bars("outcome", document.outcomes),
        "By group": bars("group", document.groups),
        "By destination": bars("destination", {name: load.jobs for name, load in document.destinations.items()}),
        "By tool": bars("tool", document.tools),
    }
    undecided = (
        wording.undecided_lines(document.undecided_why) if document.outcomes["undecided"] > document.jobs / 10 else []
    )
    return {"replay": replay, "metrics": document, "charts": drawn, "revision": replay.revision, "undecided": undecided}


def home(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if site.made_up and not site.current and (run := Run.objects.filter(kind="example").last()):
        return waiting(request, run, "Loading the example site", site=site) or redirect(site)
    if request.headers.get("HX-Target") == "progress":  # the example site has arrived since the page began to wait
        return HttpResponseClientRefresh()
    done, pending = replays.latest(site, site.current) if site.current else (None, None)
    reviews = site.reviews.filter(Q(after__deployments=None), ~Q(run__state=Run.Status.FAILED)).exclude(
        before=F("after")
    )
    return show(
        request,
        "sites/home.html",
        "metrics",
        site=site,
        nav="home",
        pending=pending,
        has_jobs=site.jobs.exists(),
        reviews=reviews.select_related("before", "after", "run").defer("packed").order_by("-id")[:4],
        traces=site.traces.filter(fingerprint="").select_related("revision", "run").defer("packed").order_by("-id")[:6],
        **_metrics_context(done),
    )


@require_POST
def new_replay(request: HttpRequest, slug: str) -> HttpResponse:
    site, number = site_at(slug), request.POST.get("revision", "")
    revision = loaded_revision(int(number)) if number.isdecimal() else None
    return attempt(request, lambda: replays.request_replay(revision.site if revision else site, revision), site)


def replay(request: HttpRequest, pk: int) -> HttpResponse:
    replay = get_object_or_404(Replay, pk=pk)
    if page := waiting(request, replay.run, "Replaying the recorded jobs", site=replay.site):
        return page
    if not replay.revision:
        return redirect("agreement", replay.site.slug)
    rules = sorted(replay.document.rules, key=lambda rule: (-rule.matched, -rule.reached))
    return show(request, "sites/replay.html", site=replay.site, nav="home", rules=rules, **_metrics_context(replay))


def export_metrics(request: HttpRequest, pk: int, form: str) -> HttpResponse:
    if not (content_type := metrics.CONTENT_TYPES.get(form.replace("txt", "text"))):
        raise Http404
    replay = get_object_or_404(Replay, pk=pk, run__state=Run.Status.DONE)
    return download(metrics.export(replay.document, form), f"{replay.site.slug}-metrics.{form}", content_type)


@requires(Role.ADMIN)
def site_settings(request: HttpRequest, slug: str) -> HttpResponse:
    site, action = site_at(slug), request.POST.get("action")
    form = RetentionForm(request.POST if action == "keep" else None, site=site)
    if action == "keep" and form.is_valid():
        sites.set_retention(site, form.cleaned_data, by=who(request))
        messages.success(request, "Saved.")
    elif action == "unskip":
        sites.set_skipped_rules(
            site, [each for each in site.skip_rules if each != request.POST.get("rule")], by=who(request)
        )
    elif action == "delete":
        if request.POST.get("name", "").strip() == site.name:
            sites.delete(site, by=who(request))
            return redirect("start")
        messages.error(request, "That is not the site's name, so nothing is deleted.")
    elif action == "erase":
        messages.info(
            request, erasure.erase_user(site, request.POST.get("user", "").replace("\0", ""), by=who(request))
        )
    else:
        return show(request, "sites/settings.html", site=site, nav="settings", form=form, due=cleanup.counts_due(site))
    return redirect("site-settings", site.slug)
