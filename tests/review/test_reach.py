"""A review of a destination's change skips the jobs that cannot meet it, and no others."""

import json
from itertools import product

import pytest

from tests.review.support import review_without_jobs
from tests.support import job
from traces.documents.installed import SiteFacts
from traces.documents.job import User
from traces.review.reach import Reach
from traces.workflows import reviewing

TO_THE_SOUTH = {"if": "input_size > 2", "scheduling": {"require": ["course"]}}


def review_of_closing_north(load, *rules):
    def site(**north):
        south = {"runner": "slurm", "scheduling": {"require": ["course"]}, "max_accepted_mem": 8}
        places = {"north": {"runner": "slurm", "scheduling": north}, "south": south}
        return json.dumps({"tools": {"fold": {"mem": 4, "rules": list(rules)}}, "destinations": places})

    after = site(accept=["lab"], require=["offline"])
    found = review_without_jobs(load(site(accept=["lab"])), load(after))
    return [row.when for group in found.rows if "fold" in group.tools for row in group.rows if row.effect == "broken"]


def test_jobs_that_a_rule_sends_elsewhere_do_not_break(load):
    assert review_of_closing_north(load, TO_THE_SOUTH) == ["input up to 2 GB"]


@pytest.mark.parametrize("later", [{"scheduling": {"prefer": ["course"]}}, {"execute": "entity.tpv_tags.require = []"}])
def test_jobs_that_a_later_rule_brings_back_do_break(load, later):
    rules = [TO_THE_SOUTH, {"if": "input_size > 8", "mem": 16}, {"if": "input_size > 8"} | later]
    assert review_of_closing_north(load, *rules) == ["input up to 2 GB", "input over 8 GB"]


@pytest.mark.parametrize("old", [r"1\..*", "1.0.0"])
def test_a_key_for_old_versions_does_not_hide_the_others(load, old):
    def site(mem):
        fold = "shed.example.org/repos/lab/fold/fold/"
        tools = {f"{fold}.*": {"mem": mem}, fold + old: {"mem": 2}}
        return json.dumps({"tools": tools, "destinations": {"north": {"runner": "slurm", "max_accepted_mem": 8}}})

    found = review_without_jobs(load(site(4)), load(site(16)))
    assert [(group.tools, group.effect) for group in found.rows] == [(["fold"], "broken")]


def test_deleting_a_repeat_reaches_no_tool_unless_it_repeats_the_default_entry(load):
    shared = """
    global: {default_inherits: base}
    tools: {base: {abstract: true, mem: 4}, fold: {cores: 2, env: {A: a}}, sort: {cores: 2}}
    destinations: {north: {runner: slurm}}
    """
    before = load(shared, "tools: {fold: {cores: 2, env: {A: a}, gpus: 1}, sort: {mem: 4, gpus: 1}, trim: {mem: 1}}")
    after = load(shared, "tools: {fold: {gpus: 1}, sort: {gpus: 1}, trim: {mem: 2}}")
    reach = Reach(before, after, reviewing.changes_between(before, after), [], SiteFacts())
    assert {tool.id for tool in reach.tools} == {"sort", "trim"}


BY_PREFERENCE = """
tools:
  default:
    abstract: true
    rules:
      - if: user is not None
        execute: |
          from tpv.core.entities import SchedulingTags
          if (chosen := user.extra_preferences.get("remote")):
              entity.tpv_tags = entity.tpv_tags.combine(SchedulingTags(require=[chosen]))
      - if: not [d for d in mapper.destinations.values() if READS]
        fail: No.
  one: {cores: 1}
  two: {cores: 2}
  three: {cores: 3, rules: [{if: input_size > 5, scheduling: {accept: [north], require: [south]}}]}
  four: {cores: 4, rules: [{if: input_size > 5, execute: "entity.tpv_tags.require[:] = ['south']"}]}
global: {default_inherits: default}
destinations:
  local: {runner: x}
  north: {runner: x, scheduling: {require: [north]}}
  south: {runner: x, params: {queue: a}, scheduling: {require: [south]}}
  west: {runner: x, scheduling: {require: [west]}}
"""


@pytest.mark.parametrize("reads", ["d.dest_name == 'local'", "(d.params or {}).get('queue') == 'a'"])
def test_passing_over_preferences_that_lead_elsewhere_changes_no_row(load, monkeypatch, reads):
    text = BY_PREFERENCE.replace("READS", reads)
    sides = load(text), load(text.replace("queue: a", "queue: b"))
    reach = Reach(*sides, reviewing.changes_between(*sides), [], SiteFacts())
    assert any(map(reach.is_whole, reach.tools)) == ("params" in reads)

    def changed_jobs():
        users = [None, *(User(preferences={"remote": tag}) for tag in ("", "north", "south", "west", "other"))]
        rows = [(name, row) for group in review_without_jobs(*sides).rows for name in group.tools for row in group.rows]
        grid = product(("one", "two", "three", "four"), (1, 9), users)
        jobs = [job(tool, size).but(user=user) for tool, size, user in grid]
        return [one for one in jobs if any(name == one.tool.id and row.holds_for(one) for name, row in rows)]

    narrowed = changed_jobs()
    monkeypatch.setattr(Reach, "_scope_of", lambda reach, tool: None)
    assert narrowed == changed_jobs()
    assert {one.tool.id for one in narrowed} == {"one", "two", "three", "four"}


LONG, SHORT = ({"params": {"queue": name}} for name in ("long", "short"))


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("roles", {"staff": {"context": {"level": 1}}, "gpu": LONG}, {"gpu": LONG}),
        ("users", {"ada": SHORT, ".*a": LONG}, {".*a": LONG, "ada": SHORT}),
    ],
)
def test_the_settings_of_an_entry_that_now_applies_or_wins_are_compared(load, kind, before, after):
    site = {"tools": {"fold": {"mem": 4}}, "destinations": {"north": {"runner": "slurm"}}}
    found = review_without_jobs(*(load(json.dumps(site | {kind: entries})) for entries in (before, after)))
    assert {group.effect for group in found.rows if "fold" in group.tools} == {"settings"}


def test_a_rule_that_repeats_a_tools_own_param_changes_nothing_for_that_tool(load):
    def site(limit):
        tools = {"base": {"abstract": True, "rules": [{"if": f"input_size > {limit}"} | LONG]}, "fold": LONG}
        places = {"north": {"runner": "slurm"}}
        return load(json.dumps({"global": {"default_inherits": "base"}, "tools": tools, "destinations": places}))

    changed = {name for group in review_without_jobs(site(2), site(4)).rows for name in group.tools}
    assert changed == {"any other tool"}
