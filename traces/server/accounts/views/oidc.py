"""Sign-in by OpenID Connect: the way to the provider, and the way back."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from requests import RequestException

from traces.documents.base import InputError, bad_input
from traces.server.accounts.actions import oidc

log = logging.getLogger(__name__)
SESSION = timedelta(hours=12)  # after which the provider is asked for the role again


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        return redirect("sign-in")
    # Most sites do without these, and need not wait for them at each start.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import OAuth

    provider = OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
        client_kwargs={"scope": settings.OIDC_SCOPE, "code_challenge_method": "S256", "default_timeout": 10},
    )
    try:
        return _finish(request, provider) if "state" in request.GET else _begin(request, provider)
    except (AuthlibBaseError, RequestException) as error:
        log.warning("A sign-in by OpenID Connect failed: %s", error)
        messages.error(request, "The provider did not sign you in. Try again; the server's log says why.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect("sign-in")


def _begin(request: HttpRequest, provider: Any) -> HttpResponse:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    request.session["after_sign_in"] = wanted if is_ours else "/"
    back = settings.PUBLIC_URL + reverse("oidc") if settings.PUBLIC_URL else request.build_absolute_uri(reverse("oidc"))
    response: HttpResponse = provider.authorize_redirect(request, back)
    return response


def _finish(request: HttpRequest, provider: Any) -> HttpResponse:
    token = provider.authorize_access_token(request)
    if not (claims := token.get("userinfo")):
        raise bad_input("The provider sent no ID token. The scope has to include `openid`.")
    if not oidc.role_in(claims) and "userinfo_endpoint" in provider.server_metadata:  # many tell groups only there
        claims = {**provider.userinfo(token=token), **claims}
    wanted = request.session.pop("after_sign_in", "/")
    auth.login(request, oidc.account_for(claims), "django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(SESSION)
    return redirect(wanted)
