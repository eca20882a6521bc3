"""A large site's month. `BENCHMARK_POSTGRES_URL` names a server in which a superuser may create a database."""

import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote

import psycopg
import requests

from benchmarks.recording import real_site, record
from benchmarks.server import COMMAND, Server, eventually, family, free_port
from benchmarks.service import milliseconds, page_time
from benchmarks.workload import Workload, texts
from traces.engine.parallel import chunks

SEED = 1999
SIZES = (200_000, 2_000_000)
MEASURED = 300_000
RECORDS = 8000
STEADY_SECONDS = 20
IMPORTED = 1_200_000


@contextmanager
def _database() -> Iterator[str]:
    server = os.environ["BENCHMARK_POSTGRES_URL"]
    name = f"benchmark_{os.urandom(4).hex()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def _running(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _jobs_that_ran(load: Workload, count: int, prefix: str = "") -> Path:
    """One in twenty has failed. Those of the oldest three days have a tool, a user and a destination of their own."""
    dice = random.Random(0)
    path = load.scratch / "ran.jsonl"
    with path.open("w") as file:
        for number in range(1, count + 1):
            age = dice.uniform(0, 30)
            end = dice.choices(["ok", "error", "killed"], [95, 3, 2])[0]
            ran = {
                "id": f"{prefix}{number}",
                "time": (datetime.now(UTC) - timedelta(days=age)).isoformat(),
                "destination": dice.choice(["slurm", "slurm", "pulsar-mel2", "pulsar-QLD"]),
                "galaxy": {"state": "ok" if end == "ok" else "error"},
            }
            if not prefix:
                used = {"mem_gb": dice.uniform(0.1, 3), "runtime_s": 600, "cpu_s": 500}
                ran["usage"] = used | {"out_of_memory": end == "killed"}
            if age > 27:
                ran["tool"] = {"id": f"toolshed.example.org/repos/lab/bygone/bygone/1.{number % 3}"}
                ran["user"] = {"email": "former@example.org"}
                ran["destination"] = "retired"
            print(json.dumps(load.samples[number % len(load.samples)] | ran), file=file)
    return path


def _replay_is_done(server: Server, after: int = 0) -> None:
    def is_done() -> bool:
        newest = server.api("replays/")["results"][0]
        return bool(newest["id"] > after and newest["status"] == "done")

    eventually(is_done, 900, 0.2)


def _seconds(action: Callable[[], object]) -> float:
    return milliseconds(action) / 1000


def _megabytes(pid: int) -> int:
    """Return the highest peak of one process."""
    statuses = (Path(f"/proc/{member}/status").read_text() for member in family(pid))
    return max(int(found[1]) for status in statuses if (found := re.search(r"VmHWM:\s*(\d+)", status))) // 1024


def _cpu_seconds(pid: int) -> float:
    rows = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in family(pid))
    return sum(int(row[11]) + int(row[12]) for row in rows) / os.sysconf("SC_CLK_TCK")


def month(load: Workload) -> Iterator[str]:
    """The web server and each worker have a data folder of their own, and share only PostgreSQL and Redis."""
    with ExitStack() as stack:
        url = stack.enter_context(_database())
        port = free_port()
        stack.enter_context(_running("redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""))
        shared = {"DATABASE_URL": url, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0", "VORTEXUI_SECRET_KEY": "b"}
        server = stack.enter_context(Server(load.scratch / "web", "--no-workers", **shared))
        workers = [
            stack.enter_context(_running(*COMMAND, "worker", queue, env=server.env | {"VORTEXUI_DATA": str(folder)}))
            for queue, folder in zip(("quick", "bulk", "bulk"), map(load.scratch.joinpath, "abc"), strict=True)
        ]
        before, after = (server.upload("site", texts(side))["id"] for side in (load.before, load.after))
        server.api("deployments/", {"revision": before})
        server.run("import-jobs", "--site", "site", _jobs_that_ran(load, SEED))
        _replay_is_done(server)
        session = server.signed_in()
        eventually(lambda: "jobs measured" in session.get(f"{server.url}/sites/site/sizing/").text)
        with psycopg.connect(url, autocommit=True) as database:
            for size in SIZES:
                seeding = [sys.executable, "-m", "benchmarks.seeding", str(size), str(MEASURED * (size == SIZES[-1]))]
                subprocess.run(seeding, env=server.env, check=True)
                (used,) = database.execute("SELECT pg_database_size(current_database())").fetchone() or (0,)
                yield f"{size:,} jobs: {used / size / 1000:.1f} KB a job on disk, with its replay"
                yield from _pages(server, session, load, before)
                yield from _new_jobs(server, load, str(size))
                yield from _reviews(server, load, before, after if size == SIZES[0] else None)
                web, worker = _megabytes(server.process.pid), max(_megabytes(one.pid) for one in workers)
                yield f"  the largest process took {web} MB on the web server, and {worker} MB on a worker"
        yield from _sizing(server, session, load)


def _settled(server: Server, session: requests.Session, path: str) -> str:
    """Open the page until no part of it waits for a worker, and return its address."""

    def look() -> str | None:
        page = session.get(server.url + path)
        return None if 'id="progress"' in page.text or "hx-select" in page.text else page.url

    return eventually(look, 900, 1).removeprefix(server.url)


def _pages(server: Server, session: requests.Session, load: Workload, revision: int) -> Iterator[str]:
    day = f"{datetime.now(UTC) - timedelta(days=9):%Y-%m-%d}"
    user = next(job["user"]["email"] for job in load.samples if "user" in job)
    tools = ",".join(list(dict.fromkeys(job["tool"]["id"] for job in load.samples))[:10])
    replay = server.api("replays/")["results"][0]["id"]
    pages = {
        "Home": "",
        "a tool with a tenth of the jobs": "tool/?tool=bygone",
        "a tool with many rules": "tool/?tool=bwa_mem",
        "a destination": f"/revisions/{revision}/entry/?kind=destinations&key=slurm",
        "a workshop of ten tools": f"workshop/?roles=training-day&size=5&tools={quote(tools)}",
        "a job's trace": "jobs/?q=100123",
        "a search": "search/?q=bygone",
    }
    lists = {
        "all": "",
        "one day": f"since={day}&until={day}",
        "a user": f"q={user}",
        "a tool": "q=bwa",
        "most tools": "q=toolshed",
        "no match": "q=nothing-has-this",
        "failed": "happened=failed",
        "killed": "happened=killed",
        "an outcome": f"replay={replay}&outcome=unplaced",
    }
    far_back = {"a tool": "q=bygone", "a user": "q=former", "a destination": "q=retired"}
    far_back["a tool's failures"] = "q=bygone&happened=failed"
    for title, paths in {"pages": pages, "job lists": lists, "job lists that lie far back": far_back}.items():
        start = "/sites/site/" if paths is pages else "/sites/site/jobs/?"
        ready = {
            name: _settled(server, session, path if path[:1] == "/" else start + path) for name, path in paths.items()
        }
        yield f"  {title}, in ms: " + "; ".join(
            f"{name} {page_time(server, session, path):.0f}" for name, path in ready.items()
        )


def _new_jobs(server: Server, load: Workload, prefix: str) -> Iterator[str]:
    earlier = server.api("replays/")["results"][0]["id"]
    start = time.perf_counter()
    server.run("import-jobs", "--site", "site", _jobs_that_ran(load, 10, f"{prefix}-"))
    _replay_is_done(server, after=earlier)
    yield f"  10 new jobs are imported and in the figures after {time.perf_counter() - start:.1f} s"


def _reviews(server: Server, load: Workload, before: int, after: int | None) -> Iterator[str]:
    files = texts(load.before)
    tool = load.samples[0]["tool"]["id"].rpartition("/")[0]
    last = next(name for name in reversed(files) if re.search(r"^tools:\n", files[name], re.MULTILINE))
    files[last] = re.sub(
        r"^tools:\n", f"tools:\n  {tool}/.+:\n    cores: 3\n", files[last], count=1, flags=re.MULTILINE
    )
    changes = {"one tool's entry": server.upload("site", files)["id"], "the given change": after}
    for name, revision in changes.items():
        if revision:
            start = time.perf_counter()
            asked = server.api("reviews/", {"before": before, "after": revision})
            counted = server.ended("reviews", asked["id"], 3600, 0.3)["review"]["tally"]["recorded"]
            mapped = counted["total"] - counted.get("proven", 0)
            yield f"  a review of {name} took {time.perf_counter() - start:.0f} s, and mapped {mapped:,} jobs"


def _sizing(server: Server, session: requests.Session, load: Workload) -> Iterator[str]:
    """Open Sizing with the figures of the first jobs, while new ones are being worked out."""
    yield f"Sizing on {MEASURED:,} measured jobs: {page_time(server, session, '/sites/site/sizing/'):.0f} ms"
    path = f"/sites/site/tool/?tool={load.samples[1]['tool']['id'].rpartition('/')[0]}"
    eventually(lambda: "<polyline" in session.get(server.url + path).text)
    yield f"the page of a tool with {MEASURED // 3:,} of them: {page_time(server, session, path):.0f} ms"


def _records(load: Workload) -> tuple[str, list[str]]:
    """Return the config's line, and so many records' of other jobs."""
    work = load.scratch / "intake"
    work.mkdir()
    steps = [{"job": job | {"id": str(number)}} for number, job in enumerate(load.samples[:250], 1)]
    recording = record(work, [*real_site(load.before, work), *steps], "--sandbox")
    made = recording.lines()
    records = []
    for number in range(RECORDS):
        line = made[number % len(made)]
        records.append(json.dumps(line | {"id": f"{number:032x}", "job": line["job"] | {"id": str(number)}}))
    return json.dumps(recording.lines("config")[0]), records


def intake(load: Workload) -> Iterator[str]:
    config, records = _records(load)
    with _database() as url:
        for name, settings, pace in (("PostgreSQL", {"DATABASE_URL": url}, 200), ("SQLite", {}, 50)):
            with Server(load.scratch / name, "--workers", "1", **settings) as server:
                revision = server.upload("site", texts(load.before))["id"]
                server.make("traces", revision=revision, job=load.samples[0])
                steady = [config, *records[: pace * STEADY_SECONDS]]
                yield f"{name}, steadily: {_taken_in(server, load, revision, chunks(steady, pace), pause=1)}"
                rest = chunks(records[-RECORDS // 2 :], 200)
                yield f"{name}, at full speed: {_taken_in(server, load, revision, rest, pause=0)}"


def _taken_in(server: Server, load: Workload, revision: int, batches: Iterable[list[str]], pause: float) -> str:
    """`pause` is the least time from the start of one batch to that of the next."""
    headers = {"Authorization": f"Token {server.run('token', '--recorder', 'site').strip()}"}
    sent: list[int] = []

    def send() -> None:
        for batch in batches:
            time.sleep(max(0, start + len(sent) * pause - time.perf_counter()))
            body = "\n".join(batch)
            requests.post(f"{server.url}/api/v1/records/", body, headers=headers, timeout=120).raise_for_status()
            sent.append(len(batch))

    sender = threading.Thread(target=send)
    start = time.perf_counter()
    sender.start()
    traces: list[float] = []
    while sender.is_alive():
        traces.append(milliseconds(lambda: server.make("traces", revision=revision, job=load.samples[len(traces)])))
        sender.join(0.5)
    rate = sum(sent) / (time.perf_counter() - start)
    return f"{rate:.0f} records a second are stored, while a trace takes {median(traces):.0f} ms (median)"


def beside_an_import(load: Workload) -> Iterator[str]:
    with Server(load.scratch / "import", "--workers", "1") as server:
        start = time.perf_counter()
        files = [{"name": name, "text": text} for name, text in texts(load.before).items()]
        revision = server.api("revisions/", {"site": "site", "files": files})["id"]
        eventually(lambda: server.api(f"revisions/{revision}/")["number"])
        usable = time.perf_counter() - start
        server.ended("revisions", revision)
        linted = time.perf_counter() - start
        yield f"a new revision can be used after {usable:.1f} s, and is linted after {linted:.1f} s"
        time.sleep(3)
        cpu = _cpu_seconds(server.process.pid)
        time.sleep(10)
        yield f"an idle server takes {(_cpu_seconds(server.process.pid) - cpu) * 10:.1f}% of a core"
        waits = []
        with _running(*COMMAND, "import-jobs", "--site", "site", load.jobs(IMPORTED), env=server.env) as importing:
            while importing.poll() is None:
                waits.append(_seconds(lambda: server.api("traces/", {"revision": revision, "job": load.samples[0]})))
                time.sleep(0.5)
        log = (server.data / "vortexui.sqlite3-wal").stat().st_size / 1e6
        yield f"beside an import of {IMPORTED:,} jobs, a write waited at most {max(waits):.1f} s"
        yield f"SQLite's log then has {log:.0f} MB"
