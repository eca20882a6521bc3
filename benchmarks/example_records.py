"""Has the real recorder make the example site's records anew. `make example-records` runs it."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.recording import CHECKOUT, Step, record

EXAMPLE = CHECKOUT / "traces/example"
FILES = ["community.yml", "defaults.yml", "tools.yml", "people.yml", "destinations.yml"]
START = 1_800_000_000  # the example site moves the last record to the present
JOBS = 60
FIRST_ID = 5001
_SHED = "shed.example.org/repos"
_TREE = f"{_SHED}/trees/build_tree/build_tree/1.4"
_FOLD = f"{_SHED}/proteins/fold_protein/fold_protein/2.3"
_ASSEMBLE = f"{_SHED}/assembly/assemble_genome/assemble_genome/3.1"
_USUAL = [
    f"{_SHED}/mapping/quick_align/quick_align/2.4",
    f"{_SHED}/mapping/long_align/long_align/2.2",
    f"{_SHED}/variants/call_variants/call_variants/1.0",
    f"{_SHED}/cells/cluster_cells/cluster_cells/1.9",
    f"{_SHED}/imaging/stitch_tiles/stitch_tiles/1.2",
    _ASSEMBLE,
    "sort1",
    "cat1",
]


def _job(number: int, tool: str, size_gb: float, person: int, own_jobs: int = 0) -> dict[str, object]:
    return {
        "id": str(FIRST_ID + number),
        "tool": {"id": tool, "version": tool.partition("/")[2].rpartition("/")[2] or "1.0"},
        "user": {"id": person, "email": f"user{person}@example.org", "username": f"user{person}"},
        "inputs": [{"name": "input", "size_gb": size_gb, "extension": "fastq", "hda_id": number + 1}],
        "queue": {"user_tool_jobs": own_jobs},
        "seed": number,
    }


def _steps() -> Iterator[Step]:
    dice = random.Random(1)
    yield {"files": FILES, "limits": {"destination_user_concurrent_jobs": {"cluster": 4}}, "at": START}
    for number in range(JOBS):
        size = round(dice.lognormvariate(1.5, 1.5), 2)
        yield {"job": _job(number, dice.choice(_USUAL), size, dice.randrange(1, 40)), "at": START + number * 2400}
    # In the last half hour: a job that waits and then runs, and three that are still waiting at the end.
    last = START + JOBS * 2400
    for number in range(2):
        yield {"job": _job(JOBS + number, _FOLD, 0.1, 9), "at": last + number}
    yield {"job": _job(JOBS + 2, _ASSEMBLE, 4, 21), "held": True, "at": last + 5}
    for second in range(10, 1800, 10):
        if second <= 600:
            yield {"job": _job(JOBS + 3, _TREE, 1, 15, own_jobs=2 if second < 600 else 1), "at": last + second}
        if second >= 300:
            yield {"job": _job(JOBS + 4, _TREE, 2, 15, own_jobs=2), "at": last + second + 1}
        yield {"job": _job(JOBS + 5, _FOLD, 0.2, 9), "at": last + second + 2}


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        for name in FILES:
            shutil.copy(EXAMPLE / name, work)
        made = record(Path(work), _steps())
        lines = "".join(file.read_text() for file in sorted(made.folder.glob("*.json*")))
    (EXAMPLE / "records.jsonl").write_text(lines)


if __name__ == "__main__":
    main()
