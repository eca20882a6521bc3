"""Keeps Back, and the way through sign-in, from ending on something that is not a page."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import is_valid_path, reverse
from django.utils.cache import add_never_cache_headers, patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme

from traces.server.middleware.basics import Handler


def keep_fragments_out_of_history(get_response: Handler) -> Handler:
    """What htmx gets shares its address with a page, and Back shows whatever the browser last kept for an address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_vary_headers(response, ["HX-Request"])
        if "HX-Request" in request.headers:
            add_never_cache_headers(response)
        return response

    return middleware


def return_to_pages(get_response: Handler) -> Handler:
    """The address to which a button posts need not be one that can be opened."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.path.startswith("/api/"):
            return response
        if request.method == "POST" and response.get("Location", "").startswith(f"{reverse('sign-in')}?"):
            if request.path == reverse("sign-out"):
                return redirect("sign-in")
            messages.error(request, "Your session had ended, so nothing was done. Sign in and send the form again.")
            return redirect_to_login(_page_with_the_form(request))
        if request.method == "GET" and response.status_code == 405:
            return redirect(_page_above(request.path))
        return response

    return middleware


def _page_with_the_form(request: HttpRequest) -> str:
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return request.get_full_path()
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()


def _page_above(path: str) -> str:
    above = path.rstrip("/").rpartition("/")[0] + "/"
    return above if is_valid_path(above) else reverse("start")
