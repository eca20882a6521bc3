"""What the recorder costs Galaxy, and what its records cost us."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median, quantiles

from benchmarks.recording import Step, real_site, record
from benchmarks.server import Server, eventually
from benchmarks.workload import Workload


def overhead(load: Workload) -> Iterator[str]:
    """Each job is mapped with and without the hooks in one process, in alternating order."""
    work = load.scratch / "recorder"
    work.mkdir()
    calls: list[Step] = []
    for number, job in enumerate(load.samples, 1):
        calls += [{"job": job | {"id": str(number)}, "hooks": bool((number + turn) % 2)} for turn in range(2)]
    recording = record(work, [*real_site(load.before, work), *calls], "--sandbox")
    times: dict[bool, list[float]] = {True: [], False: []}
    for call, answer in zip(calls, recording.answers, strict=True):
        times[call["hooks"]].append(1000 * answer["seconds"])
    added = [hooked - plain for hooked, plain in zip(times[True], times[False], strict=True)]
    yield f"adds {median(added):.2f} ms (median of {len(added):,}) to a decision of {median(times[False]):.1f} ms"

    sizes = [len(json.dumps(line, separators=(",", ":"))) / 1000 for line in recording.lines()]
    yield f"a record has {median(sizes):.1f} KB (median), and 99% have at most {quantiles(sizes, n=100)[-1]:.1f} KB"

    with Server(load.scratch / "records", "--workers", "1") as server:
        start = time.perf_counter()
        server.run("import-jobs", "--site", "site", recording.folder)
        with closing(sqlite3.connect(server.data / "vortexui.sqlite3")) as database:
            eventually(lambda: not database.execute("SELECT 1 FROM traces_storedrecord WHERE exact IS NULL").fetchone())
            seconds = time.perf_counter() - start
            query = "SELECT sum(exact), avg(length(packed) + length(packed_check)) FROM traces_storedrecord"
            exact, stored = database.execute(query).fetchone()
    yield f"{len(sizes):,} records imported, loaded and replayed in {seconds:.0f} s; {exact:,} exact"
    yield f"a record is stored in {stored / 1000:.1f} KB, beside its job"
