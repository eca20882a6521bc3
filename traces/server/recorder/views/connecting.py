"""Connect Galaxy: the lines to paste, the token, and the recorder itself."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from traces.server import sites
from traces.server.recorder.actions import connection, package, recorder_tokens
from traces.server.roles import Role
from traces.server.web.pages import requires, show, site_at, typed, username


class NewSiteForm(forms.Form):
    site = forms.CharField(label="Name of the site", max_length=60, help_text="A new name makes a new site.")


@requires(Role.ADMIN)
def new_site(request: HttpRequest) -> HttpResponse:
    form = NewSiteForm(request.POST or None)
    if form.is_valid():
        return redirect("connect", sites.named(form.cleaned_data["site"]).slug)
    return show(request, "recorder/new_site.html", form=form)


@requires(Role.ADMIN)
def connect(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if (number := typed(request, "revoke", 18)).isdecimal():
        for token in site.recorder_tokens.filter(pk=number):
            recorder_tokens.revoke(token, by=username(request))
        return redirect("connect", slug)
    server = _address(request)
    context: dict[str, Any] = {
        "token": recorder_tokens.issue(site, by=username(request)) if "issue" in request.POST else None,
        "tokens": site.recorder_tokens.filter(is_revoked=False).order_by("id"),
        "server": server,
        "is_local": not settings.PUBLIC_URL,
        "package": server + reverse("recorder-requirement"),
        "newest": site.records.select_related("job").order_by("-id").first(),
    }
    return show(request, "recorder/connect.html", "status", site=site, **context, **connection.status(site))


@login_not_required
def requirement(request: HttpRequest) -> HttpResponse:
    """Name the wheel at an address that stays the same. Like the wheel, it is open, since pip cannot sign in."""
    wheel = _address(request) + reverse("recorder-wheel", args=[package.wheel_name()])
    return HttpResponse(f"{wheel}\n", "text/plain")


@login_not_required
def built(request: HttpRequest, wheel: str) -> HttpResponse:
    if wheel != package.wheel_name():
        raise Http404
    return HttpResponse(package.wheel(), "application/zip")


@login_not_required
def source(request: HttpRequest) -> HttpResponse:
    return HttpResponse(package.source(), "application/zip")


def _address(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
