"""Mistakes that admins make, several to a config, since each engine takes a while to start."""

import json
import textwrap

import pytest

from tests.support import job
from traces.documents.base import InputError
from traces.documents.files import ConfigFile
from traces.documents.installed import SiteFacts
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.workflows import linting
from traces.workflows.explaining import explain

NAMES = """\
global:
  default_inherits: BASE  # default-names-nothing
  context: {max_hours: 4}
tools:
  base: {abstract: true, cores: 1, mem: 4}
  https://shed.example.org/repos/lab/tiler/tiler/.*: {mem: 64}  # key-never-matches
  toolshed.g2.bx.psu.edu/tools/lab/ocr/ocr/.*: {mem: 64}  # key-never-matches
  toolshed.g2.bx.psu.edu/repos/lab/fold/fold$: {mem: 64}  # key-never-matches
  toolshed.g2.bx.pus.edu/repos/lab/cut/cut/.*: {mem: 64}  # key-host-misspelt
  assembler:
    context:
      max_huors: 9  # name-misspelt
    scheduling:
      reject: [north-big-mem]  # tag-leads-nowhere
      prefer: [big-mem-suoth]  # tag-leads-nowhere
    rules:
      - {id: medium, if: 10 <= input_size < 50, mem: 12}
      - {id: medium, if: input_size >= 50, mem: 48}  # rule-id-twice
destinations:
  _cloud:  # parent-not-abstract
    runner: pulsar
    params: {tmp_dir: true, time: "{max_hours}", request_cpus: 1}
  north:
    inherits: _cloud
    params:
      tpm_dir: false  # name-misspelt
      request_gpus: 1
    scheduling: {accept: [big-mem-north, big-mem-south]}
  small:
    runner: slurm
    mem: 64  # resource-without-limit
"""
TYPES = """\
tools:
  t:
    context: {limit: "5"}
    rules:
      - {if: "[tag for tag in job.history.tags]"}  # T103
      - {if: "job.user.email == 'a'"}  # T103
      - {if: user and user.emial}  # T103
      - {if: "user and any(role.title for role in user.all_roles())"}  # T103
      - {if: tool.verison}  # T103
      - {if: "helpers.tool_version_ge(tool, '1')"}  # T103
      - {if: "helpers.job_args_match(job, {})"}  # T103
      - {if: "helpers.tool_version_gte(tool, 1.2)"}  # T103
      - {if: "helpers.get_input_dataset(job, 'a').extension"}  # T103
      - {if: input_size > limit}  # T103
      - {if: true, mem: "[1]"}  # T103
      - {if: true, execute: entity.memory = 4}  # T103
      - {if: user or user.email}  # T103
      - {if: user.email}  # noqa: T103
      - {if: user is not None and input_size > 1, fail: "{user.email}"}
      - {if: "not job.history or job.history.tags"}
      - {if: "user.email if user else None"}
      - if: |
          history = job.history
          tags = history and history.tags or []
          known = user is not None
          if known:
              tags = user.all_roles()
          try:
              job.history.tags
          except AttributeError:
              pass
          user.email  # type: ignore
      - {if: not user, fail: Sign in.}
      - {if: user.email}
  u:
    rank: candidate_destinations.sort()  # T103
roles:
  course:
    params: {who: "{user.email}"}
"""
CRASHES = """\
global: {default_inherits: base}
tools:
  base:
    abstract: true
    cores: 1
    mem: 4
  one: {scheduling: {require: [gpu]}}
  two: {scheduling: {require: [gpu]}}
  sized:
    rules:
      - if: input_size > 10
        mem: |
          shares = 0
          8 / shares  # crash
  tagged:
    rules:
      - if: job.history.tags  # T103
  annotate:  # tool-without-destination
    mem: 248
    rank: |
      app.security.encode_id(1)
      candidate_destinations
  annotate_more: {inherits: annotate}
  grows:  # job-without-destination
    rules: [{if: input_size > 50, mem: 900}]
  scales:  # job-without-destination
    mem: 4 + input_size * 2
  in_class:
    rules:
      - if: |
          is_pupil = user and any(role.name == "pupil" for role in user.all_roles())
          is_pupil and helpers.job_args_match(job, app, {"mode": "deep"})
        mem: "[][0]"  # crash
  live:
    mem: app.config.memory
  checker:
    cores: 8
    mem: 32
    rules:
      - {id: small, if: input_size < 0.1, cores: 1}
      - {id: medium, if: 1 <= input_size < 2, cores: 4}  # gap-between-rules
  tiered:
    mem: 8
    rules: [{if: input_size < 1, mem: 2}, {if: input_size > 9, mem: 30}]
roles:
  course:
    max_mem: "{}['lecture']"  # crash
users:
  capped@example.org: {max_mem: 8}
destinations:
  cluster: {runner: slurm, max_accepted_mem: 240}
  gpu:
    runner: slurm
    scheduling: {require: [gpu]}
    params:
      share: "{int(gpus)}"  # crash
"""


def marked(text):
    """The lines whose comment names a finding."""
    comments = ((number, line.partition("  # ")[2]) for number, line in enumerate(text.split("\n"), 1))
    return [(number, code) for number, code in comments if code and ":" not in code]


def found(findings):
    return sorted((finding.line, finding.code) for finding in findings)


def test_names_that_lead_nowhere_are_found_and_their_repairs_fix_them(load):
    engine = load(NAMES)
    findings = linting.findings(engine)
    assert found(findings) == marked(NAMES)
    assert "1.yml:17" in next(finding.message for finding in findings if finding.code == "rule-id-twice")
    in_trace = {finding.code for finding in explain(engine, job("assembler")).findings}
    assert {"default-names-nothing", "rule-id-twice", "tag-leads-nowhere", "parent-not-abstract"} <= in_trace
    lines = NAMES.split("\n")
    for repair in (finding.repair for finding in findings):
        if repair.edits:
            lines[repair.line - 1] += f"\n    {repair.edits[0].field}: {json.dumps(repair.edits[0].value)}"
        else:
            lines[repair.line - 1] = lines[repair.line - 1].replace(repair.old, repair.new, 1)
    assert linting.findings(load("\n".join(lines))) == []


def test_the_type_check_finds_what_mypy_does_and_knows_guards(load):
    assert found(linting.findings(load(TYPES))) == marked(TYPES)


def test_each_crash_and_each_unplaced_tool_is_one_finding_at_its_line(load):
    findings = linting.findings(load(CRASHES))
    assert found(findings) == marked(CRASHES)
    by_line = {CRASHES.split("\n")[finding.line - 1].split()[0]: finding for finding in findings}
    assert by_line["share:"].tools_hit == ["one", "two"]
    assert by_line["annotate:"].tools_hit == ["annotate", "annotate_more"]
    foretold = next(finding for finding in findings if finding.code == "T103")
    assert (foretold.severity, foretold.tools_hit) == ("error", ["tagged"])
    assert "no history" in foretold.message


def test_a_later_files_rule_that_loses_is_told_how_to_win(load):
    earlier = "tools: {t: {rules: [{id: large, if: input_size > 10, mem: 8}, {id: any, if: input_size > 1, mem: 4}]}}"
    later = "tools: {t: {rules: [{id: large, if: input_size > 10, mem: 16}]}}\ndestinations: {d: {runner: x}}"
    engine = load(earlier, later)
    for findings in (linting.findings(engine), explain(engine, job("t", 20)).findings):
        (finding,) = findings
        assert (finding.code, finding.place) == ("later-file-overridden", "2.yml:1")
    assert load(earlier, later.replace(finding.repair.old, finding.repair.new)).trace(job("t", 20)).mem == 16


def test_advice_never_edits_a_urls_file_and_twin_mistakes_stay_apart():
    shared = "tools:\n  a/1+g: {mem: 1}\n"
    own = """\
        tools:
          t:
            rules:
              - {if: limit}
              - {if: limit}
        destinations:
          d: {runner: x, params: {time: "{params['hours']}"}}
        """
    files = [
        ConfigFile(name="shared.yml", text=shared, url="https://example.org/shared.yml"),
        ConfigFile(name="own.yml", text=textwrap.dedent(own)),
    ]
    with Engine(files) as engine:
        findings = site_findings.on_engine(engine, linting.findings(engine), SiteFacts())
    first, second, template, key = findings
    assert key.repair is None
    assert r"override it in own.yml, add the key `a/1\+g`" in key.fix
    assert first.subject != second.subject
    assert "rule 1" not in first.subject
    assert "`context`" in template.fix


def test_a_mistake_that_a_later_file_overrides_is_gone(load):
    shared = """
        tools:
          t:
            mem: unknown
            rules:
              - id: broken
                if: user.emial
                fail: "{nothing}"
        """
    assert linting.findings(load(shared, "tools: {t: {mem: 1, rules: [{id: broken, if: false}]}}")) == []


def test_a_runner_that_the_job_conf_lacks_is_named_by_lint_and_in_the_trace(command, tmp_path):
    (tmp_path / "1.yml").write_text("destinations:\n  farway:\n    runner: farway\n")
    job_conf = tmp_path / "job_conf.yml"
    job_conf.write_text(
        textwrap.dedent("""\
        runners:
          local: {load: "galaxy.jobs.runners.local:LocalJobRunner"}
          faraway: {load: "galaxy.jobs.runners.pulsar:PulsarMQJobRunner"}
        execution:
          default: tpv
          environments:
            tpv: {runner: dynamic_tpv, tpv_config_files: [1.yml]}
            here:
              runner: locl
        tools:
          - {id: upload1, environment: here}
        """)
    )
    result = command("lint", job_conf, "--format", "json")
    repairs = {(each["file"], each["line"], each["repair"]["new"]) for each in json.loads(result.out)}
    assert (result.status, repairs) == (1, {("1.yml", 3, "faraway"), ("job_conf.yml", 9, "local")})
    assert "unknown-runner" in command("explain", job_conf, "--tool", "t", "--format", "json").out
    (tmp_path / "1.yml").write_text("destinations:\n" + "".join(f"  {n}: {{runner: {n}}}\n" for n in "abcd"))
    codes = [each["code"] for each in json.loads(command("lint", job_conf, "--format", "json").out)]
    assert codes == ["unknown-runner", "runners-not-listed"]


def test_a_duplicate_key_names_both_lines(load):
    with pytest.raises(InputError, match=r"1.yml:4: Duplicate key .b., first used on line 3"):
        load("tools:\n  a: {b: 1}\n  b: {mem: 1}\n  b: {mem: 2}")
