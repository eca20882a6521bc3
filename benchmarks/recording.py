"""Runs the pretend Galaxy, and reads back what the recorder wrote in it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from traces.documents.files import ImportOptions
from traces.engine.client import Engine
from traces.sources.config import uploads
from traces.workflows import importing

CHECKOUT = Path(__file__).resolve().parent.parent
Step = dict[str, Any]


@dataclass
class Recording:
    answers: list[dict[str, Any]]  # one for each call
    warnings: list[str]
    folder: Path

    def lines(self, kind: str = "record") -> list[dict[str, Any]]:
        files = sorted(self.folder.glob("*.json*"))
        every = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        return [line for line in every if line["kind"] == kind]

    @property
    def results(self) -> list[dict[str, Any]]:
        return [{name: value for name, value in answer.items() if name != "seconds"} for answer in self.answers]


def record(work: Path, steps: Iterable[Step], *flags: str, python: str = sys.executable, **settings: str) -> Recording:
    """`work` holds the config's files."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("VORTEXUI_")}
    env = inherited | {"VORTEXUI_RECORD_DIR": str(work / "records"), "PYTHONPATH": str(CHECKOUT)} | settings
    ran = subprocess.run(
        [python, "-m", "benchmarks.pretend_galaxy", *flags],
        input="".join(f"{json.dumps(step)}\n" for step in [*steps, {"python": _WAIT_FOR_SPOOL}]),
        cwd=work,
        env=env,
        capture_output=True,
        text=True,
        timeout=600,
    )
    if ran.returncode:
        raise RuntimeError(ran.stderr[-3000:])
    answers = [answer for line in ran.stdout.splitlines() if (answer := json.loads(line))]
    warnings = [line for line in ran.stderr.splitlines() if line.startswith("vortexui_recorder")]
    return Recording(answers, warnings, Path(env["VORTEXUI_RECORD_DIR"]))


# In the sandbox only the spool's own thread can rename files.
_WAIT_FOR_SPOOL = """
import time
for spool in galaxy.spool._spools.values() if galaxy.spool else ():
    for _ in range(100):
        if spool._queued:
            time.sleep(0.05)
    if spool._writing.acquire(timeout=5):
        spool._writing.release()
"""


def real_site(config: Path, work: Path) -> list[Step]:
    """Copy a site's folder, which has a job_conf.yml, and return the steps that set its Galaxy up.

    Any query finds 28 rows of queue counts, as usegalaxy.org.au's rank code reads them, and psycopg2 finds nothing.
    """
    imported = importing.assemble(uploads.from_paths([config]), ImportOptions())
    for file in imported.files:
        (work / file.name).write_text(file.text)
    with Engine(imported.files) as engine:
        destinations = engine.destination_names[:14]
    rows = [
        [name, state, jobs, 4 * jobs, 15_000 * jobs]
        for place, name in enumerate(destinations)
        for state, jobs in (("queued", place * 7 % 5), ("running", 1 + place * 5 % 11))
    ]
    without_database = "import sys, unittest.mock; sys.modules['psycopg2'] = unittest.mock.MagicMock()"
    return [{"files": [file.name for file in imported.files], "live": {"rows": rows}, "python": without_database}]
