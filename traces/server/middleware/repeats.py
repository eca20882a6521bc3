"""Makes a double click or a reload harmless, on every form.

Django masks the CSRF token anew for each page, so it tells one showing of a form from the next. Two requests with the
same token and the same content are one form sent twice, and the second gets the answer to the first.
"""

import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.messages.storage import default_storage
from django.core import signing
from django.db import OperationalError, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac

from traces.server import sent_forms
from traces.server.middleware.basics import Handler
from traces.server.models import SentForm
from traces.server.roles import role_of

log = logging.getLogger(__name__)
WAIT_SECONDS = 50
POLL_SECONDS = 0.1
SALT = "sent form"


def act_once(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_form(request):
            return get_response(request)
        key = _key(request)
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                form, is_first = sent_forms.claim(key, cast(User, request.user))
            except OperationalError as error:  # a full disk: the view may need no writing, or will name the cause
                log.warning("A form could not be recorded (%s).", error)
                return get_response(request)
            if is_first:
                return _act(request, get_response, form, key)
            if form.sealed_answer:
                return _unpacked(request, sent_forms.answer_to(form, key))
            if form.answered_at:
                return _sent_before(request)
            time.sleep(POLL_SECONDS)
        return render(request, "still_working.html", status=409)

    return middleware


def _is_form(request: HttpRequest) -> bool:
    if request.method != "POST" or request.path.startswith("/api/"):
        return False
    return request.user.is_authenticated and "csrfmiddlewaretoken" in request.POST


def _key(request: HttpRequest) -> bytes:
    files = []
    for field, chosen in request.FILES.lists():
        for file in chosen:
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            files.append([field, file.name, digest.hexdigest()])
    sender = [request.session.session_key, role_of(request.user), request.headers.get("HX-Request")]
    form = [request.get_full_path(), list(request.POST.lists()), files]
    return salted_hmac(SALT, json.dumps([sender, form]), algorithm="sha256").digest()


class _Writes:
    """Notices whether a view changes anything. A preview or a complaint is better worked out afresh."""

    seen = False

    def __call__(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        result = execute(sql, *rest)
        self.seen = self.seen or sql.startswith(("INSERT", "UPDATE", "DELETE"))
        return result


def _act(request: HttpRequest, get_response: Handler, form: SentForm, key: bytes) -> HttpResponse:
    writes = _Writes()
    with connection.execute_wrapper(writes):
        response = get_response(request)
    try:
        if writes.seen and response.status_code < 400 and not response.streaming:
            reloadable = response.status_code == 200 and "HX-Request" not in request.headers
            sent_forms.remember(form, key, _packed(request, response), reloadable=reloadable)
        else:
            sent_forms.forget(form)
    except OperationalError as error:
        log.warning("The answer to a form could not be recorded (%s).", error)
    return response


def _packed(request: HttpRequest, response: HttpResponse) -> bytes:
    answer = {
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "content": base64.b64encode(response.content).decode(),
        "session": request.session.session_key,
    }
    return signing.dumps(answer, salt=SALT, compress=True).encode()


def _unpacked(request: HttpRequest, packed: bytes) -> HttpResponse:
    answer = signing.loads(packed.decode(), salt=SALT)
    response = HttpResponse(base64.b64decode(answer["content"]), status=answer["status"], headers=answer["headers"])
    for cookie in answer["cookies"]:
        response.cookies.load(cookie)
    if answer["session"] != request.session.session_key:  # a new password renews it, in the answer that was dropped
        request.session = type(request.session)(answer["session"])
        request.session.modified = True
    return response


def _sent_before(request: HttpRequest) -> HttpResponse:
    response = redirect(request.get_full_path())
    notices = default_storage(request)
    notices.add(messages.INFO, "That form had been sent before, so it was not acted on again.")
    notices.update(response)
    return response
