from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.middleware import RemoteUserMiddleware
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from traces.server.accounts.actions import accounts
from traces.server.configs.actions import audience
from traces.sources.jobs import job_tables

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_unusable_requests(get_response: Handler) -> Handler:
    """Refuse oversized requests and NUL characters before the body is read.

    Django's own limit does not cover files, and PostgreSQL cannot search for NUL.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        is_job_table = request.path.endswith(("/jobs/import/", "/job-imports/"))
        limit = job_tables.MAX_BYTES if is_job_table else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        length = request.META.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) > limit:
            status = 413
            detail = f"The request is larger than {limit // 1024**2} MB."
        elif "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            status = 400
            detail = "The address holds a NUL character."
        else:
            return get_response(request)
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": detail}, status=status)
        return render(request, "400.html", {"detail": detail}, status=status)

    return middleware


def redact_for_viewers(get_response: Handler) -> Handler:
    """Rows are redacted as they are read, so no view has to ask for it, and our own markup is never touched."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with audience.serving(lambda: request.user):
            return get_response(request)

    return middleware


class ProxySignIn(RemoteUserMiddleware):
    """Takes the user's name from a header, but only on requests that come from a trusted proxy."""

    force_logout_if_no_header = False

    def process_request(self, request: HttpRequest) -> None:
        if settings.AUTH_HEADER and request.META.get("REMOTE_ADDR") in settings.TRUSTED_PROXIES:
            request.META[self.header] = request.headers.get(settings.AUTH_HEADER, "")[:150]
            name = request.META[self.header]
            if name and name != request.user.get_username() and accounts.is_switched_off(name):
                # Trying would count as a wrong password on every request, and pause sign-in for others too.
                if request.user.is_authenticated:
                    auth.logout(request)
            elif name:
                super().process_request(request)
