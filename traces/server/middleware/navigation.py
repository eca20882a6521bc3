"""Keeps Back, and the way through sign-in, from ending on something that is not a page."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import is_valid_path, reverse
from django.utils.cache import add_never_cache_headers, patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from traces.documents.base import InputError


class Navigation(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """If a button's action refuses its input, go back to the button's page and say why."""
        if not (isinstance(error, InputError) and request.method == "POST"):
            return None
        messages.error(request, str(error))
        return redirect(_page_with_the_form(request))

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if not request.path.startswith("/api/"):
            response = _leading_to_a_page(request, response)
        # What htmx gets shares its address with a page, and Back shows what the browser last kept for an address.
        patch_vary_headers(response, ["HX-Request", "HX-History-Restore-Request"])
        if "HX-Request" in request.headers:
            add_never_cache_headers(response)
        return response


def _leading_to_a_page(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """The address to which a button posts need not be one that can be opened."""
    if request.method == "POST" and response.get("Location", "").startswith(f"{reverse('sign-in')}?"):
        if request.path == reverse("sign-out"):
            return redirect("sign-in")
        messages.error(request, "Your session had ended, so nothing was done. Sign in and send the form again.")
        response = redirect_to_login(_page_with_the_form(request))
    if "HX-Request" in request.headers and response.get("Location", "").startswith(reverse("sign-in")):
        return HttpResponseClientRedirect(response["Location"])  # or it would be swapped into a corner of this page
    if request.method == "GET" and response.status_code == 405:
        return redirect(_page_above(request.path))
    return response


def _page_with_the_form(request: HttpRequest) -> str:
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return request.get_full_path()
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()


def _page_above(path: str) -> str:
    above = path.rstrip("/").rpartition("/")[0] + "/"
    return above if is_valid_path(above) else reverse("start")
