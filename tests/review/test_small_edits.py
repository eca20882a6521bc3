"""Small edits and slips, and what a review or lint must say of each."""

import pytest

from tests.review.support import review_without_jobs
from traces.review import row_wording
from traces.review.report import review_lines
from traces.text import outline
from traces.workflows import linting, reviewing

BASE = """\
global: {default_inherits: base}
tools:
  base: {abstract: true, cores: 1, mem: 4}
  align:
    cores: 8
    mem: 32
    env: {CACHE: shared}
    rules:
      - {id: large, if: input_size >= 20, cores: 16}
      - {id: huge, if: input_size > 500, fail: Too large.}
      # more rules
users:
  lead@example.org: {max_cores: 32}
destinations:
  _slurm:
    abstract: true
    runner: slurm
    params: {native_specification: "--mem={int(mem * 1024)} --qos=short"}
  normal: {inherits: _slurm, max_accepted_mem: 64}
  small: {inherits: _slurm, max_accepted_mem: 2}
  cloud: {runner: pulsar, min_accepted_mem: 65}
"""


def with_rule(rule):
    return BASE.replace("# more rules", f"- {rule}")


def changes_in(review):
    fields = ((group, row_wording.changed_fields(review, group)) for group in review.rows)
    return sorted({row_wording.what_changes(row, names) for group, names in fields for row in group.rows})


@pytest.fixture
def review(load):
    return lambda after, before=BASE: review_without_jobs(load(before), load(after))


def test_a_value_that_a_rule_replaces_for_nearly_all_is_found_on_the_one_job_that_keeps_it(review):
    before = with_rule("{id: nearly_all, if: job.id != 4711, env: {CACHE: local}}")
    found = review(before.replace("CACHE: shared", "CACHE: none"), before)
    assert [changed.example.job.id for changed in found.tally.causes.values()] == ["4711"]


def test_a_users_changed_limit_is_tried_in_each_band_of_sizes(review):
    found = review(BASE.replace("max_cores: 32", "max_cores: 12"))
    assert changes_in(found) == ["16 → 12 cores"]


def test_the_table_shows_a_new_variable_beside_other_resources_but_not_params_that_repeat_them(review):
    found = review(BASE.replace("mem: 32", "mem: 48").replace("CACHE: shared", "CACHE: shared, DEBUG: all"))
    assert changes_in(found) == ["32 → 48 GB; other `env.DEBUG`"]


def test_a_variable_that_was_not_set_is_not_called_null(review):
    found = review(BASE.replace("CACHE: shared", "CACHE: shared, DEBUG: all"))
    assert "env.DEBUG goes from unset to all" in outline.as_text(review_lines(found))


def test_a_param_of_the_destination_that_a_job_leaves_is_no_cause_of_its_move(review):
    found = review(BASE.replace("mem: 32", "mem: 100").replace("qos=short", "qos=long"))
    moves = [group for group in found.tally.causes.values() if "align" in group.tools]
    assert [[found.config[number - 1].key for number in group.causes] for group in moves] == [["align"]]


def test_a_crash_confirms_the_finding_about_what_that_job_lacked(load):
    findings = linting.findings(load(with_rule("{id: both, if: user.email and job.history.name, mem: 8}")))
    (crashed,) = (finding for finding in findings if finding.tools_hit)
    assert ("uses `user`" in crashed.message) == ("anonymous" in crashed.message)


def test_a_tools_param_that_is_a_slip_from_one_that_destinations_inherit_is_found(load):
    config = BASE.replace("env: {CACHE: shared}", "params: {native_specificaton: --qos=long}")
    (finding,) = linting.findings(load(config))
    assert (finding.code, finding.line, finding.repair.new) == ("name-misspelt", 7, "native_specification")


def test_what_a_rule_sets_beside_execute_is_found_and_a_rule_of_its_own_fixes_it(load):
    (finding,) = linting.findings(load(with_rule("{id: told, if: true, mem: 8, execute: log.debug('told')}")))
    assert (finding.code, finding.line) == ("ignored-beside-execute", 11)
    apart = with_rule("{id: less, if: true, mem: 8}\n      - {id: told, if: true, execute: log.debug('told')}")
    assert linting.findings(load(apart)) == []


def swapped(section, first, second):
    entries = f"  {first}: {{mem: 10}}\n", f"  {second}: {{mem: 20}}\n"
    rest = "destinations:\n  cluster: {runner: slurm}\n"
    return [f"{section}:\n{''.join(order)}{rest}" for order in (entries, reversed(entries))]


def test_swapping_two_broad_keys_is_tried_on_a_tool_that_both_match(review):
    before, after = swapped("tools", ".*/repos/devteam/.*", ".*bowtie.*")
    assert changes_in(review(after, before)) == ["20 → 10 GB"]


@pytest.mark.parametrize(
    ("section", "first", "second", "actions"),
    [("roles", ".*_gpu", "lab_.*", ["reordered"]), ("tools", ".*/repos/iuc/.*", ".*/repos/devteam/.*", [])],
)
def test_swapping_two_broad_keys_is_a_change_only_if_they_can_meet(load, section, first, second, actions):
    before, after = map(load, swapped(section, first, second))
    assert [change.action for change in reviewing.changes_between(before, after)] == actions


def test_a_variable_that_changes_along_with_resources_is_not_said_to_change_no_answer(review):
    before = with_rule("{id: told, if: input_size > 1, env: {DEBUG: some}}")
    found = review(before.replace("DEBUG: some", "DEBUG: all").replace("mem: 32", "mem: 48"), before)
    assert found.untried == []
