"""Clean-up, undoing and site deletion, with a real server and workers on PostgreSQL and Redis."""

import shutil
import subprocess
from datetime import UTC, datetime

import psycopg
import pytest

from benchmarks.server import Server, eventually, free_port
from tests.support import CONFIG

OLD, RECENT = 1200, 30


@pytest.fixture
def server(postgres, tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed.")
    port = free_port()
    command = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    settings = {"DATABASE_URL": postgres, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tmp_path) as broker:
        try:
            with Server(tmp_path / "data", "--workers", "1", **settings) as running:
                yield running
        finally:
            broker.kill()


def import_jobs(server, site, *flags, size=20):
    times = ["2020-01-01"] * OLD + [datetime.now(UTC).isoformat()] * RECENT
    table = server.data / "jobs.csv"
    table.write_text("id,tool,size_gb,time\n" + "".join(f"{n},align,{size},{time}\n" for n, time in enumerate(times)))
    server.run("import-jobs", "--site", site, table, *flags)
    return server.api(f"job-imports/?site={site}")["results"][0]["id"]


def newest_metrics(server, site):
    return server.ended("replays", server.api(f"replays/?site={site}")["results"][0]["id"])["metrics"]


def change_settings(server, site, **form):
    session = server.signed_in()
    form["csrfmiddlewaretoken"] = session.cookies["csrftoken"]
    assert session.post(f"{server.url}/sites/{site}/settings/", form, allow_redirects=False).status_code == 302


def test_cleanup_and_site_deletion_take_what_is_due_and_keep_the_neighbour(server, postgres):
    revision = server.upload("lab", {"tpv.yml": CONFIG})["id"]
    kept = server.upload("neighbour", {"tpv.yml": CONFIG})["id"]
    import_jobs(server, "lab")
    wrong = import_jobs(server, "lab", "--overwrite", size=1)
    assert newest_metrics(server, "lab")["destinations"].keys() == {"small"}
    server.api(f"job-imports/{wrong}/undo/", {})
    assert newest_metrics(server, "lab")["destinations"].keys() == {"large"}

    import_jobs(server, "lab", size=2)
    change_settings(server, "lab", action="keep", keep_jobs_days="30")
    server.run("cleanup")
    assert server.api("jobs/?site=lab")["count"] == newest_metrics(server, "lab")["jobs"] == RECENT

    with psycopg.connect(postgres, autocommit=True) as database:

        def rows(table):
            return database.execute(f"SELECT count(*) FROM traces_{table}").fetchone()[0]

        assert rows("sparerecord") == RECENT
        blobs = rows("blob")
        slow = CONFIG.replace("if: input_size > 500", "if: __import__('time').sleep(0.1)")
        review = server.api("reviews/", {"before": revision, "after": server.upload("lab", {"tpv.yml": slow})["id"]})
        eventually(lambda: server.api(f"reviews/{review['id']}/")["status"] != "queued")
        change_settings(server, "lab", action="delete", name="lab")

        assert server.make("traces", revision=kept, job={"tool": {"id": "align"}})["outcome"] == "scheduled"
        assert server.make("replays", site="neighbour", revision=kept)["status"] == "done"  # the bulk worker goes on
        for table in ("job", "jobimport", "sparerecord", "replayedjob", "review", "reviewedjob"):
            assert (table, rows(table)) == (table, 0)
        assert (rows("site"), rows("revision"), rows("blob")) == (1, 1, blobs)
    assert "Traceback" not in (server.data / "log").read_text()
