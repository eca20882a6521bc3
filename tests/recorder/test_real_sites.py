"""Real sites' configs decide the same with and without the recorder. They run in the sandbox, which has no network.

The configs are not ours to ship. SITE_CONFIGS names a folder with SITE/config/ and SITE/jobs.jsonl for each.
"""

import json
import os
from pathlib import Path

import pytest

from benchmarks.recording import real_site, record

SITES = sorted(Path(folder).glob("*/jobs.jsonl")) if (folder := os.environ.get("SITE_CONFIGS")) else []
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("jobs", SITES, ids=lambda jobs: jobs.parent.name)
def test_a_real_site_decides_the_same_and_replays_exactly(jobs, tmp_path, command):
    steps = real_site(jobs.parent / "config", tmp_path)
    lines = jobs.read_text().splitlines()
    steps += [{"job": json.loads(line) | {"id": str(number)}} for number, line in enumerate(lines, 1)]
    recording = record(tmp_path, steps, "--sandbox")
    assert recording.warnings == []
    assert recording.results == record(tmp_path, steps, "--sandbox", "--without-recorder").results
    decisions = [json.loads(line) for line in command("replay", "--records", recording.folder).out.splitlines()]
    assert [decision["exact"] for decision in decisions] == [True] * len(lines)
    assert [decision["destination"] for decision in decisions] == [answer.get("id") for answer in recording.answers]
