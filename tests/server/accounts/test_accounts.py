"""Access that is taken away stays away."""

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from tests.server.web.test_repeated_forms import form_on
from tests.support import fresh
from traces.server import roles
from traces.server.accounts.actions import accounts
from traces.server.models import Event, Revision

NEW = "a long new password"


@pytest.fixture
def ada(db):
    user = accounts.create("ada", "the old password", roles.Role.EDITOR, by="tests")
    user.browser, user.token = Client(), accounts.issue_token(user, "laptop")
    user.browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
    assert ways_in(user) == (True, True)
    return user


def ways_in(user):
    by_token = Client().get("/api/v1/sites/", headers={"Authorization": f"Token {user.token}"})
    return user.browser.get("/account/").status_code == 200, by_token.status_code == 200


@pytest.mark.parametrize("changes", [[{}, {"active": "on"}], [{"active": "on", "password": NEW}]])
def test_switching_off_and_on_or_a_reset_ends_sessions_and_tokens(ada, signed_in, changes):
    for change in changes:
        signed_in().post(f"/people/{ada.pk}/", {"role": 2} | change)
    assert fresh(ada).is_active
    assert ways_in(ada) == (False, False)


def test_nothing_revives_of_someone_whom_an_earlier_version_switched_off(ada):
    User.objects.update(is_active=False)
    accounts.change(fresh(ada), 2, active=True, by="tests")
    assert ways_in(ada) == (False, False)


def test_a_new_role_keeps_sessions_and_tokens(ada):
    accounts.change(ada, 1, active=True, by="tests")
    assert ways_in(ada) == (True, True)


def test_changing_ones_own_password_revokes_tokens_and_keeps_that_session(ada):
    ada.browser.post(
        "/account/",
        {"action": "password", "old_password": "the old password", "new_password1": NEW, "new_password2": NEW},
    )
    assert ways_in(ada) == (True, False)


def test_a_reset_from_the_command_line_revokes_tokens(ada, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
    call_command("changepassword", "ada")
    assert ways_in(ada) == (False, False)


def test_an_admin_sees_and_revokes_a_persons_tokens(ada, signed_in):
    client, url = signed_in(), f"/people/{ada.pk}/"
    assert "laptop" in client.get(url).text
    form = {"revoke": ada.api_tokens.get().pk}
    assert [client.post(url, form).status_code for _ in range(2)] == [302, 302]
    assert ways_in(ada) == (True, False)
    assert str(Event.objects.first()) == "admin deleted the API token laptop of ada"


def test_a_removed_person_is_still_the_author_and_the_last_admin_stays(ada, signed_in, upload):
    upload()
    client = signed_in()
    assert "ada is removed" in client.post(f"/people/{ada.pk}/remove/", follow=True).text
    assert ways_in(ada) == (False, False)
    assert Revision.objects.get().author == "ada"
    assert "last admin" in client.post(f"/people/{User.objects.get().pk}/remove/", follow=True).text


def test_someone_switched_off_stays_out_behind_a_proxy_and_locks_nobody_else_out(db, settings):
    settings.AUTH_HEADER = "X-User"

    def gets_in(name):
        return Client().get("/account/", headers={"X-User": name}).status_code == 200

    assert gets_in("grace")
    accounts.change(User.objects.get(), 1, active=False, by="tests")
    assert not any(gets_in("grace") for _ in range(7))
    assert gets_in("edsger")
    accounts.change(User.objects.get(username="grace"), 1, active=True, by="tests")
    assert gets_in("grace")


def test_an_admin_can_reset_and_then_remove_their_own_account(signed_in):
    accounts.create("other", "x", roles.Role.ADMIN, by="tests")
    client, url = signed_in(), f"/people/{accounts.named('admin').pk}/"
    page = client.post(url, form_on(client, url) | {"role": 3, "active": "on", "password": NEW}, follow=True)
    assert page.request["PATH_INFO"] == "/people/"
    page = client.post(f"{url}remove/", form_on(client, url), follow=True)
    assert (page.status_code, page.request["PATH_INFO"], accounts.named("admin")) == (200, "/sign-in/", None)
