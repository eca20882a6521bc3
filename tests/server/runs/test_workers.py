"""Faults and crowds, against real servers and workers."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from benchmarks.server import COMMAND, Server, children, eventually, free_port
from tests.support import CONFIG, job

pytestmark = pytest.mark.slow

# Each job takes a while, so that a review can be caught in the middle.
SLOW = CONFIG.replace("if: input_size > 500", "if: __import__('time').sleep(0.001)")
SHRUNK = SLOW.replace("max_accepted_mem: 500", "max_accepted_mem: 64")
JOBS = 1500


def prepare_review(server, site):
    before, after = (server.upload(site, {"tpv.yml": text})["id"] for text in (SLOW, SHRUNK))
    table = server.data / "jobs.jsonl"
    table.write_text("\n".join(job(size=20 + n / 100, id=str(n)).model_dump_json() for n in range(JOBS)))
    server.run("import-jobs", "--site", site, table)
    return {"before": before, "after": after, "probes": False}


def assert_done_once(server, review):
    record = server.ended("reviews", review["id"])
    assert (record["status"], record["verdict"]) == ("done", f"{JOBS:,} recorded jobs would no longer run")
    assert server.api(f"reviews/{review['id']}/jobs/")["count"] == JOBS


def assert_crowds_are_served(server):
    with ThreadPoolExecutor(4) as pool:
        uploads = list(pool.map(lambda n: server.upload("crowd", {"tpv.yml": f"{CONFIG}# {n % 2}"}), range(4)))
        list(pool.map(lambda each: server.api("deployments/", {"revision": each["id"]}), uploads))
    assert sorted(each["number"] for each in uploads) == [1, 2, 3, 4]
    assert [each["until"] is None for each in server.api("deployments/?site=crowd")["results"]] == [
        True,
        False,
        False,
        False,
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--workers", "1") as server:
        server.review = prepare_review(server, "lab")
        yield server


@pytest.mark.parametrize("victim", ["worker", "engine"])
def test_a_review_survives_kill_9(server, victim):
    review = server.api("reviews/", server.review)
    eventually(lambda: server.api(f"reviews/{review['id']}/")["progress"]["done"])
    (worker,) = (pid for pid, command in children(server.process.pid).items() if "worker bulk" in command)
    victims = [worker] if victim == "worker" else list(children(worker))
    assert victims
    for pid in victims:
        os.kill(pid, signal.SIGKILL)
    assert_done_once(server, review)


def test_a_restart_during_uploads_finishes_the_accepted_one_and_forgets_the_other(server):
    with socket.create_connection(("127.0.0.1", server.port)) as half:
        headers = f"Host: localhost\r\nAuthorization: Token {server.token}\r\nContent-Type: application/json\r\nContent-Length: 999"
        half.sendall(f'POST /api/v1/revisions/ HTTP/1.1\r\n{headers}\r\n\r\n{{"site": "restart", "files": ['.encode())
        accepted = server.api("revisions/", {"site": "restart", "files": [{"name": "a.yml", "text": CONFIG + "# new"}]})
        started = children(server.process.pid)
        server.process.kill()
        server.process.wait()
        for pid in started:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
    eventually(lambda: server.health() is None)
    server.start()
    assert server.ended("revisions", accepted["id"])["number"] == 1
    assert server.api("revisions/?site=restart")["count"] == 1


def test_people_upload_and_deploy_at_once(server):
    assert_crowds_are_served(server)


def test_push_prints_the_reviews_link_and_deploys(server, tmp_path):
    (config := tmp_path / "tpv.yml").write_text(CONFIG)
    flags = ("--site", "pushed", "--server", server.url, "--commit", "abc123", "--deploy")
    assert "Review" not in server.run("push", config, *flags, VORTEXUI_TOKEN=server.token)
    assert f"Review: {server.url}/reviews/" in server.run("push", config, *flags, VORTEXUI_TOKEN=server.token)
    deployed = server.api(f"revisions/{server.api('sites/pushed/')['deployed']}/")
    assert (deployed["number"], deployed["commit"]) == (2, "abc123")


def test_a_backup_restores(server, tmp_path):
    server.run("backup", tmp_path / "vortexui.sqlite3")
    with Server(tmp_path, "--no-workers") as restored:
        assert restored.api("jobs/?site=lab")["count"] == JOBS
        assert restored.api(f"revisions/{server.review['before']}/dump/")["tools"]["align"]["cores"] == 4


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/api/v1/schema/",
        "-H",
        f"Authorization: Token {server.token}",
    ]
    command += ["--checks", "not_a_server_error", "--max-examples", "15", "--seed", "1", "--phases", "coverage,fuzzing"]
    # Records take another kind of token, and JSON lines, which Schemathesis cannot write. See test_records.py.
    command += ["--exclude-path", "/api/v1/records/"]
    result = subprocess.run([*command, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]


def test_web_and_two_workers_share_only_postgresql_and_redis(postgres, tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed.")
    port = free_port()
    settings = {"DATABASE_URL": postgres, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
    with ExitStack() as stack:

        def start(*command, **options):
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def start_broker():
            return start("redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", "", cwd=tmp_path)

        broker, server = start_broker(), stack.enter_context(Server(tmp_path / "web", "--no-workers", **settings))
        assert server.health() == 503
        for number, queue in enumerate(["quick", "bulk", "bulk"]):
            start(*COMMAND, "worker", queue, env=server.env | {"VORTEXUI_DATA": str(tmp_path / str(number))})
        eventually(lambda: server.health() == 200)
        body = prepare_review(server, "lab")
        assert_done_once(server, server.api("reviews/", body))
        assert_crowds_are_served(server)

        broker.kill()
        broker.wait()
        trace = server.api("traces/", {"revision": body["before"], "job": {"tool": {"id": "align"}}})
        assert trace["status"] == "queued"
        start_broker()
        assert server.ended("traces", trace["id"])["outcome"] == "scheduled"
