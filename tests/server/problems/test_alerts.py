"""A new problem is sent once to each of the site's channels."""

import email
import json
import socket
import threading
from contextlib import contextmanager
from email.policy import default
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, TCPServer
from urllib.parse import unquote

import pytest

from tests.server.problems.test_problems import killed, look
from tests.support import CONFIG, fresh
from traces.server.models import Channel
from traces.server.problems.actions import alerts

pytestmark = pytest.mark.slow


@contextmanager
def serving(server):
    """Give the server with the messages that it has taken."""
    with server:
        vars(server).update(taken=[], paths=[], status=200, address=f"127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Web(BaseHTTPRequestHandler):
    """Answers as a webhook, as Slack's, and as much of a Matrix homeserver as it takes to send."""

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        is_matrix = self.path.startswith("/_matrix/")
        if server.status == 200 and (not is_matrix or "/send/m.room.message" in self.path):
            server.taken.append(body)
            server.paths.append(self.path)
        known = {"user_id": "@vortex:example.org", "room_id": "!galaxy:example.org", "event_id": "$1"}
        self.send_response(404 if "m.room.encryption" in self.path else server.status)
        self.end_headers()
        self.wfile.write(json.dumps(known).encode() if is_matrix else b"ok")

    do_GET = do_PUT = do_POST


class Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.taken.append(
                    email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")), policy=default)
                )
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with serving(HTTPServer(("127.0.0.1", 0), Web)) as server:
        server.url = f"json://{server.address}/made-up-token"
        yield server


def told(upload, url):
    """Tell a channel twice of a problem whose tool holds a person's address and a secret. Return the channel."""
    site = upload(f"{CONFIG}users:\n  grace@example.org:\n    params: {{password: made-up-secret}}\n").site
    channel = alerts.add(site, url, by="ada")
    killed(site, 1, hours_ago=0, tool="for-grace@example.org-with-made-up-secret")
    look(site)
    for _ in range(2):
        alerts.tell(fresh(channel))
    assert not fresh(channel).failed_at
    return channel


def is_the_hidden_news(text):
    return "Jobs run out of memory" in text and not any(word in text for word in ("grace", "made-up-secret"))


def test_by_webhook(upload, hook):
    told(upload, hook.url)
    (sent,) = hook.taken
    assert is_the_hidden_news(sent["message"])


def test_by_mail(upload):
    with serving(TCPServer(("127.0.0.1", 0), Mail)) as server:
        told(upload, f"mailto://{server.address}?from=vortex@example.org&to=admins@example.org&smtp=127.0.0.1")
    (sent,) = server.taken
    assert (sent["To"], sent["Subject"]) == ("admins@example.org", "lab: 1 new problem")
    assert is_the_hidden_news(sent.get_body(["plain"]).get_content())


def test_by_matrix(upload, hook):
    told(upload, f"matrix://made-up-token@{hook.address}/#galaxy")
    (sent,) = hook.taken
    assert "/rooms/!galaxy:example.org/" in unquote(hook.paths[0])
    assert is_the_hidden_news(sent["body"])


def test_by_slack(upload, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"http://{hook.address}/services")
    assert told(upload, "slack://T1MADEUP/B1MADEUP/madeuptoken").name == "Slack"
    (sent,) = hook.taken
    assert hook.paths == ["/services/T1MADEUP/B1MADEUP/madeuptoken"]
    assert is_the_hidden_news(sent["attachments"][0]["text"])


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


def test_settings_add_and_test_a_channel_and_never_show_its_address(upload, hook, signed_in):
    upload()
    client = signed_in()
    refused = client.post("/sites/lab/channels/", {"url": "syslog://"}, headers={"Referer": "/sites/lab/settings/"}, follow=True)  # fmt: skip
    assert "no Apprise address" in refused.text
    client.post("/sites/lab/channels/", {"url": hook.url})
    page = client.post("/sites/lab/channels/", {"test": Channel.objects.get().pk}, follow=True).text
    assert ("The test message was sent" in page, len(hook.taken)) == (True, 1)
    assert "made-up-token" not in page + str(Channel.objects.values())


@pytest.mark.parametrize("url", ["json://{}/?rto=600", "matrix://token@{}/#galaxy?rto=600", "mailto://{}?from=a@example.org&smtp=127.0.0.1"])  # fmt: skip
def test_a_channel_that_hangs_holds_up_neither_the_worker_nor_another_channel(upload, hook, monkeypatch, url):
    site = upload().site
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = alerts.add(site, url.format(f"127.0.0.1:{silent.getsockname()[1]}"), by="ada")
        alerts.add(site, hook.url, by="ada")
        killed(site, 1, hours_ago=0)
        look(site)
        # Another thread cannot see this test's transaction, so each only delivers.
        monkeypatch.setattr(alerts, "tell", lambda channel: alerts._deliver(channel, "title", "body"))
        hanging, working = alerts.send_due()
        working.join()
        assert (hanging.is_alive(), len(hook.taken), alerts.send_due()) == (True, 1, [])
        monkeypatch.setattr(alerts, "TEST_SECONDS", 0.1)
        assert not alerts.send_test(hung)
    hanging.join()
