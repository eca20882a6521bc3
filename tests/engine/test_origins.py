import re

import pytest

from tests.support import job
from traces.config import inspecting, matching, merged
from traces.documents import patterns
from traces.lint.near_misses import NearMisses

SHARED = """
    global:
      default_inherits: base
    tools:
      base:
        abstract: true
        mem: 2
      align:
        cores: 4
        mem: 8
        params:
          queue: " short {cores}"
"""
SITE = """
    tools:
      _big: &big
        abstract: true
        mem: 16
      align:
        inherits: _big
        max_mem: 20
        scheduling:
          prefer:
            - fast
        rules:
          - if: input_size > 5 or absent_name
            mem: cores * input_size
          - id: by_code
            if: true
            execute: |
              entity.params['queue'] += '!'
            cores: 99
      merged:
        <<: *big
        abstract: false
    users:
      ada:
        scheduling:
          accept: [fast]
    destinations:
      d:
        runner: local
"""


def history(trace, field):
    return [(each.value, each.place, each.how) for each in trace.history[field]]


def test_a_value_names_everything_that_it_beat(load):
    trace = load(SHARED, SITE).trace(job({"id": "align", "resources": {"ram_min": 3072}}, 6, user={"email": "ada"}))
    assert history(trace, "mem") == [
        (2, "1.yml:6", "entry"),
        (3.0, "", "tool"),
        (8, "1.yml:9", "entry"),
        (16, "2.yml:4", "entry"),
        ("cores * input_size", "2.yml:13", "rule"),
    ]
    mem = trace.evaluated["mem"]
    assert (mem.value, mem.bound, mem.final, mem.reads) == (24, "max_mem", 20, {"cores": "4", "input_size": "6.0"})
    assert history(trace, "params.queue")[-1] == (" short {cores}!", "2.yml:16", "execute")
    assert trace.evaluated["params.queue"].final == " short 4!"
    # Combining keeps the stronger tag, not the later.
    assert history(trace, "tags.fast")[-1] == ("prefer", "2.yml:10", "entry")
    unnamed, by_code = trace.rules
    assert (unnamed.name, unnamed.handle, unnamed.reads) == ("rule 1", "2.yml:12", {"input_size": "6.0"})
    assert (by_code.ignored, trace.cores) == (["cores"], 4)
    assert "entity.params['queue'] += '!'" in by_code.source[0].text


def test_rules_after_a_crash_are_listed_as_never_reached(load):
    trace = load(SHARED, SITE).trace(job(size=1))
    assert [rule.status for rule in trace.rules] == ["stopped", "not_reached"]


def test_an_entry_says_how_each_value_came_to_it(load):
    config = load(SHARED, SITE).config
    memory = merged.merge(config, [config.by_key["tools", "align"]], ["align"], {}).fields["mem"]
    assert [(setting.value, setting.key) for setting in memory] == [(16, "_big"), (8, "align"), (2, "base")]
    assert [each.key for each in inspecting.heirs(config, config.by_key["tools", "_big"])] == ["align"]
    assert config.setters(config.by_key["tools", "merged"])["mem"].at("mem").place == "2.yml:4"


def test_a_lookup_gives_matches_in_order_and_near_misses(load):
    config = load("tools: {align_long: {}, align: {}, a/1+g: {}, Polish: {}}").config
    assert [(entry.key, end) for entry, end in matching.matching(config, "tools", "align_long")] == [
        ("align_long", 10),
        ("align", 5),
    ]
    assert r"a/1\+g" in NearMisses(config).keys_like("a/1+g")[0][1]
    assert "letter case" in NearMisses(config).keys_like("polish")[0][1]


@pytest.mark.parametrize("key", [r"shed/repos/a/b/.*", r"shed/repos/a/b/c/*", r"x/(a|b)/1\.[24]\+g\d+$", "plain"])
def test_a_sample_id_matches_its_key(key):
    assert re.match(key, patterns.sample_name(key))


@pytest.mark.parametrize(("mem", "bound", "line"), [(4, "min_mem", 4), (900, "max_mem", 4), (200, "max_mem", 3)])
def test_an_amount_that_does_not_fit_is_traced_to_the_bound_that_made_it(load, mem, bound, line):
    places = "destinations: {small: {runner: local, max_accepted_mem: 64}}"
    engine = load(f"tools:\n  align:\n    mem: {mem}\n    {bound}: 200\n{places}")
    (reason,) = engine.trace(job("align")).destinations[0].reasons
    assert (reason.requested, reason.against.line) == (200, line)
