"""The answer to a request that broke down."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from traces.server.runs import disk

INSUFFICIENT_STORAGE = 507


def server_error(request: HttpRequest) -> HttpResponse:
    if not disk.is_behind(sys.exc_info()[1]):
        return defaults.server_error(request)
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": disk.FULL}, status=INSUFFICIENT_STORAGE)
    return HttpResponse(render_to_string("507.html", {"detail": disk.FULL}), status=INSUFFICIENT_STORAGE)
