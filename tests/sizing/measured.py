"""Made-up jobs with their usage."""

import json
import random

from tests.repositories import write
from tests.support import job

FOLD = "shed.example.org/repos/lab/fold/fold"
CONFIG = f"""\
tools:
  {FOLD}/.*:
    cores: 2
    mem: 40
    rules:
      - id: big
        if: input_size > 5
        mem: 60
destinations:
  local: {{runner: local, max_accepted_mem: 45}}
  big: {{runner: local, min_accepted_mem: 46}}
"""


def measured(tool=f"{FOLD}/1.0", count=120, peak=lambda size: 4 + 2 * size, **more):
    dice = random.Random(1)
    for number in range(count):
        size = dice.uniform(0, 9)
        used = {"mem_gb": peak(size) * dice.uniform(0.8, 1), "runtime_s": 3600, "cpu_s": 5000} | more
        yield job(tool, size, id=f"{tool[-8:]}-{number}", usage=used, user={"email": f"u{number % 2}@example.org"})


def job_file(folder, rows):
    write(folder, {"jobs.jsonl": "".join(json.dumps(row.as_given()) + "\n" for row in rows)})
    return folder / "jobs.jsonl"
