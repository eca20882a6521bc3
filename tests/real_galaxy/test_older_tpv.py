"""The recorder in the other series of TPV 3, which are installed for the test."""

import json
import subprocess
import sys

import pytest

from benchmarks.recording import CHECKOUT
from tests.real_galaxy.installation import UV
from tests.recorder.test_recorder import JOBS


@pytest.mark.parametrize("version", ["3.0.0", "3.1.3", "3.2.1"])
def test_it_changes_no_decision_and_each_replays(galaxy, command, tmp_path, version):
    install = [UV, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, f"total-perspective-vortex=={version}"], check=True)
    path = f"{tmp_path}:{CHECKOUT}"
    recording = galaxy(*JOBS, PYTHONPATH=path)
    assert recording.results == galaxy(*JOBS, flags=["--without-recorder"], PYTHONPATH=path).results
    assert (recording.warnings, recording.lines("config")[0]["tpv_version"]) == ([], version)
    replayed = command("replay", "--records", recording.folder).out.splitlines()
    assert [json.loads(line)["exact"] for line in replayed] == [True] * len(JOBS)
