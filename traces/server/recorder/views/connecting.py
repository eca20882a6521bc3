"""Connect Galaxy: the lines to paste, the token, and the recorder itself."""

import io
import zipfile
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from traces.server import sites
from traces.server.recorder.actions import recorder_tokens
from traces.server.roles import Role
from traces.server.web.pages import requires, show, site_at, typed, username

# Every download is the same bytes, so that pip can pin it by its hash.
_ZIP_TIME = (2026, 1, 1, 0, 0, 0)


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
    server = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    context: dict[str, Any] = {
        "token": recorder_tokens.issue(site, by=username(request)) if "issue" in request.POST else None,
        "tokens": site.recorder_tokens.order_by("id"),
        "server": server,
        "is_local": not settings.PUBLIC_URL,
        "package": server + reverse("recorder-package"),
        "newest": site.records.select_related("job").order_by("-id").first(),
    }
    return show(request, "recorder/connect.html", "status", site=site, nav="settings", **context)


@login_not_required
def package(request: HttpRequest) -> FileResponse:
    """Serve the recorder for pip, which cannot sign in. It is the project's public source, in the version that this
    server reads.
    """
    folder = settings.ASSETS / "recorder"
    files = [folder / name for name in ("pyproject.toml", "README.md", "LICENSE")]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in [*files, *sorted(folder.glob("vortexui_recorder/*.py"))]:
            member = zipfile.ZipInfo(f"vortexui-recorder/{file.relative_to(folder)}", _ZIP_TIME)
            archive.writestr(member, file.read_bytes())
    packed.seek(0)
    return FileResponse(packed, content_type="application/zip")
