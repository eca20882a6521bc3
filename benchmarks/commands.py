"""Benchmarks of the engine and the commands that need no server."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.server import COMMAND, family
from benchmarks.workload import Workload
from traces.documents.files import ConfigFile, ImportOptions
from traces.documents.job import Tool
from traces.engine.client import Engine
from traces.sources.config import uploads
from traces.table import building
from traces.workflows import importing, linting


def measure(*arguments: object, env: dict[str, str] | None = None) -> tuple[float, int, int]:
    """Return seconds, and the peak resident MB of the command and of its largest engine."""
    start = time.perf_counter()
    peaks = dict[int, int]()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, env=env)
    while process.poll() is None:
        for pid in family(process.pid):
            try:
                status = Path(f"/proc/{pid}/status").read_text()
            except OSError:  # it has just ended
                continue
            if peak := re.search(r"VmHWM:\s*(\d+)", status):
                peaks[pid] = int(peak[1]) // 1024
        time.sleep(0.05)
    if process.returncode == 2:
        raise SystemExit(f"vortexui {arguments[0]} could not use its input.")
    return time.perf_counter() - start, peaks.pop(process.pid, 0), max(peaks.values(), default=0)


def _spread(seconds: list[float]) -> str:
    return f"{median(seconds):.1f} s (median of {len(seconds)}, {min(seconds):.1f} to {max(seconds):.1f})"


def explain(load: Workload) -> Iterator[str]:
    job = ("--tool", load.samples[0]["tool"]["id"], "--input-size", 6)
    runs = [measure("explain", load.before, *job) for _ in range(11)]
    yield f"{_spread([run[0] for run in runs])}; engine {max(run[2] for run in runs)} MB"


def _milliseconds_a_job(load: Workload, count: int, *flags: str, run_again: bool = False) -> float:
    def seconds(jobs: int) -> float:
        listed = load.jobs(jobs, run_again=run_again)
        return measure("replay", load.before, "--jobs", listed, "--processes", 1, *flags)[0]

    seconds(1)  # which fills the cache, so that both runs start alike
    return (seconds(count + 1) - seconds(1)) / count * 1e3


def mapping(load: Workload) -> Iterator[str]:
    plain = _milliseconds_a_job(load, 1000, "--plain")
    for name, run_again in (("no two alike", False), ("run again on other inputs", True)):
        fast = _milliseconds_a_job(load, 10_000, run_again=run_again)
        yield f"{name}: {fast:.2f} ms a job against {plain:.1f} ms plain, {plain / fast:.1f} times"


def table(load: Workload) -> Iterator[str]:
    with importing.assemble(uploads.from_paths([load.before]), ImportOptions()).engine() as engine:
        seconds = []
        for sample in load.samples[:41]:
            start = time.perf_counter()
            list(building.tables(engine, [Tool.by_id(sample["tool"]["id"])]))
            seconds.append(time.perf_counter() - start)
    yield f"one tool in {median(seconds[1:]):.2f} s (median of 40), the slowest in {max(seconds[1:]):.2f} s"
    whole, command, largest = measure("table", load.before, "--format", "json")
    yield f"all tools in {whole:.0f} s; command {command} MB, engine {largest} MB"


def review_without_jobs(load: Workload) -> Iterator[str]:
    yield f"{measure('diff', load.before, load.after)[0]:.0f} s"


def _review(load: Workload, count: int) -> tuple[float, int, int]:
    return measure("diff", load.before, load.after, "--jobs", load.jobs(count), "--format", "json")


def review(load: Workload) -> Iterator[str]:
    # In turns, so that a machine whose speed drifts treats both alike.
    reviews = [_review(load, 10_000)[0]]
    plain = 0.0
    for side in (load.before, load.after):
        plain += measure("replay", side, "--jobs", load.jobs(10_000), "--processes", 1, "--plain")[0]
        reviews.append(_review(load, 10_000)[0])
    yield f"10,000 jobs in {_spread(reviews)} against {plain:.0f} s for two plain replays"
    yield f"{plain / median(reviews):.1f} times as fast"


def review_at_scale(load: Workload) -> Iterator[str]:
    small = _review(load, 10_000)[0]
    (large, command, engine) = _review(load, 100_000)
    yield f"100,000 jobs in {large:.0f} s, {large / small:.1f} times 10,000; command {command} MB, engine {engine} MB"


def loading(load: Workload) -> Iterator[str]:
    def seconds(files: list[ConfigFile]) -> float:
        start = time.perf_counter()
        with Engine(files) as engine:
            linting.findings(engine)
            engine.dump()
        return time.perf_counter() - start

    files = importing.assemble(uploads.from_paths([load.before]), ImportOptions()).files
    # Ten of each Tool Shed entry, under ten owners.
    entry = re.compile(r"^  \S+/repos/.*\n(?:(?:   .*|\s*#.*|\s*)\n)*", re.MULTILINE)

    def tenfold(found: re.Match[str]) -> str:
        return found[0] + "".join(found[0].replace("/repos/", f"/repos/copy{n}-") for n in range(9))

    large = [file.model_copy(update={"text": entry.sub(tenfold, file.text)}) for file in files]
    sizes = [sum(len(file.text) for file in each) for each in (files, large)]
    once = seconds(files)
    tenfolded = seconds(large)
    yield f"{once:.1f} s; {sizes[1] / sizes[0]:.1f} times the size, {tenfolded / once:.1f} times as long"
