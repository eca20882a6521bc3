from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from traces.server.configs.actions import drafts, findings
from traces.server.configs.actions.tpv_versions import set_default
from traces.server.configs.views import tpv_versions
from traces.server.history.actions import commits, upstream
from traces.server.history.views import history
from traces.server.home.actions import cleanup, erasure, people
from traces.server.home.actions.site_settings import delete, set_retention, set_test_accounts
from traces.server.jobs.actions import replays
from traces.server.jobs.views import chart
from traces.server.models import Run, Site
from traces.server.problems.views import problems
from traces.server.recorder.actions import connection, recorded_deployments
from traces.server.recorder.actions import waiting as waiting_jobs
from traces.server.roles import Role
from traces.server.runs import health
from traces.server.web.fields import ListField
from traces.server.web.pages import is_fragment, is_polling, requires, show, site_at, typed, username, waiting


def _days(kind: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "for ever"})
    return forms.IntegerField(label=f"Days to keep {kind}", required=False, min_value=1, max_value=36500, widget=widget)


class RetentionForm(forms.Form):
    keep_jobs_days = _days("jobs")
    keep_traces_days = _days("traces")
    keep_reviews_days = _days("reviews")
    keep_drafts_days = _days("drafts")


class AccountsForm(forms.Form):
    test_accounts = ListField(label="Addresses or user names", required=False, help_text="With commas.")


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    report = health.report()
    return JsonResponse(report, status=200 if set(report.values()) <= {"ok", "off"} else 503)


def start(request: HttpRequest) -> HttpResponse:
    known = list(Site.objects.all())
    return redirect(known[0]) if len(known) == 1 else show(request, "home/list.html", known=known)


def home(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if site.made_up and not site.current and (run := Run.objects.filter(kind="example").last()):
        return waiting(request, run, "Loading the example site", site=site) or redirect(site)
    if is_polling(request):  # the example site has arrived since the page began to wait
        return HttpResponseClientRefresh()
    has_jobs = site.recorded_jobs.exists()
    context = {"site": site, "has_jobs": has_jobs} | problems.listed(site, request.GET.get("problems"))
    if not is_fragment(request):
        traces = site.traces.filter(fingerprint="").select_related("revision", "run").defer("packed")
        context |= {"reviews": drafts.open_reviews(site)[:3], "traces": traces.order_by("-id")[:4]}
        context |= history.status(site) | (_of_galaxy(site) if site.is_connected else {})
        context |= chart.context(site, request.GET.get("span")) if has_jobs else _without_jobs(site)
    return show(request, "home/home.html", "problems", **context)


def _of_galaxy(site: Site) -> dict[str, Any]:
    now = waiting_jobs.at(site)
    waits = {"waiting_jobs": now.total, "waiting_is_stale": now.is_stale}
    return connection.status(site) | waits | {"drift": recorded_deployments.drift(site)}


def _without_jobs(site: Site) -> dict[str, Any]:
    found = findings.findings_of(site.current) if site.current else []
    warnings = [finding for finding in found if finding.severity == "warning" and not finding.folded]
    return {"warnings": warnings, "commits": commits.on_branch(site)[:5]}


@requires(Role.ADMIN)
def site_settings(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    action = request.POST.get("action")
    form = RetentionForm(request.POST if action == "keep" else None, initial=vars(site))
    accounts = AccountsForm(request.POST if action == "accounts" else None, initial=vars(site))
    if action == "keep" and form.is_valid():
        set_retention(site, form.cleaned_data, by=username(request))
        messages.success(request, "Saved.")
    elif action == "accounts" and accounts.is_valid():
        set_test_accounts(site, accounts.cleaned_data["test_accounts"], by=username(request))
        messages.success(request, "Saved. It holds for reviews from now on.")
    elif action == "tpv":
        set_default(site, tpv_versions.chosen(request, site), by=username(request))
        upstream.note_other_tpv(site, by=username(request))
        messages.success(request, "Saved. It holds for revisions from now on.")
    elif action == "unskip":
        replays.set_skipped_rules(
            site, [handle for handle in site.skip_rules if handle != request.POST.get("rule")], by=username(request)
        )
    elif action == "delete":
        if request.POST.get("name", "").strip() == site.name:
            delete(site, by=username(request))
            return redirect("start")
        messages.error(request, "That is not the site's name, so nothing is deleted.")
    elif action == "find-user" and (who := typed(request, "user").strip()):
        choices = [(person, erasure.what_goes(site, person)) for person in people.meant_by(site, who)]
        return show(request, "home/erase.html", site=site, who=who, choices=choices)
    elif action == "erase":
        messages.info(request, erasure.erase_user(site, typed(request, "user"), by=username(request)))
    else:
        due = cleanup.counts_due(site)
        return show(request, "home/settings.html", site=site, form=form, accounts=accounts, due=due)
    return redirect("site-settings", site.slug)
