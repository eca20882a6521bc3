"""Sign-in through an OpenID Connect provider on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.contrib.auth.models import User
from joserfc import jwt
from joserfc.jwk import RSAKey

from traces.server.accounts.actions import accounts
from traces.server.roles import Role, role_of

pytestmark = pytest.mark.django_db
KEY, OTHER_KEY = (RSAKey.generate_key(parameters={"kid": "1"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answers[self.path]).encode())

    do_POST = do_GET


@pytest.fixture
def sign_in(settings, monkeypatch, client):
    monkeypatch.setenv("no_proxy", "*")
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "vortexui", "made-up"
    settings.OIDC_ROLES = {"VIEWER": ["staff"], "EDITOR": ["tool-team"], "ADMIN": ["ops"]}

    def go(subject, wanted="/account/", key=KEY, state=None, user_info=(), **claims):
        client.logout()
        asked = dict(parse_qsl(urlsplit(client.get("/sign-in/oidc/", {"next": wanted}).url).query))
        now = int(time.time())
        usual = {
            "iss": issuer,
            "aud": "vortexui",
            "sub": subject,
            "nonce": asked["nonce"],
            "iat": now,
            "exp": now + 600,
        }
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, usual | claims, key)
        provider.answers["/token"] = {"access_token": "made-up", "token_type": "Bearer", "id_token": signed}
        provider.answers["/userinfo"] = {"sub": subject} | dict(user_info)
        return client.get(asked["redirect_uri"], {"code": "made-up", "state": state or asked["state"]}, follow=True)

    with HTTPServer(("127.0.0.1", 0), Provider) as provider:
        issuer = settings.OIDC_ISSUER = f"http://127.0.0.1:{provider.server_port}"
        about = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        provider.answers = {
            "/.well-known/openid-configuration": about | {"issuer": issuer, "jwks_uri": f"{issuer}/keys"},
            "/keys": {"keys": [KEY.as_dict(private=False)]},
        }
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        yield go
        provider.shutdown()


def test_the_role_follows_the_claim_at_each_sign_in(sign_in, settings):
    accounts.create("admin", "x", Role.ADMIN, by="tests")
    page = sign_in("1", preferred_username="ada", groups=["staff", "ops"])
    assert (page.request["PATH_INFO"], role_of(User.objects.get(username="ada"))) == ("/account/", Role.ADMIN)
    settings.OIDC_ROLE_CLAIM = "realm.roles"
    page = sign_in("1", "//elsewhere.example/", preferred_username="renamed", realm={"roles": "tool-team"})
    ada = page.context["user"]
    assert (ada.username, role_of(ada), page.redirect_chain[0][0]) == ("ada", Role.EDITOR, "/")
    token = accounts.issue_token(ada, "mine")
    assert "gives you no role" in sign_in("1", realm={"roles": ["tool-team-alumni"]}).text
    assert accounts.owner_of(token) is None


def test_a_name_opens_no_other_account_and_a_switched_off_one_stays_shut(sign_in):
    accounts.create("admin", "x", Role.ADMIN, by="tests")
    assert "Another account has your name" in sign_in("1", preferred_username="Admin", groups=["staff"]).text
    accounts.change(sign_in("2", groups=["staff"]).context["user"], Role.VIEWER, active=False, by="admin")
    assert "switched off" in sign_in("2", groups=["staff"]).text


def test_groups_may_come_with_the_user_info(sign_in):
    assert role_of(sign_in("1", user_info={"groups": ["tool-team"]}).context["user"]) == Role.EDITOR


@pytest.mark.parametrize(
    "fault",
    [
        {"state": "another"},
        {"key": OTHER_KEY},
        {"nonce": "another"},
        {"aud": "another"},
        {"iss": "http://another.example"},
        {"exp": 1},
        {"groups": [], "user_info": {"sub": "another", "groups": ["ops"]}},
    ],
    ids=lambda fault: "-".join(fault),
)
def test_an_answer_that_is_not_for_this_sign_in_signs_nobody_in(sign_in, fault):
    page = sign_in("1", **{"groups": ["ops"]} | fault)
    assert ("did not sign you in" in page.text, User.objects.count()) == (True, 0)
