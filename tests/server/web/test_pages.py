import html
import json
import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.support import CONFIG, fresh, job, recorded, work
from traces.server import roles
from traces.server.accounts.actions import accounts
from traces.server.configs.actions import contents
from traces.server.explain.actions import traces
from traces.server.jobs.actions import jobs
from traces.server.models import ApiToken, Event, Revision, Share, StoredTrace
from traces.server.sharing.actions import shares

pytestmark = pytest.mark.django_db


def finished(client, response):
    work()
    return client.get(response.url, follow=True)


def form_values(response):
    forms = (response.context["form"], response.context["facts"])
    return {field.name: field.value() for form in forms for field in form if field.value() not in (None, False, "")}


def test_an_upload_that_cannot_load_keeps_what_was_entered(signed_in):
    client = signed_in("editor")
    texts = {"a.yml": CONFIG, "b.yml.j2": "tools:\n  x: {mem: {{ size }}, inherits: absent}"}
    files = [SimpleUploadedFile(name, text.encode()) for name, text in texts.items()]
    page = finished(client, client.post("/upload/", {"site": "Lab", "message": "First try", "files": files}))
    assert "The variable <code>size</code>" in page.text
    page = finished(client, client.post(f"{page.request['PATH_INFO']}retry/", {"keep": ["0", "1"], "answer-1": "7"}))
    assert "b.yml:2" in page.text
    assert "inherits: absent" in page.text
    fixed = {"keep": ["1", "0"], "text-1": "tools:\r\n  x: {mem: {{ size }}}"}
    finished(client, client.post(f"{page.request['PATH_INFO']}retry/", fixed))
    revision = Revision.objects.get(retried_at=None)
    assert (revision.number, revision.message, revision.author) == (1, "First try", "editor")
    assert [(each.name, each.text[:20]) for each in contents.config_files(revision)] == [
        ("b.yml", "tools:\n  x: {mem: 7}"),
        ("a.yml", CONFIG[:20]),
    ]


def test_edit_and_rerun_loses_nothing_of_the_job(upload, signed_in):
    asked = job(
        {"id": "align", "version": "2", "resources": {"ram_min": 10}},
        id="7",
        user={"id": 3, "email": "a@example.org", "username": "ada", "roles": ["b", "a"], "preferences": {"x|y": "z"}},
        inputs=[{"name": "r", "size_gb": 0.123456789}, {"size_gb": 2}],
        params={"a": {"b": 1}},
        queue={"tool_jobs": 2},
        facts={"context": {"balance": "5"}},
        seed=4,
    )
    client, first = signed_in("viewer"), traces.request_trace(upload(), asked, by="ada")
    url = f"/sites/lab/explain/?from={first.pk}"
    values = form_values(client.get(url))
    client.post(url, values)
    assert StoredTrace.objects.latest("id").job == asked
    assert StoredTrace.objects.count() == 2


def test_a_site_remembers_a_skipped_rule(upload, signed_in):
    revision = upload(CONFIG.replace("if: input_size > 500", "if: app.quota_agent"))
    client, body = signed_in("editor"), {"revision": revision.pk, "tool": "align"}
    page = finished(client, client.post("/sites/lab/explain/", body))
    assert "Skip this rule and rerun" in page.text
    page = finished(client, client.post(f"{page.request['PATH_INFO']}rerun/", {"skip": "huge"}))
    assert "Skipped and treated as not matched: <code>huge</code>" in page.text
    assert form_values(client.get("/sites/lab/explain/"))["skip_rules"] == "huge"


def test_a_review_that_a_rule_leaves_undecided_offers_to_skip_it(upload, signed_in):
    text = CONFIG.replace("if: input_size > 500", "if: app.quota_agent")
    before, after, client = upload(text), upload(text.replace("mem: 100", "mem: 900")), signed_in("editor")
    jobs.import_now(fresh(before.site), [recorded(1), recorded(2, 20)], by="ada")
    work()
    page = finished(client, client.post("/sites/lab/reviews/new/", {"before": before.pk, "after": after.pk}))
    assert "Skip <code>huge</code> and review again" in page.text
    page = finished(client, client.post(f"{page.request['PATH_INFO']}again/", {"skip": "huge"}))
    assert "It breaks jobs of</b> <code>align</code>" in page.text
    assert fresh(before.site).skip_rules == ["huge"]


def test_a_revisions_figures_offer_to_skip_a_rule_and_the_job_list_follows(upload, signed_in):
    revision, client = upload(CONFIG.replace("if: input_size > 500", "if: app.quota_agent")), signed_in("editor")
    jobs.import_now(fresh(revision.site), [recorded(1), recorded(2, 20)], by="ada")
    work()
    assert 'name="skip" value="huge"' in client.get(f"/revisions/{revision.pk}/jobs/", follow=True).text
    undecided = f"/sites/lab/jobs/?replay={revision.site.replays.get(revision=revision).pk}&outcome=undecided"
    assert len(client.get(undecided).context["rows"]) == 2
    assert "has no such rule" in client.post(f"/revisions/{revision.pk}/skip/", {"skip": "x"}, follow=True).text
    finished(client, client.post(f"/revisions/{revision.pk}/skip/", {"skip": "huge"}))
    assert [result.destination for _, result in client.get("/sites/lab/jobs/").context["rows"]] == ["large", "small"]


def test_several_destinations_go_offline_in_one_draft(upload, signed_in):
    revision, client = upload(), signed_in("editor")
    page = finished(client, client.post(f"/revisions/{revision.pk}/offline/", {"destination": ["small", "large"]}))
    assert "What if small and large go offline?" in page.text
    config = contents.config(Revision.objects.get(draft=True))
    assert [config.tags(each).require for each in config.destinations] == [["offline"], ["offline"], ["training"]]
    page = finished(client, client.post(f"/revisions/{revision.pk + 1}/offline/", {"destination": "classroom"}))
    assert "What if large, small and classroom go offline?" in page.text


def test_a_suggestion_opens_the_editor_on_the_templates_line(upload, signed_in):
    revision, client = (
        upload("{# a comment #}\n" + CONFIG.replace("mem: 100", "mem: 900"), name="tpv.yml.j2"),
        signed_in(),
    )
    trace = traces.request_trace(revision, job(size=20), by="ada")
    work()
    links = re.findall(r'href="([^"]*)"\s*>\s*Edit in a draft', client.get(trace.get_absolute_url()).text)
    editors = [client.get(html.unescape(link)).context for link in links]
    assert "    max_accepted_mem: 500" in [each["text"].split("\n")[each["line"] - 1] for each in editors]


def test_a_verdict_says_who_set_the_resources(upload, signed_in):
    trace = traces.request_trace(upload(CONFIG.replace("cores: 4", "cores: 4\n    max_cores: 2")), job(), by="ada")
    work()
    assert (
        "The tool `align` sets cores by `max_cores` (tpv.yml:14); the tool `base` sets memory as `cores * 4` (tpv.yml:9)."
        in signed_in().get(trace.get_absolute_url()).context["view"].summary
    )


def test_the_api_gives_the_document_that_the_command_gives(db, client, command, tmp_path):
    (tmp_path / "tpv.yml").write_text(CONFIG)
    token = accounts.issue_token(accounts.create("ada", "x", roles.Role.EDITOR, by="tests"), "ci")
    assert token not in str(list(ApiToken.objects.values()))
    client.defaults["HTTP_AUTHORIZATION"] = f"Token {token}"
    revision = client.post("/api/v1/revisions/", {"site": "lab", "files": (tmp_path / "tpv.yml").open("rb")}).json()
    work()
    body = {"revision": revision["id"], "job": {"tool": {"id": "align", "version": "2"}}}
    made = client.post("/api/v1/traces/", body, "application/json").json()
    assert made["status"] == "queued"
    work()
    expected = command("explain", tmp_path / "tpv.yml", "--tool", "align 2", "--format", "json").out
    assert client.get(f"/api/v1/traces/{made['id']}/").json()["trace"] == json.loads(expected)
    accounts.revoke_token(ApiToken.objects.get())
    assert client.get("/api/v1/sites/").status_code == 401


def test_a_link_shows_one_trace_until_it_expires_or_is_revoked(upload, client):
    trace = traces.request_trace(upload(), job(size=20), by="ada")
    work()
    link = shares.share(fresh(trace), by="ada", hide=["classroom"])
    page = client.get(link.get_absolute_url())
    assert 'og:title" content="align: Scheduled on large' in page.text
    assert (page["Referrer-Policy"], page["X-Robots-Tag"][:7]) == ("no-referrer", "noindex")
    assert "unsafe" not in page["Content-Security-Policy"]
    assert not [target for target in re.findall(r'href="([^#"][^"]*)', page.text) if not target.startswith("/static/")]
    assert "classroom" not in page.text
    Share.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link.get_absolute_url()).status_code == 410
    shares.revoke(other := shares.share(fresh(trace), by="ada"), by="bob")
    assert client.get(other.get_absolute_url()).status_code == 410
    assert [(each.who, each.verb) for each in Event.objects.all()] == [
        ("bob", "revoked"),
        ("ada", "shared"),
        ("ada", "shared"),
        ("ada", "uploaded"),
    ]


def test_a_download_holds_every_part_of_the_stylesheet(upload, signed_in, settings):
    trace = traces.request_trace(upload(), job(), by="ada")
    work()
    page = signed_in().get(f"/traces/{trace.pk}/download.html").text
    parts = list((settings.ASSETS / "static/styles").iterdir())
    assert parts
    assert [part.name for part in parts if part.read_text() not in page] == []
    assert "@import" not in page


def test_sign_in_is_throttled(client):
    accounts.create("ada", "the right password", roles.Role.VIEWER, by="tests")
    for _ in range(5):
        client.post("/sign-in/", {"username": "ada", "password": "wrong"})
    assert client.post("/sign-in/", {"username": "ada", "password": "the right password"}).status_code == 429


def test_a_proxys_header_counts_only_when_set_and_from_the_proxy(client, settings):
    header = {"X-Remote-User": "grace"}
    assert client.get("/account/", headers=header).status_code == 302
    settings.AUTH_HEADER = "X-Remote-User"
    assert client.get("/account/", headers=header, REMOTE_ADDR="127.0.0.9").status_code == 302
    assert client.get("/account/", headers=header).context["role"] == "Viewer"


def test_the_last_admin_cannot_step_down(signed_in):
    page = signed_in().post(f"/people/{accounts.named('admin').pk}/", {"role": 1, "active": "on"})
    assert "last admin" in page.text


def test_every_page_says_when_the_sandbox_is_off(client, monkeypatch):
    assert "The sandbox is off" not in client.get("/sign-in/").text
    monkeypatch.setenv("VORTEXUI_SANDBOX", "off")
    assert "The sandbox is off" in client.get("/sign-in/").text


def test_an_oversized_request_is_refused_unread(client):
    assert client.post("/api/v1/revisions/", CONTENT_LENGTH=str(10**9)).status_code == 413


@pytest.mark.slow
def test_the_deployment_checks_are_clean_behind_tls():
    command = [
        sys.executable,
        "manage.py",
        "check",
        "--deploy",
        "--fail-level",
        "WARNING",
        "--settings",
        "vortexui.settings",
    ]
    result = subprocess.run(
        command, env=os.environ | {"VORTEXUI_URL": "https://vortex.example.org"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_an_admin_can_delete_a_site(upload, signed_in):
    revision, client = upload(), signed_in()
    traces.request_trace(revision, job(), by="ada")
    assert f"{revision.created_at:%Y-%m-%d %H:%M}</time>" in client.get("/sites/lab/history/").text
    client.post("/sites/lab/settings/", {"action": "delete", "name": "other"})
    assert Revision.objects.exists()
    client.post("/sites/lab/settings/", {"action": "delete", "name": "lab"})
    work()
    assert not Revision.objects.exists()


def test_a_viewer_opens_an_entry_whose_file_is_named_like_a_secret(upload, signed_in):
    revision = upload(CONFIG.replace("hunter2-secret", "galaxy"), name="galaxy.yml")
    page = signed_in("viewer").get(f"/revisions/{revision.pk}/entry/?kind=tools&key=align", follow=True)
    assert page.status_code == 200
    assert [rule.name for rule in page.context["merged"].rules] == ["large", "huge"]
