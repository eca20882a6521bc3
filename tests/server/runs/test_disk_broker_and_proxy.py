"""What lies around the server: its disk, its broker, a proxy before it, and the hosts that it fetches from."""

import errno
import os
import socket
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
from django.db import connection

from benchmarks.server import Server
from tests.sources.test_pasted_traces import TEXT
from tests.support import CONFIG, fresh, job, work
from traces.engine import process, spawning
from traces.server import roles, worker
from traces.server.accounts.actions import accounts
from traces.server.configs.actions import drafts, revisions
from traces.server.explain.actions import traces
from traces.server.runs import disk


def test_a_full_disk_is_named_by_healthz_runs_and_requests(upload, signed_in, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite can be told that it is full.")
    trace, client = traces.request_trace(upload(), job(), by="ada"), signed_in()

    def fill_database(run):
        with closing(sqlite3.connect(":memory:")) as tiny, connection.wrap_database_errors:
            tiny.execute("PRAGMA max_page_count = 2")
            tiny.execute("CREATE TABLE big AS SELECT zeroblob(100000)")

    monkeypatch.setitem(worker.STEPS, ("trace", "start"), fill_database)
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)  # the test's transaction must last
    work()
    assert [problem.message for problem in fresh(trace.run).problems] == [disk.FULL]

    def no_room(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(revisions, "upload", no_room)
    client.raise_request_exception = False
    answer = client.post("/api/v1/revisions/", {"site": "lab", "files": []}, "application/json")
    assert (answer.status_code, answer.json()) == (507, {"detail": disk.FULL})

    assert client.get("/healthz").json()["disk"] == "ok"
    monkeypatch.setattr(disk, "MIN_FREE_BYTES", 2**70)
    assert client.get("/healthz").json()["disk"] == "full"


def test_an_import_error_in_the_child_is_not_blamed_on_the_sandbox(load, monkeypatch):
    monkeypatch.setattr(spawning, "_servers", {})
    popen = spawning.subprocess.Popen

    def without_tpv(command, **options):
        script = next(place for place, part in enumerate(command) if part.endswith("start.py"))
        code = "import runpy, sys; sys.modules['tpv'] = None; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
        return popen([*command[:script], "-c", code, *command[script:]], **options)

    monkeypatch.setattr(spawning.subprocess, "Popen", without_tpv)
    with pytest.raises(process.StartError, match=r"could not start: .*tpv") as caught:
        load(CONFIG)
    assert "sandbox" not in str(caught.value).lower()


def test_the_sign_in_pause_tells_apart_the_people_behind_a_proxy(db, client):
    accounts.create("ada", "right", roles.Role.VIEWER, by="tests")

    def sign_in(password, forwarded, peer="127.0.0.1"):
        form = {"username": "ada", "password": password}
        return client.post("/sign-in/", form, REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded).status_code

    for _ in range(5):
        sign_in("wrong", "192.0.2.1")
    assert sign_in("right", "192.0.2.2, 192.0.2.1") == 429
    assert sign_in("right", "192.0.2.2", peer="192.0.2.1") == 429
    assert sign_in("right", "192.0.2.2") == 302


@pytest.fixture
def upstream(monkeypatch):
    """Serves `files` on loopback, with a redirect before them as the shared database has."""
    files = {"/tools.yml": CONFIG}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if self.path == "/latest.yml" else 200 if self.path in files else 404)
            self.send_header("Location", "/tools.yml")
            self.end_headers()
            self.wfile.write(files.get(self.path, "").encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        host = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("VORTEXUI_FETCH_HOSTS", host)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{host}/latest.yml", files
        server.shutdown()


def test_a_url_is_fetched_and_checked_upstream(upload, upstream):
    url, files = upstream
    dispatcher = (
        f"runner: dynamic, function: map_tool_to_destination, rules_module: tpv.rules, tpv_config_files: ['{url}']"
    )
    first = upload(f"execution:\n  default: tpv\n  environments:\n    tpv: {{{dispatcher}}}\n", name="job_conf.yml")
    assert first.files.get(role="config").text == CONFIG

    def checked():
        draft = drafts.check_upstream(first, by="ada")
        work()
        return fresh(draft)

    assert checked().run.problems[0].message == "Nothing has changed upstream."
    files["/tools.yml"] = CONFIG.replace("mem: 100", "mem: 900")
    assert "`align` would have nowhere to run" in checked().reviews_to.get().verdict
    files.clear()
    assert "could not be fetched: 404" in checked().run.problems[0].message


@pytest.mark.slow
def test_behind_an_https_proxy_with_a_broker_that_hangs(tmp_path):
    public = "https://vortex.example.org"
    with socket.create_server(("127.0.0.1", 0)) as silent:  # accepts connections, and never answers
        settings = {"VORTEXUI_URL": public, "VORTEXUI_AUTH_HEADER": "X-Remote-User"}
        settings["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{silent.getsockname()[1]}/0"
        with Server(tmp_path, "--no-workers", **settings) as server:

            def ask(path, body=None, **headers):
                headers = {"Host": "vortex.example.org", "X-Forwarded-Proto": "https"} | headers
                method = "POST" if body is not None else "GET"
                options = {"json": body, "headers": headers, "allow_redirects": False, "timeout": 30}
                return requests.request(method, server.url + path, **options)

            assert ask("/healthz").json()["broker"] == "failing"
            assert ask("/").headers["Location"].startswith("/sign-in/")
            page = ask("/", **{"X-Remote-User": "grace"})
            assert page.status_code == 200
            assert all(cookie.secure for cookie in page.cookies)
            assert ask("/people/", **{"X-Remote-User": "grace"}).status_code == 403
            assert ask("/", **{"X-Forwarded-Proto": "http"}).headers["Location"] == f"{public}/"

            token = {"Authorization": f"Token {server.token}"}
            files = [{"name": "tpv.yml", "text": CONFIG}]
            assert ask("/api/v1/revisions/", {"site": "lab", "files": files}, **token).json()["status"] == "queued"
            (trace,) = ask("/api/v1/traces/pasted/", {"site": "lab", "text": TEXT}, **token).json()
            link = ask(f"/api/v1/traces/{trace['id']}/shares/", {}, **token).json()["url"]
            assert link.startswith(f"{public}/")
            assert ask(link.removeprefix(public)).status_code == 200
