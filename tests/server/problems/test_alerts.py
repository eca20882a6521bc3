"""A new problem is sent once to each of the site's channels."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.server.problems.test_problems import killed, look
from tests.support import CONFIG, fresh
from traces.server.models import Channel
from traces.server.problems.actions import alerts


@pytest.fixture
def hook(monkeypatch):
    """A webhook on loopback, with the bodies that it has taken."""
    monkeypatch.setenv("no_proxy", "*")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.taken += [body] if server.status == 200 else []
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(taken=[], status=200, url=f"json://127.0.0.1:{server.server_port}/made-up-token")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_news_is_sent_once_even_after_a_failure_and_old_problems_are_not(upload, hook):
    site = upload().site
    channel = alerts.add(site, hook.url, by="ada")
    killed(site, 1, hours_ago=50, tool="sort")
    killed(site, 2, hours_ago=1)
    look(site)
    hook.status = 500
    alerts.tell(fresh(channel))
    assert fresh(channel).failed_at
    hook.status = 200
    for number in (3, 4):
        alerts.tell(fresh(channel))
        killed(site, number, hours_ago=0)
        look(site)
    (sent,) = hook.taken
    assert sent["title"] == "lab: 1 new problem"
    assert sent["message"].startswith("Jobs run out of memory; align; tpv.yml:")
    assert not fresh(channel).failed_at


def test_people_and_secrets_are_hidden(upload, hook):
    site = upload(f"{CONFIG}users:\n  grace@example.org:\n    params: {{password: made-up-secret}}\n").site
    channel = alerts.add(site, hook.url, by="ada")
    killed(site, 1, hours_ago=0, tool="for-grace@example.org-with-made-up-secret")
    look(site)
    alerts.tell(fresh(channel))
    assert [word for word in ("grace", "made-up-secret") if word in hook.taken[0]["message"]] == []


def test_settings_add_and_test_a_channel_and_never_show_its_address(upload, hook, signed_in):
    upload()
    client = signed_in()
    refused = client.post("/sites/lab/channels/", {"url": "syslog://"}, headers={"Referer": "/sites/lab/settings/"}, follow=True)  # fmt: skip
    assert "no Apprise address" in refused.text
    client.post("/sites/lab/channels/", {"url": hook.url})
    page = client.post("/sites/lab/channels/", {"test": Channel.objects.get().pk}, follow=True).text
    assert ("The test message was sent" in page, len(hook.taken)) == (True, 1)
    assert "made-up-token" not in page + str(Channel.objects.values())


def test_a_channel_that_hangs_holds_up_neither_the_worker_nor_another_channel(upload, hook, monkeypatch):
    site = upload().site
    with socket.create_server(("127.0.0.1", 0)) as silent:
        alerts.add(site, f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=600", by="ada")
        alerts.add(site, hook.url, by="ada")
        killed(site, 1, hours_ago=0)
        look(site)
        # Another thread cannot see this test's transaction, so each only delivers.
        monkeypatch.setattr(alerts, "tell", lambda channel: alerts._deliver(channel, "title", "body"))
        hanging, working = alerts.send_due()
        working.join()
        assert (hanging.is_alive(), len(hook.taken), alerts.send_due()) == (True, 1, [])
    hanging.join()
