"""Whole traces, reviews and findings, word for word. `make golden` writes them anew; read the diff before you commit."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.sources.test_pasted_traces import TEXT
from tests.support import EXAMPLE

GOLDEN = Path(__file__).parent / "golden"
EDITS = {
    "shrunk": [
        ("destinations.yml", "max_accepted_mem: 750", "max_accepted_mem: 250"),
        ("tools.yml", "- disk-fast", "- fast-disk"),
        ("tools.yml", "    cores: 12\n", "    cores: 20\n"),
    ],
    "rules-edited": [
        ("tools.yml", "if: input_size < 0.5", "if: input_size < 2"),
        ("tools.yml", "jobs_per_user: 2", "jobs_per_user: 2\n    env: {THREADS: '4'}"),
        ("tools.yml", "Please sign in", "Sign in"),
        ("tools.yml", "  cat1:\n    mem: 1", "  cat1:\n    memory: 1"),
        ("job_conf.yml", "execution:\n", "tools: [{id: join1, environment: here}]\nexecution:\n"),
        ("job_conf.yml", "  environments:\n", "  environments:\n    here: {runner: local}\n"),
    ],
}
COMMANDS = {
    "scheduled-by-chance.txt": "explain example --tool quick_align --input-size 6",
    "scheduled-on-high-memory.txt": "explain example --tool assemble_genome --input-size 25 --user ada@example.org",
    "capped-in-a-course.md": "explain example --tool sort1 --input-size 20 --roles training-rna --format markdown",
    "in-a-pool.txt": "explain example --tool fold_protein --user ada@example.org --fact pool.gpu_share.gpus=1",
    "unplaced-by-a-tag.txt": "explain example --tool stitch_tiles --input-size 3",
    "unplaced-by-limits.txt": "explain example --tool assemble_transcripts --input-size 120",
    "refused.txt": "explain example --tool assemble_transcripts --input-size 180",
    "deferred.txt": "explain example --tool long_align --input-size 12 --roles ocean-lab --fact allocation_left=0",
    "crashed.txt": "explain example --tool cluster_cells --input-size 55",
    "undecided.txt": "explain example --tool classify_reads --input-size 2",
    "past-tpv.txt": "explain mistakes --tool upload1",
    "with-findings.txt": "explain mistakes --tool assemble --input-size 20 --roles course staff",
    "pasted.txt": "explain --pasted pasted.txt",
    "findings.txt": "lint mistakes",
    "findings-in-a-foreign-file.txt": "lint mistakes --foreign earlier.yml --show-foreign",
    "review-of-jobs.txt": "diff example shrunk --jobs jobs.csv",
    "review-by-probes.md": "diff example rules-edited --format markdown",
    "metrics.txt": "replay example --jobs jobs.csv --format metrics",
}


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    shutil.copytree(GOLDEN / "inputs", tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLE, tmp_path / "example")
    for name, edits in EDITS.items():
        shutil.copytree(EXAMPLE, tmp_path / name)
        for file, old, new in edits:
            path = tmp_path / name / file
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
    (tmp_path / "pasted.txt").write_text(TEXT)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_is_that_of_its_golden_file(name, inputs, command):
    result = command(*shlex.split(COMMANDS[name]))
    output = f"$ vortexui {COMMANDS[name]}\n\n{result.out}\nExit {result.status}\n"
    if os.environ.get("RENEW_GOLDEN"):
        (GOLDEN / name).write_text(output)
    assert output == (GOLDEN / name).read_text()
