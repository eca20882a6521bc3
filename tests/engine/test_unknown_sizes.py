"""A job whose source gave no input size is not a job of 0 GB."""

import json

import pytest

from tests.support import CONFIG, fresh, job, recorded, work
from traces.documents.job import Used
from traces.lint import site_findings
from traces.server.jobs.actions import jobs
from traces.server.sizing.actions import sizing
from traces.text import wording

SIZELESS = job(unknown=["inputs"])


def config_with(field):
    return f"tools:\n  align:\n    {field}\ndestinations:\n  cluster: {{runner: slurm}}\n"


READERS = {
    "condition": "rules: [{if: input_size >= 1, mem: 32}]",
    "bare_condition": "rules: [{if: input_size, mem: 32}]",
    "value": "mem: input_size",
    "formula": "mem: max(4, 2 * input_size)",
    "template": "env: {SIZE: '{input_size}'}",
    "helper": "mem: helpers.input_size(job) + 1",
    "other_helper": "mem: helpers.get_input_size(job)",
    "datasets": "mem: sum(given.dataset.get_size() for given in job.input_datasets)",
    "caught": 'mem: "try:\\n  need = input_size * 2\\nexcept Exception:\\n  need = 1\\nneed"',
}


@pytest.mark.parametrize("plain", [False, True])
def test_code_that_reads_an_unknown_size_leaves_the_job_undecided(load, plain):
    tools = "".join(f"  {name}$:\n    {field}\n" for name, field in READERS.items())
    engine = load(f"tools:\n{tools}destinations:\n  cluster: {{runner: slurm}}\n", plain=plain)
    for name in READERS:
        for inputs in ([], [{"name": "reads"}]):
            sizeless = job(name, inputs=inputs, unknown=["inputs"])
            (decision,) = engine.decide([sizeless])
            trace = engine.trace(sizeless)
            assert (name, decision.outcome, trace.outcome) == (name, "undecided", "undecided")
            assert "size of the job's inputs" in decision.message
            assert trace.at.file == "1.yml"
        assert engine.trace(sizeless.with_size(2)).outcome == "scheduled"


def test_code_that_only_mentions_the_size_decides_the_job(load):
    engine = load(config_with("mem: 8\n    rules: [{if: user and input_size > 1, mem: 32}]"))
    assert engine.trace(SIZELESS).mem == 8


def test_a_title_says_that_the_size_is_not_known():
    assert wording.job_title(SIZELESS).endswith("input size not known")
    assert wording.job_title(job()).endswith("no input")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("Too large", "Far too large", 2), ("max_accepted_mem: 500", "max_accepted_mem: 50", 2), ("course", "class", 0)],
)
def test_the_gate_refuses_if_a_change_could_reach_a_job_without_a_size(command, tmp_path, old, new, status):
    (tmp_path / "a.yml").write_text(CONFIG)
    (tmp_path / "b.yml").write_text(CONFIG.replace(old, new))
    (tmp_path / "jobs.csv").write_text("tool_id,size_gb\nalign,\n" + "sort,1\n" * 5)
    sides = [tmp_path / "a.yml", tmp_path / "b.yml"]
    result = command("diff", *sides, "--jobs", tmp_path / "jobs.csv", "--fail-on", "broken")
    assert result.status == status
    assert ("size_gb" in result.err) == bool(status)


def test_sizing_does_not_take_the_request_of_an_empty_input(command, tmp_path):
    (tmp_path / "a.yml").write_text(CONFIG)
    (tmp_path / "jobs.csv").write_text("tool_id,peak_gb\n" + "".join(f"align,{20 + n}\n" for n in range(30)))
    result = command("sizing", tmp_path / "a.yml", "--jobs", tmp_path / "jobs.csv", "--format", "json")
    (tool,) = json.loads(result.out)["tools"]
    assert (tool["mem_gb"], tool["over"], tool["withheld"]) == (None, 0, "sizes_unknown")


def test_a_sizing_of_an_earlier_release_is_worked_out_again(upload, monkeypatch):
    revision = upload()
    row = recorded(1)
    row.job.usage = Used(mem_gb=2)
    jobs.import_now(revision.site, [row], by="ada")
    sizing.to_show(fresh(revision.site))
    work()

    assert not sizing.to_show(fresh(revision.site))[1]
    monkeypatch.setattr(site_findings, "code_digest", lambda: "of a later release")
    assert sizing.to_show(fresh(revision.site))[1]
