"""Hides secrets in every response to a viewer, whichever view made it."""

import json
from collections.abc import Iterable
from html import escape
from typing import Any

from django.http import HttpRequest, HttpResponse

from traces.hiding.hider import HIDDEN
from traces.services import audience
from traces.web.middleware import Handler


def hide_from_viewers(get_response: Handler) -> Handler:
    """Documents are hidden as they are read. What a row holds beside its document is caught on the way out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with audience.serving(lambda: request.user):
            response = get_response(request)
        if audience.is_viewer(request.user) and not response.streaming and response.content:
            _take_out(audience.telltale_secrets(), response)
        return response

    return middleware


def _take_out(secrets: frozenset[str], response: HttpResponse) -> None:
    kind = response.get("Content-Type", "")
    text = response.content.decode()
    if "json" in kind:  # through its values, since a secret could also be found in its syntax
        if present := _longest_first(secret for secret in secrets if _is_in_json(secret, text)):
            response.content = json.dumps(_in_data(json.loads(text), present), ensure_ascii=False)
        return
    spelt = map(escape, secrets) if "html" in kind else secrets
    if present := _longest_first(secret for secret in spelt if secret in text):
        response.content = _in_text(text, present)


def _is_in_json(secret: str, text: str) -> bool:
    return any(json.dumps(secret, ensure_ascii=in_ascii)[1:-1] in text for in_ascii in (False, True))


def _longest_first(secrets: Iterable[str]) -> list[str]:
    return sorted(secrets, key=len, reverse=True)


def _in_text(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text


def _in_data(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {_in_text(key, secrets): _in_data(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_data(item, secrets) for item in value]
    return _in_text(value, secrets) if isinstance(value, str) else value
