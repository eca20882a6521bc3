"""Edits of keys that match more names than the config spells out."""

import pytest

from tests.review.support import SHED, rule


def test_a_tool_that_only_the_rule_of_a_broad_key_names(gate):
    tools = {f"{SHED}mothur_.*": rule("'mothur_cluster' in tool.id", mem=64)}
    assert gate("64", "640", tools) == (1, "mothur_cluster would have nowhere to run")


def test_a_tool_that_two_broad_keys_match(gate):
    status, verdict = gate(
        '"cores": 4', '"cores": 16', {".*/iuc/.*": {"cores": 4}, ".*spades.*": {"mem": "cores * 10"}}
    )
    assert (status, verdict.partition(" · ")[0]) == (1, "spades would have nowhere to run")


@pytest.mark.parametrize(
    ("kind", "key", "old", "new"),
    [
        ("tools", f"{SHED}busco/busco/5[.][0-7].*", "0-7", "0-4"),
        ("users", ".*@.*uni[.]edu", "@.*", "@"),
        ("roles", "training-202[5-7].*", "5-7", "5-6"),
    ],
)
def test_a_pattern_that_is_narrowed(gate, kind, key, old, new):
    sections = {"tools": {f"{SHED}busco/.*": {"mem": 600}}}
    sections[kind] = sections.get(kind, {}) | {key: {"mem": 60}}
    assert gate(old, new, **sections)[0] == 1


@pytest.mark.parametrize(("key", "old", "new"), [("bwa", '"bwa"', '"bwa$"'), (f"{SHED}bwa/bwa.*", "bwa.*", "bwa/.*")])
def test_a_key_that_stops_matching_longer_names(gate, key, old, new):
    status, verdict = gate(old, new, {".*bw": {"mem": 600}, key: {"mem": 60}})
    assert (status, verdict.lower().startswith("tools matching ")) == (1, True)


@pytest.mark.parametrize(
    ("kind", "key", "status", "start"),
    [
        ("tools", "cat", 1, "cat1 would be refused"),
        ("roles", "training", 1, "Any other tool would be refused, in a training"),
        ("roles", "staff", 0, "No row that was compared changes"),
        ("roles", "_staff", 0, "No job can change"),
    ],
)
def test_a_new_abstract_key_with_which_a_real_name_starts(gate, kind, key, status, start):
    found = gate("_parent", key, **{kind: {"_parent": {"abstract": True, "mem": 8}}})
    assert (found[0], found[1][: len(start)]) == (status, start)


@pytest.mark.parametrize(("mem", "status"), [("24", 0), ("64", 2)])
def test_a_tool_that_may_match_a_key_for_many_tools_too(gate, mem, status):
    tools = {
        ".*data_manager.*": {"scheduling": {"require": ["local"]}},
        f"{SHED}data_manager_bwa/.*": {"cores": 2},
        ".*kraken.*": {"mem": 16},
    }
    local = {"runner": "local", "max_accepted_mem": 32, "scheduling": {"require": ["local"]}}
    assert gate("16", mem, tools, {"local": local})[0] == status


def test_a_new_abstract_user_with_which_an_address_starts(gate):
    users = {"_parent": {"abstract": True, "max_mem": 8}, "admin@example.org": {"max_mem": 16}}
    assert gate("_parent", "admin", users=users)[0] == 1
