"""What TPV loads, we load: the fault is a finding, and only the jobs that reach it crash."""

import pytest

from tests.support import job, place
from traces.lint.faults import repeats_a_repeat
from traces.lint.lint import lint

DESTINATIONS = "destinations:\n  d: {runner: local}\n"
ENDS_IN_IF = "if: |\n          if input_size:\n            input_size > 100\n          else:\n            False"


def with_rule(rule):
    return f"tools:\n  faulty:\n    rules:\n      - {rule}\n{DESTINATIONS}"


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("rule", "line", "cause", "crash"),
    [
        (ENDS_IN_IF, 4, "must end in an expression", "does not end in an expression"),
        ("if: |\n          x = 1\n          x >", 6, "not valid Python", "SyntaxError"),
        ("if: true\n        mem: cores *", 5, "not valid Python", "SyntaxError"),
        ("if: true\n        params: {p: '{mem'}", 5, "not valid template", "SyntaxError"),
    ],
)
def test_bad_code_in_a_rule_crashes_only_the_jobs_that_reach_it(load, plain, rule, line, cause, crash):
    engine = load(with_rule(rule), plain=plain)
    (finding,) = lint(engine.config)
    assert (finding.code, finding.severity, finding.line) == ("invalid-code", "error", line)
    assert cause in finding.message
    crashed = engine.trace(job("faulty"))
    assert (crashed.outcome, crashed.at.file) == ("error", "1.yml")
    assert crash in crashed.message
    assert [decision.outcome for decision in engine.decide([job("other"), job("faulty")])] == ["scheduled", "error"]


@pytest.mark.parametrize("plain", [False, True])
def test_a_bad_key_crashes_every_job_that_tpv_tries_it_on(load, plain):
    engine = load(f"users:\n  fine: {{mem: 1}}\n  ada(: {{mem: 2}}\n{DESTINATIONS}", plain=plain)
    assert [(finding.code, finding.line) for finding in lint(engine.config)] == [("invalid-key", 3)]
    assert engine.trace(job("t")).outcome == "scheduled"
    crashed = engine.trace(job("t", user={"email": "someone@example.org"}))
    assert (crashed.outcome, place(crashed.at)) == ("error", ("1.yml", 3))
    assert crashed.message.startswith("The key `ada(` is not a valid regular expression")


@pytest.mark.slow
def test_a_key_that_backtracks_for_ever_is_named_by_line(load):
    engine = load(f"tools:\n  fine: {{mem: 1}}\n  (.*)*/fold/.*x: {{mem: 4}}\n{DESTINATIONS}")
    assert [(finding.code, finding.line) for finding in lint(engine.config)] == [("key-backtracks", 3)]
    stopped = engine.trace(job("shed.example.org/repos/some_laboratory/fold/fold/0.7"))
    assert (stopped.outcome, place(stopped.at)) == ("error", ("1.yml", 3))
    assert stopped.message.startswith("Matching the key `(.*)*/fold/.*x` ran for more than 5 s")


def test_only_keys_that_can_backtrack_for_ever_are_named():
    assert all(map(repeats_a_repeat, ["(a+)+$", r"(\w+-?)+/x", "x/(a|b+)*/y", "((.*))+z"]))
    assert not any(map(repeats_a_repeat, ["([^/]+/)*x", "(.*)*", "(a|b)+/.*", "(.*)?x", "a(", "(.*)*.*"]))


def test_a_fix_of_bad_code_can_be_reviewed(command, tmp_path):
    (tmp_path / "before.yml").write_text(with_rule(ENDS_IN_IF))
    (tmp_path / "after.yml").write_text(with_rule("if: input_size > 100"))
    review = command("diff", tmp_path / "before.yml", tmp_path / "after.yml")
    assert review.status == 0
    assert "run again" in review.out
    assert "invalid-code" in review.out.partition("Fixed findings")[2]
