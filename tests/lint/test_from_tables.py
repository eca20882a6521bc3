"""Findings that take the routing tables, and the clean-up that they prove."""

import subprocess

from tests.lint.test_mistakes import found, marked
from tests.support import job
from traces.documents.installed import SiteFacts
from traces.lint import site_findings
from traces.workflows import linting
from traces.workflows.explaining import explain

CONFIG = """\
global: {default_inherits: base}
tools:
  base: {abstract: true, cores: 1, mem: 4}
  grows:  # job-without-destination
    mem: 8 + input_size * 12
  blast: {scheduling: {require: [databases]}}
  old_.*:
    rules:
      - {if: true, fail: Retired.}  # broad-key-refuses
  old_but_wanted: {mem: 8}
  ladder:
    rules:
      - {if: 5 < input_size < 2, mem: 8}  # rule-never-matches
      - {if: input_size > 1, env: {LARGE: "yes"}}
      - {if: input_size > 10, fail: Too large.}
      - {if: input_size > 20, mem: 16}  # rule-never-matches
      - {if: false, mem: 16}
      - {if: "user and user.email == 'a@example.org'", mem: 2}
  shed.org/repos/lab/cut/cut$/.*: {mem: 8}  # key-never-matches
roles:
  course:  # role-without-destination
    max_gpus: 0  # cap-never-applies
    scheduling: {require: [class]}
destinations:
  cluster:
    runner: slurm
    max_accepted_mem: 128
    max_mem: 200  # cap-never-applies
    scheduling: {accept: [databases]}
  classroom: {runner: slurm, max_accepted_mem: 16, max_mem: 16, scheduling: {require: [class]}}
"""
SHARED = """\
tools:
  fold: {cores: 4, mem: 16}
  sort: {cores: 2, mem: 8, env: {LANG: C}}
  trim_a: {mem: 8}
  big:
    mem: 8
    rules: [{id: large, if: input_size > 5, mem: 32}]
"""
OWN = """\
tools:
  fold:  # only-repeats
    cores: 4
    mem: 16
  sort:
    cores: 2
    mem: 12
    env: {LANG: C}  # only-repeats
  trim_.*: {mem: 2}
  trim_a: {mem: 8}  # it wins: only because it is given again
  big:
    cores: 3
    rules:
      - id: large  # only-repeats
        if: input_size > 5
        mem: 32
  idle:
    mem: 4
    rules:
      - {if: input_size > 1, mem: 4}
  resets:
    mem: 4
    rules:
      - {if: input_size > 1, mem: 8}
      - {if: input_size > 2, mem: 4}
destinations:
  cluster: {runner: slurm}
"""


def test_the_tables_show_who_is_left_out_and_what_has_no_effect(load):
    findings = linting.findings(load(CONFIG))
    assert found(findings) == marked(CONFIG)
    messages = {finding.code: finding.message for finding in findings}
    assert "With input over 10 GB" in messages["job-without-destination"]
    assert "jobs of `grows` and `blast` that" in messages["role-without-destination"]


def test_a_key_for_another_tool_of_the_same_repository_is_a_near_miss(load):
    engine = load("tools: {shed.org/repos/lab/mapper/mapper/.*: {mem: 8}}\ndestinations: {d: {runner: x}}")
    (finding,) = explain(engine, job("shed.org/repos/lab/mapper/map_reads/1.0")).findings
    assert "names another tool" in finding.message


def test_an_early_read_stands_only_on_the_traces_whose_answer_it_changes(load):
    rules = "[{if: entity.mem > 16, cores: 8}, {if: input_size > 1, mem: 8}, {if: input_size > 10, mem: 32}]"
    engine = load(f"tools: {{t: {{cores: 1, mem: 4, rules: {rules}}}}}\ndestinations: {{d: {{runner: x}}}}")
    assert explain(engine, job("t", 2)).findings == []
    assert [finding.code for finding in explain(engine, job("t", 20)).findings] == ["read-before-set"]


def test_what_only_repeats_is_noted(load):
    assert found(site_findings.on_engine(load(SHARED, OWN), [], SiteFacts())) == marked(OWN)


def test_the_clean_up_deletes_only_what_leaves_every_table_equal(command, tmp_path):
    (tmp_path / "1.yml").write_text(SHARED)
    (tmp_path / "2.yml").write_text(OWN)
    tables = command("table", tmp_path, "--tool", "trim_a", "--tool", "resets", "--tool", "big").out
    patch = command("lint", tmp_path, "--clean-up", "--format", "patch").out
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    lines = OWN.splitlines()
    gone = {2, 3, 4, 8, 13, 14, 15, 16, 19, 20}
    assert (tmp_path / "2.yml").read_text().splitlines() == [line for n, line in enumerate(lines, 1) if n not in gone]
    assert command("table", tmp_path, "--tool", "trim_a", "--tool", "resets", "--tool", "big").out == tables
    assert "Nothing was found" in command("lint", tmp_path, "--clean-up").err


def test_two_keys_for_one_other_tool_are_one_near_miss(load):
    fold = "shed.org/repos/lab/fold/fold/"
    engine = load(f"tools: {{{fold}.*: {{mem: 8}}, {fold}*: {{mem: 4}}}}\ndestinations: {{d: {{runner: x}}}}")
    (finding,) = explain(engine, job("shed.org/repos/other/fold/fold/1.0")).findings
    assert "names another owner" in finding.message
