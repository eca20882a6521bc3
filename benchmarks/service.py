"""Benchmarks of a running server, on its default set-up."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median, quantiles
from urllib.parse import quote

import requests

from benchmarks.commands import measure
from benchmarks.server import Server, eventually
from benchmarks.workload import Workload, texts

CLIENTS = 20
CROWD_SECONDS = 60


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def page_time(server: Server, session: requests.Session, path: str) -> float:
    return median(milliseconds(lambda: session.get(server.url + path).raise_for_status()) for _ in range(7))


def _browser_paths(revision: int, tool: str) -> list[str]:
    pages = ["", "entries/", "entries/?q=bwa", "entry/?kind=tools&key=default", "destinations/", "tags/", "findings/"]
    pages += ["tag/?name=pulsar", f"entries/?q={quote(tool)}", "files/tools.yml"]
    return [f"/revisions/{revision}/{page}" for page in pages]


def pages(load: Workload) -> Iterator[str]:
    with Server(load.scratch / "pages") as server:
        revision = server.upload("site", texts(load.before))["id"]
        session = server.signed_in()
        asked = (partial(server.make, "traces", revision=revision, job=job) for job in load.samples[:41])
        times = list(map(milliseconds, asked))[1:]
        yield f"a trace in {median(times):.0f} ms (median of 40), slowest {max(times):.0f} ms"
        tool = load.samples[0]["tool"]["id"]
        by_page = {path: page_time(server, session, path) for path in _browser_paths(revision, tool)}
        slowest = max(by_page, key=by_page.__getitem__)
        yield f"browser pages in {median(by_page.values()):.0f} ms, slowest {by_page[slowest]:.0f} ms ({slowest})"
        access = partial(server.make, "access-checks", revision=revision, tool=tool)
        yield f"access for one tool in {milliseconds(access):.0f} ms"


def crowd(load: Workload) -> Iterator[str]:
    with Server(load.scratch / "crowd") as server:
        before, after = (server.upload("site", texts(each))["id"] for each in (load.before, load.after))
        server.run("import-jobs", "--site", "site", load.jobs(10_000))
        sessions = [server.signed_in() for _ in range(CLIENTS)]
        paths = ["/sites/site/", "/sites/site/jobs/", *_browser_paths(before, load.samples[0]["tool"]["id"])]
        review = server.api("reviews/", {"before": before, "after": after})
        deadline = time.monotonic() + CROWD_SECONDS
        times = list[float]()
        errors = list[object]()

        def client(number: int) -> None:
            while time.monotonic() < deadline:
                number += CLIENTS + 1
                try:
                    trace = server.make("traces", 0.25, revision=before, job=load.samples[number % len(load.samples)])
                    errors.extend(trace["problems"])
                    for url in (trace["url"], server.url + paths[number % len(paths)]):
                        response = sessions[number % CLIENTS].get(url, allow_redirects=False)
                        times.append(response.elapsed.total_seconds() * 1e3)
                        errors.extend([response.status_code] if response.status_code != 200 else [])
                except (requests.RequestException, TimeoutError) as error:
                    errors.append(error)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, range(CLIENTS)))
        during = server.api(f"reviews/{review['id']}/")["status"]
        yield f"review {during} after the minute; it ended {server.ended('reviews', review['id'], 900)['status']}"
        yield f"{len(times) // 2} traces and {len(times)} pages, {len(errors)} errors {errors[:3] or ''}"
        yield f"pages in {median(times):.0f} ms, 95% within {quantiles(times, n=20)[-1]:.0f} ms"


def large_site(load: Workload) -> Iterator[str]:
    with Server(load.scratch / "large") as server:
        server.upload("site", texts(load.before))
        seconds, peak, _ = measure("import-jobs", "--site", "site", load.jobs(100_000), env=server.env)
        yield f"100,000 jobs imported in {seconds:.0f} s and {peak} MB"
        eventually(lambda: server.api("replays/")["results"][0]["status"] == "done", 900, 2)
        yield f"home page in {page_time(server, server.signed_in(), '/sites/site/'):.0f} ms"
