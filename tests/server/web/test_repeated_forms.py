"""A second click, a reload, Back, and a session that has ended."""

import base64
import re
from datetime import timedelta

import pytest
from django.core import signing
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

from tests.support import CONFIG, job, work
from traces.server.accounts.actions import accounts
from traces.server.configs.actions import drafts
from traces.server.explain.actions import access, traces
from traces.server.home.actions import cleanup
from traces.server.jobs.actions import replays
from traces.server.middleware import repeats
from traces.server.models import ApiToken, Pin, Revision, Run, SentForm, Share, StoredReview, StoredTrace
from traces.server.models.results import RunWithResult
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares


def form_on(client, url):
    return {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get(url).text)[1]}


def an_hour_passes():
    SentForm.objects.update(
        sent_at=F("sent_at") - timedelta(hours=1), answered_at=F("answered_at") - timedelta(hours=1)
    )


@pytest.fixture
def trace(upload):
    made = traces.request_trace(upload(), job(), by="ada")
    work()
    return made


def test_a_form_sent_twice_acts_once_and_gets_the_same_answer(trace, signed_in):
    client, revision = signed_in(), trace.revision_id
    for model, url, fields in [
        (ApiToken, "/account/", {"action": "token", "name": "CI"}),
        (Share, f"/traces/{trace.pk}/share/", {"create": "1", "days": "7"}),
        (StoredTrace, "/sites/lab/explain/", {"tool": "align", "revision": revision}),
        (Revision, f"/revisions/{revision}/edit/?file=tpv.yml", {"text": CONFIG + "# more"}),
        (StoredReview, "/sites/lab/reviews/new/", {"before": revision, "after": revision}),
    ]:
        before, form = model.objects.count(), form_on(client, url) | fields
        first, second = client.post(url, form), client.post(url, form)
        assert model.objects.count() == before + 1, url
        assert (second.status_code, second.get("Location"), second.text) == (
            first.status_code,
            first.get("Location"),
            first.text,
        )


def test_a_form_with_another_field_or_file_or_from_a_fresh_page_acts_again(signed_in):
    client = signed_in()
    form = form_on(client, "/upload/") | {"site": "Lab"}

    def send(fields, text):
        client.post("/upload/", fields | {"files": SimpleUploadedFile("tpv.yml", text)})
        return Revision.objects.count()

    assert [send(form, b"tools: {}"), send(form, b"tools: {}"), send(form, b"users: {}")] == [1, 1, 2]
    assert send(form | {"message": "again"}, b"users: {}") == 3
    assert send(form | {"message": "again"} | form_on(client, "/upload/"), b"users: {}") == 4


def test_an_old_button_works_again_after_it_was_undone_or_time_has_passed(trace, signed_in):
    client, url = signed_in(), trace.get_absolute_url()
    form = form_on(client, url)
    for fields in ({}, {"unpin": ""}, {}):
        client.post(f"{url}pin/", form | fields)
    assert Pin.objects.count() == 1
    client.post(f"{url}rerun/", form)
    an_hour_passes()
    client.post(f"{url}rerun/", form)
    assert StoredTrace.objects.count() == 3


def test_a_token_is_not_stored_in_the_clear_and_a_late_reload_makes_no_other(signed_in):
    client = signed_in()
    form = form_on(client, "/account/") | {"action": "token", "name": "CI"}
    token = re.search(r"vx_[\w-]+", client.post("/account/", form).text)[0]
    stored = bytes(SentForm.objects.get().sealed_answer)
    assert token.encode() not in stored
    assert not base64.urlsafe_b64decode(stored)[32:-32].isascii()  # nor merely encoded
    with pytest.raises(signing.BadSignature):  # nor merely signed
        signing.loads(stored.decode(), salt=repeats.SALT)
    an_hour_passes()
    page = client.post("/account/", form, follow=True).text
    assert "sent before" in page
    assert token not in page
    assert (ApiToken.objects.count(), bytes(SentForm.objects.get().sealed_answer)) == (1, b"")


@pytest.mark.parametrize("revoker", ["the same person", "someone else"])
def test_a_revoked_link_is_not_given_again(trace, signed_in, revoker):
    client, url = signed_in(), f"/traces/{trace.pk}/share/"
    form = form_on(client, url) | {"create": "1", "days": "7"}
    client.post(url, form, headers={"HX-Request": "true"})
    dead = Share.objects.get()
    if revoker == "someone else":
        shares.revoke(dead, by="ada")
    else:
        client.post(f"/links/{dead.pk}/revoke/", form_on(client, url))
    page = client.post(url, form, headers={"HX-Request": "true"}).text
    assert dead.key not in page
    assert Share.live().get().key in page


def test_a_reload_does_not_show_a_revoked_token(signed_in):
    client = signed_in()
    form = form_on(client, "/account/") | {"action": "token", "name": "CI"}
    client.post("/account/", form)
    accounts.revoke_token(ApiToken.objects.get(), by="ada")
    assert "sent before" in client.post("/account/", form, follow=True).text
    assert not ApiToken.objects.exists()


def test_clean_up_deletes_an_answer_though_no_other_form_is_sent(signed_in):
    client = signed_in()
    client.post("/account/", form_on(client, "/account/") | {"action": "token", "name": "CI"})
    an_hour_passes()
    list(cleanup.clean(dry_run=False, by="ada"))
    assert bytes(SentForm.objects.get().sealed_answer) == b""


def test_a_form_that_was_refused_is_judged_afresh(signed_in):
    client = signed_in()
    form = form_on(client, "/people/") | {"username": "admin", "password": "a long enough one", "role": 1}
    assert "has this name already" in client.post("/people/", form).text
    assert not SentForm.objects.exists()


@pytest.mark.parametrize(
    "headers", [{}, {"Referer": "https://elsewhere.example.org/"}, {"Referer": "http://testserver/traces/{}/"}]
)
def test_signing_in_after_a_post_leads_to_the_page_with_the_button(trace, signed_in, headers):
    client = signed_in()
    client.logout()
    headers = {name: value.format(trace.pk) for name, value in headers.items()}
    page = client.post(f"/traces/{trace.pk}/pin/", headers=headers, follow=True)
    assert "nothing was done" in page.text
    page = client.post("/sign-in/", {"username": "admin", "password": "x", "next": page.context["next"]}, follow=True)
    assert (page.status_code, page.request["PATH_INFO"]) == (200, trace.get_absolute_url())


def test_what_htmx_gets_is_never_kept_for_back(upload, signed_in):
    draft = drafts.edit(upload(), "tpv.yml", CONFIG + "# more", by="ada")
    work()
    response = signed_in().get(draft.next_url, headers={"HX-Request": "true", "HX-Target": "progress"})
    assert "no-store" in response["Cache-Control"]
    assert response["HX-Refresh"] == "true"


def test_a_row_read_before_its_run_ended_has_its_result_once_the_run_is_done(upload):
    revision = upload()
    made = [
        reviews.request_review(revision, revision, by="ada"),
        traces.request_trace(revision, job(), by="ada"),
        replays.request_replay(revision.site, revision),
        access.request_check(revision, "align", 1),
        drafts.edit(revision, "tpv.yml", CONFIG + "# more", by="ada"),
    ]
    *early, draft = [type(row).objects.get(pk=row.pk) for row in made]
    work()
    for row in early:
        assert row.run.is_done
        assert row.document == type(row).objects.get(pk=row.pk).document
    assert (draft.run.is_done, draft.number, bool(draft.config_id), bool(early[0].verdict)) == (True, 2, True, True)


def test_every_owner_of_a_run_is_read_with_it():
    owners = [relation.related_model for relation in Run._meta.related_objects if relation.field.name == "run"]
    assert owners
    assert [owner for owner in owners if not isinstance(owner.run, RunWithResult)] == []
