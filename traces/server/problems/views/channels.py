"""The buttons for a site's channels, which Settings lists."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.server.problems.actions import alerts
from traces.server.roles import Role
from traces.server.web.pages import button, id_in, site_at, typed, username


@button(Role.ADMIN)
def change(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if number := id_in(request.POST, "remove"):
        alerts.remove(get_object_or_404(site.channels, pk=number), by=username(request))
    elif not (number := id_in(request.POST, "test")):
        alerts.add(site, typed(request, "url", 2000), by=username(request))
    elif alerts.send_test(get_object_or_404(site.channels, pk=number)):
        messages.success(request, "The test message was sent.")
    else:
        messages.error(request, "The test message could not be sent. The server's log says why.")
    return redirect("site-settings", slug)
