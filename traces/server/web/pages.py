"""What all views share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.functional import SimpleLazyObject
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from traces.server.models import Replay, Revision, RevisionFile, Run, Site, StoredSizing
from traces.server.roles import Role, role_of
from traces.server.runs import health
from traces.server.web.tabs import LEADING, menus_for

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]
PAGE_SIZE = 50


def common_context(request: HttpRequest) -> dict[str, Any]:
    role = role_of(request.user) if hasattr(request, "user") else 0
    return {
        "signed_in": bool(role),
        "can_edit": role >= Role.EDITOR,
        "can_admin": role >= Role.ADMIN,
        "sites": Site.objects.all() if role else [],
        "site_tabs": {"leading": LEADING, "menus": menus_for(role)},
        "sandbox_off": SimpleLazyObject(health.sandbox_is_off),
    }


def requires(role: Role) -> Callable[[View[P]], View[P]]:
    """Every page needs a sign-in, which makes a viewer. This asks for more."""

    def decorate(view: View[P]) -> View[P]:
        @wraps(view)
        def checked(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
            if role_of(request.user) < role:
                raise PermissionDenied(f"This takes the {role.label.lower()} role.")
            return view(request, *args, **kwargs)

        return checked

    return decorate


def button(role: Role) -> Callable[[View[P]], View[P]]:
    """Mark a view that acts and then redirects. If it raises an `InputError`, the button's page shows the message."""
    return lambda view: requires(role)(require_POST(view))


def username(request: HttpRequest) -> str:
    return request.user.get_username()


def is_fragment(request: HttpRequest) -> bool:
    htmx = HtmxDetails(request)
    return bool(htmx) and not htmx.history_restore_request


def is_polling(request: HttpRequest) -> bool:
    """Return whether a page that waits for a run is asking."""
    return is_fragment(request) and request.headers.get("HX-Target") == "progress"


def show(request: HttpRequest, template: str, fragment: str = "", /, **context: Any) -> HttpResponse:
    """Return the page, or for htmx the named part of it."""
    return render(request, f"{template}#{fragment}" if fragment and is_fragment(request) else template, context)


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    if is_polling(request):
        # The reload is redirected in its turn, which leaves no waiting page for Back to land on.
        return HttpResponseClientRefresh()
    return HttpResponseClientRedirect(url) if is_fragment(request) else redirect(url)


def waiting(request: HttpRequest, run: Run, title: str, **context: Any) -> HttpResponse | None:
    """Stand in for a page until its run is done. The page polls its own address, and reloads when the run ends."""
    if run.has_ended and is_polling(request):
        return HttpResponseClientRefresh()
    if run.is_done:
        return None
    has_worker = run.has_ended or health.live_workers().filter(queue=run.queue).exists()
    if not run.has_ended:
        context["messages"] = []  # they keep for the page that follows
    return show(request, "waiting.html", "progress", run=run, title=title, has_worker=has_worker, **context)


def refresh_when_ended(pending: Replay | StoredSizing | None) -> HttpResponse:
    return HttpResponse(status=204) if pending and not pending.run.has_ended else HttpResponseClientRefresh()


def id_in(given: QueryDict, name: str) -> int | None:
    """A longer number would overflow the database's 64 bits."""
    text = given.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else None


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def download(text: str, name: str, content_type: str = "text/plain") -> HttpResponse:
    disposition = content_disposition_header(True, name) or ""
    return HttpResponse(text, f"{content_type}; charset=utf-8", headers={"Content-Disposition": disposition})


def site_at(slug: str) -> Site:
    return get_object_or_404(Site.objects.select_related("recorder"), slug=slug)


def loaded_revision(pk: int) -> Revision:
    return get_object_or_404(Revision.objects.select_related("site").exclude(number=None), pk=pk)


def file_of(revision: Revision, role: str, name: str) -> RevisionFile:
    return get_object_or_404(RevisionFile, revision=revision, role=role, name=name)


def typed(request: HttpRequest, name: str, longest: int = 500) -> str:
    """Read a lone field that needs no form around it. No database stores NUL."""
    return request.POST.get(name, "").replace("\0", "")[:longest]
