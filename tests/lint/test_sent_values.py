"""Values that route well, and that Galaxy or the scheduler then cannot use."""

import json

import pytest

from tests.lint.test_mistakes import found, marked
from tests.support import job
from traces.documents.decision import Decision
from traces.lint.sent import params, scripts, templates
from traces.redaction.private import Private
from traces.redaction.redactor import for_outsiders
from traces.redaction.withholding import ConfigValues, Withholding
from traces.workflows import linting
from traces.workflows.explaining import explain

EIGHT_GB = Decision(outcome="scheduled", cores=4, mem=8)
CONFIG = """\
global:
  default_inherits: base
  context: {time: "1:00:00"}
tools:
  base: {abstract: true, cores: 2, mem: 8}
  slow:
    rules:
      - if: input_size > 10
        context:
          time: 3-00:00:00  # invalid-submit-string
  light: {mem: 0.3, scheduling: {require: [floats]}}
  scripted:
    env:
      - MODEL_DIR: /data  # invalid-env
      - {name: THREADS, value: cores}  # template-without-braces
  unquoted:
    env:
      THREADS: {cores}  # template-without-quotes
    params:
      request_cpus: {cores}  # template-without-quotes
      docker_volume: /data  # name-misspelt
roles:
  course:
    context:
      time: 90  # invalid-submit-string
destinations:
  cluster:
    runner: slurm
    params:
      native_specification: -n {cores} --mem={int(mem * 1024)} --time={time}
  floats:
    runner: slurm
    scheduling: {require: [floats]}
    params:
      native_specification: --mem={mem * 1024}  # invalid-submit-string
  per_core:
    runner: slurm
    params:
      native_specification: -n {cores} --mem-per-cpu={int(mem * 1024)}  # memory-unit
"""
JOB_CONF = """\
runners:
  slurm: {load: "galaxy.jobs.runners.slurm:SlurmJobRunner"}
  far: {load: "galaxy.jobs.runners.pulsar:PulsarMQJobRunner"}
execution:
  default: tpv
  environments:
    tpv: {runner: dynamic_tpv, tpv_config_files: [1.yml]}
    fixed:
      runner: slurm
      tags: [old]
      native_specification: --mem=4G  # invalid-submit-string
limits:
  - {type: destination_user_concurrent_jobs, id: near, value: 2}
  - {type: environment_total_concurrent_jobs, id: far_2, value: 2}
  - {type: destination_user_concurrent_jobs, tag: old, value: 2}
  - {type: destination_user_concurrent_jobs, id: naer, value: 2}  # limit-names-nothing
  - {type: destination_user_concurrent_jobs, id: tpv, value: 2}  # limit-names-nothing
  - {type: destination_user_concurrent_jobs, tag: shared, value: 2}  # limit-names-nothing
  - {type: user_concurrent_jobs, value: 2}  # limit-names-nothing
"""
BESIDE_JOB_CONF = """\
tools:
  t:
    cores: 1
    mem: 4
    resubmit:
      again: {condition: memory_limit_reached and attempt <= 2, destination: tpv}
      elsewhere: {destination: far}  # invalid-resubmit
      slip: {condition: memory_limit_reachd, environment: tpv}  # invalid-resubmit
destinations:
  near: {runner: slurm, tags: [shared]}
  far:
    runner: far
    destination_name_override: far_{job.id}
    params:
      native_specification: --ntasks=1  # param-never-read
"""


@pytest.mark.parametrize(
    ("name", "value", "kind", "flaws"),
    [
        ("native_specification", "-n 4 --mem=8192 -t 72:00:00 --exclusive --nodes=1-2 --gres=gpu:1", "slurm", []),
        ("native_specification", "--ntasks=2 -c 2 --mem-per-cpu=2048 -s -p main", "slurm", []),
        ("native_specification", "--time=1-12", "slurm", ["time"]),
        ("native_specification", "-t 60", "slurm", ["time"]),
        ("native_specification", "--mem=8G --ntasks=cores", "slurm", ["number", "number"]),
        ("native_specification", "--gpus=1", "slurm", ["option"]),
        ("native_specification", "--partition main", "slurm", ["no_value"]),
        ("native_specification", "--partition= --nodes=1", "slurm", ["no_value"]),
        ("native_specification", "--partition=None", "slurm", ["name"]),
        ("native_specification", "--comment='two words'", "slurm", ["stray"]),
        ("native_specification", "-p main\n", "slurm", ["last_line_break"]),
        ("native_specification", "-p main --ntasks=4\n", "slurm", []),
        ("native_specification", "-n4", "slurm", ["stray"]),
        ("native_specification", "--mem=8", "slurm", ["unit"]),
        ("native_specification", "--mem=8388608", "slurm", ["unit"]),
        ("native_specification", "--ntasks=4 --mem=2048", "slurm", ["per_core"]),
        ("native_specification", "-pe smp 4 -l h_vmem=2G", "drmaa", []),
        ("native_specification", "--time=1-12", "local", []),
        ("submit_native_specification", "--time=1-12", "pulsar", ["time"]),
        ("submit_native_specification", "-l select=1:mem=8gb -q long", "pulsar", []),
        ("request_memory", "8.0G", "condor", []),
        ("request_memory", "8", "condor", ["unit"]),
        ("request_memory", "8192G", "condor", ["unit"]),
        ("request_memory", "NoneG", "condor", ["quantity"]),
        ("request_memory", "max({2048, MemoryUsage})", "condor", []),
        ("requirements", '(Group == "a(")', "condor", []),
        ("requirements", 'Group == "a', "condor", ["unbalanced"]),
        ("requests_memory", "8", "kubernetes", ["unit"]),
        ("limits_memory", "8GB", "kubernetes", ["quantity"]),
        ("limits_memory", "8Gi", "kubernetes", []),
        ("docker_run_extra_arguments", "-e 'A=b", None, ["unbalanced"]),
        ("docker_run_extra_arguments", "--gpus all\n", None, ["line_break"]),
        ("docker_volumes", "$defaults,/a:ro,/a:/b:rw, ${TMP:-/tmp}:/tmp:rw", None, []),
        ("docker_volumes", "/a:ro:ro,/a:ro /b:ro", None, ["volume", "volume"]),
    ],
)
def test_a_param_is_read_as_its_runner_reads_it(name, value, kind, flaws):
    assert [each.flaw for each in params.flaws({name: value}, kind, EIGHT_GB)] == flaws


@pytest.mark.parametrize(
    ("item", "flaws"),
    [
        ({"name": "A", "value": "two words"}, []),
        ({"file": "/etc/profile"}, []),
        ({"name": "A", "value": '"two words"', "raw": "true"}, []),
        ({"name": "A"}, ["env_item"]),
        ({"name": "A-B", "value": "1"}, ["env_name"]),
        ({"name": "A", "value": 1}, ["env_type"]),
        ({"name": "A", "value": "two words", "raw": "true"}, ["env_splits"]),
        ({"name": "A", "value": "1", "execute": "module load a"}, ["env_ignored"]),
        ({"execute": "echo 'a"}, ["unbalanced"]),
    ],
)
def test_an_env_item_is_read_as_galaxy_reads_it(item, flaws):
    assert [each.flaw for each in scripts.of_env("env", item)] == flaws


@pytest.mark.parametrize(
    "text",
    [
        "mem",
        "mem*1024",
        "cores - 1",
        "job.id",
        "long_time",
        "-Xmxint(mem)G",
        "-XmxmemG",
        "--cpus=cores",
        "$cores",
        "{{mem}}",
    ],
)
def test_code_without_braces_is_found(text):
    assert [each.flaw for each in templates.flaws("env.A", text, ["long_time"])] == ["no_braces"]


@pytest.mark.parametrize(
    "text", ["size", "user", "job.sh", "high-mem", "/mem/cores", "{cores}", "${{mem}}", "main", "4"]
)
def test_plain_words_are_not_taken_for_code(text):
    assert list(templates.flaws("env.A", text, ["main"])) == []


def test_each_value_is_reported_where_it_comes_from_and_only_on_the_traces_that_get_it(load):
    engine = load(CONFIG)
    assert found(linting.findings(engine)) == marked(CONFIG)
    assert found(explain(engine, job("slow", 20)).findings) == [(10, "invalid-submit-string")]
    assert explain(engine, job("slow", 1)).findings == []


def test_names_are_held_against_the_job_conf(command, tmp_path):
    (tmp_path / "1.yml").write_text(BESIDE_JOB_CONF)
    (tmp_path / "job_conf.yml").write_text(JOB_CONF)
    findings = json.loads(command("lint", tmp_path, "--format", "json").out)
    for name, text in (("1.yml", BESIDE_JOB_CONF), ("job_conf.yml", JOB_CONF)):
        assert sorted((each["line"], each["code"]) for each in findings if each["file"] == name) == marked(text)


def test_a_param_is_unread_only_if_no_job_brings_the_one_that_is_read(command, tmp_path):
    (tmp_path / "job_conf.yml").write_text(JOB_CONF)
    destinations = "destinations: {far: {runner: far, params: {request_cpus: 1}}}\n"
    for params_of_jobs, codes in (("submit_request_cpus: 1", 0), ("request_gpus: 1", 2)):
        tools = (
            f"global: {{default_inherits: base}}\ntools: {{base: {{abstract: true, params: {{{params_of_jobs}}}}}}}\n"
        )
        (tmp_path / "1.yml").write_text(tools + destinations)
        assert command("lint", tmp_path).out.count("param-never-read") == codes


def test_a_target_that_an_old_tpv_does_not_rename_is_ignored():
    (flaw,) = scripts.of_resubmit("resubmit.again", {"destination": "tpv"}, None, "3.2.1")
    assert "TPV 3.2.1 does not rename it" in flaw.words()


def test_a_new_error_fails_a_review_although_no_job_moves(command, tmp_path):
    config = "destinations: {d: {runner: slurm, params: {native_specification: '--time=24:00:00'}}}"
    (tmp_path / "old.yml").write_text(config)
    (tmp_path / "new.yml").write_text(config.replace("24:", "1-00:"))
    result = command("diff", tmp_path / "old.yml", tmp_path / "new.yml", "--fail-on", "error")
    assert result.status == 1
    assert "lint finds 1 new error" in result.out


def test_a_value_from_the_vault_is_not_judged_and_a_link_withholds_the_part_at_fault(load):
    specification = "--mem=VAULT-ENCRYPTED-memory --comment=grant private-project"
    engine = load(f"destinations: {{d: {{runner: slurm, params: {{native_specification: {specification}}}}}}}")
    trace = explain(engine, job("t"))
    (finding,) = trace.findings
    assert "`private-project` is no option" in finding.message
    withholding = Withholding(trace, ConfigValues())
    assert "private-project" not in for_outsiders(trace, Private(), rules=[withholding]).findings[0].message


@pytest.mark.parametrize(
    ("given", "kind", "meant"),
    [
        ({"request_memory": "8G", "request_cpus": 2}, "kubernetes", ["requests_memory", "requests_cpu"]),
        ({"request_memory": "8G", "requests_memory": "8G"}, "kubernetes", []),
        ({"requests_cpu": 2}, "condor", ["request_cpus"]),
        ({"job_plugin": "Slurm", "job_memory": 8, "job_cpus_per_task": 2}, "cli", ["job_--mem", "job_--cpus-per-task"]),
        ({"job_plugin": "Slurm", "job_time": "1-0", "job_--mem": 8, "job_ncpus": 2}, "cli", []),
        ({"job_plugin": "LSF", "job_memory": 8}, "cli", []),
    ],
)
def test_a_param_under_another_runners_name_is_unread(given, kind, meant):
    assert [each.meant for each in params.unread(given, kind, "d")] == meant


def test_a_context_value_that_is_a_part_of_the_faulty_word_is_blamed(load):
    config = CONFIG.replace("--time={time}", "--time={time}:00").replace("time: 90", "time: 2d")
    assert (25, "invalid-submit-string") in found(linting.findings(load(config)))
