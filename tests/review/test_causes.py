"""A review blames a change only for what that change does, and quotes the config as it is written."""

import pytest

from tests.review.support import review_without_jobs
from tests.support import job
from traces.explain.report import trace_lines
from traces.review.report import review_lines
from traces.text import outline

BASE = """\
global: {context: {big: 10}}
tools:
  align:
    cores: 1
    mem: 24
    env: [{execute: "export A=`hostname`"}]
    rules:
      - {id: big, if: input_size > big, mem: 300}
destinations:
  small: {runner: local, max_accepted_mem: 64, params: {queue: short}}
  large: {runner: local, max_accepted_mem: 256}
"""
NEEDS_A_FILE = """\
tools:
  align:
    rules:
      - {if: open('/srv/a`b').read(), cores: 2}
destinations: {d: {runner: local}}
"""


@pytest.fixture
def review(load):
    return lambda after, before=BASE: review_without_jobs(load(before), load(after))


def text_of(review):
    return outline.as_text(review_lines(review))


def blamed(review, effect):
    keys = {change.number: change.key for change in review.config}
    groups = [group for group in review.tally.causes.values() if group.effect == effect]
    return {keys[number] for group in groups for number in group.causes}


def test_a_limit_that_only_moves_jobs_is_not_blamed_for_those_that_break(review):
    found = review(BASE.replace("big: 10", "big: 5").replace("mem: 64", "mem: 20"))
    assert blamed(found, "broken") == {"global"}
    assert blamed(found, "moved") == {"small"}
    assert not found.untried


def test_a_param_is_not_blamed_for_other_resources_and_counts_as_tried(review):
    found = review(BASE.replace("cores: 1", "cores: 2").replace("queue: short", "queue: long"))
    assert blamed(found, "resources") == {"align"}
    assert not found.untried


def test_a_tool_with_an_entry_is_never_probed_as_one_that_a_user_defined(review):
    working = BASE.replace("mem: 300", "mem: 30")
    found = review(working, before=working.replace("input_size", "input_sise"))
    assert {group.example.job.tool.type for group in found.tally.causes.values()} == {"default"}


def test_backticks_in_a_command_stay(review, load):
    said = text_of(review(BASE.replace("`hostname`", "`hostname -f`")))
    assert "drops env.execute: export A=`hostname` and adds env.execute: export A=`hostname -f`" in said
    trace = outline.as_text(trace_lines(load(BASE).trace(job())))
    assert "  execute: export A=`hostname` (1.yml:6" in trace


def test_a_rule_that_has_moved_is_named_on_both_sides(command, tmp_path):
    (tmp_path / "1.yml").write_text(NEEDS_A_FILE)
    (tmp_path / "2.yml").write_text(NEEDS_A_FILE.replace("    rules:", "    cores: 3\n    rules:"))
    (tmp_path / "job.jsonl").write_text('{"tool": {"id": "align"}}')
    said = command("diff", tmp_path / "1.yml", tmp_path / "2.yml", "--jobs", tmp_path / "job.jsonl").out
    assert "needs the file /srv/a`b, which" in said
    assert "Skip the rule 2.yml:5, and 1.yml:4 of the old config, to decide" in said


@pytest.mark.parametrize(
    ("form", "expected"),
    [("github", "after.yml,line=5,title=The config does not load::"), ("markdown", "new config does not load")],
)
def test_a_pull_request_hears_of_a_config_that_does_not_load(command, tmp_path, form, expected):
    (tmp_path / "before.yml").write_text(BASE)
    (tmp_path / "after.yml").write_text(BASE.replace("mem: 24", "cores: 2"))
    result = command("diff", tmp_path / "before.yml", tmp_path / "after.yml", "--format", form)
    assert (result.status, expected in result.out) == (2, True)


TWO_RULES = """\
tools:
  align:
    rules:
      - {id: small, if: input_size < 1, mem: 100}
      - {id: medium, if: 1 <= input_size < 60, mem: %s}
"""


@pytest.mark.parametrize("medium", [350, 100], ids=["two rows", "one row"])
def test_every_edited_rule_behind_the_rows_is_blamed(review, medium):
    found = review(TWO_RULES.replace("100", "%s") % (50, 50), TWO_RULES % medium)
    rules = {change.number: change.rule for change in found.config}
    assert {rules[number] for group in found.tally.causes.values() for number in group.causes} == {"small", "medium"}


def test_a_changed_resource_has_a_column_before_and_a_column_after(review):
    assert text_of(review(TWO_RULES.replace("100", "%s") % (50, "2 * input_size"), TWO_RULES % 350)).splitlines()[
        5:9
    ] == [
        "  align",
        "    When                   Before  After",
        "    input under 1 GB       100 GB  50 GB",
        "    input from 1 to 60 GB  350 GB  2 × input GB (2 to 120)",
    ]


def test_a_destination_that_a_resized_job_loses_is_blamed_too(review):
    found = review(BASE.replace("cores: 1", "cores: 2").replace("mem: 256", "mem: 20"))
    assert blamed(found, "resources") == {"align", "large"}


DRAWN = """\
tools:
  align: {cores: 1, rank: helpers.weighted_random_sampling(candidate_destinations)}
destinations:
  one: {runner: local, params: {weight: 1}}
  two: {runner: local, params: {weight: 1.0}}
"""


@pytest.mark.parametrize(("old", "key"), [("weight: 1}", "one"), ("weight: 1.0}", "two")])
def test_a_weight_is_the_cause_of_another_ranking_whichever_destination_is_drawn(review, old, key):
    found = review(DRAWN.replace(old, "weight: 1.01}").replace("cores: 1", "cores: 1, env: {A: b}"), DRAWN)
    assert blamed(found, "choices") == {key}
    assert "`align` would have another choice or order of destinations" in found.verdict


@pytest.mark.parametrize(("old", "key"), [("weight: 1}", "one"), ("weight: 1.0}", "two")])
def test_a_rule_of_a_candidate_is_the_cause_whichever_destination_is_drawn(review, old, key):
    found = review(DRAWN.replace(old, f"{old}, rules: [{{if: true, fail: No.}}]"), DRAWN)
    assert blamed(found, "broken") == {key}
