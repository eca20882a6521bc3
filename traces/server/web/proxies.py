"""Who is behind a reverse proxy."""

import ipaddress

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """Each proxy appends whom it heard from, so only what trusted proxies appended can be believed."""
    address: str = request.META.get("REMOTE_ADDR", "")
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    while forwarded and address in settings.TRUSTED_PROXIES:
        try:
            address = str(ipaddress.ip_address(forwarded.pop().strip()))
        except ValueError:
            break
    return address
