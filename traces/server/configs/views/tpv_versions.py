"""Choosing a version of TPV: to try an upgrade, or to say which one the site runs."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.documents.base import bad_input
from traces.documents.tpv import Tpv
from traces.engine import wheels
from traces.server.configs.actions import drafts, revisions, tpv_versions
from traces.server.models import Site
from traces.server.roles import Role
from traces.server.web.pages import button, loaded_revision, typed, username


def chosen(request: HttpRequest, site: Site) -> Tpv | None:
    """Read the version from the fields of `parts/tpv_fields.html`."""
    if wheel := request.FILES.get("wheel"):
        return tpv_versions.add_wheel(site, wheel.name or "", wheel.read(wheels.MAX_BYTES + 1), by=username(request))
    version = typed(request, "tpv")
    return tpv_versions.named(site, version) if version else None


@button(Role.EDITOR)
def change(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    make = revisions.with_tpv if "use" in request.POST else drafts.try_tpv
    if not (tpv := chosen(request, revision.site)):
        raise bad_input("Type a version of TPV, or give its wheel.")
    return redirect(make(revision, tpv, by=username(request)).next_url)
