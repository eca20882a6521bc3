"""Edits that reach only some versions of a tool."""

import json

import pytest

from tests.review.support import CLUSTER, SHED, rule


@pytest.mark.parametrize(
    ("tools", "when"),
    [
        ({r"2\..*": rule("helpers.tool_version_gte(tool, '2.5')", mem=64)}, r"from 2.5 that matches 2\..*"),
        (
            {r"0\.7\..*": {"cores": 1, "context": {"each": 64}}, ".*galaxy2": {"mem": "locals().get('each', 1)"}},
            r"that matches .*galaxy2 and matches 0\.7\..*",
        ),
    ],
)
def test_some_of_the_versions_that_a_key_names(gate, tools, when):
    status, verdict = gate("64", "640", {f"{SHED}bwa/bwa/{versions}": entry for versions, entry in tools.items()})
    assert (status, verdict.partition(" · ")[0]) == (1, f"bwa would have nowhere to run, in a version {when}")


def test_a_destination_that_only_old_versions_of_a_tool_need(gate):
    tools = {f"{SHED}bwa/bwa/.*": {"mem": 8}, f"{SHED}bwa/bwa/0\\.1": {"scheduling": {"require": ["conda"]}}}
    places = {"old": {"runner": "slurm", "scheduling": {"require": ["conda", "tool_type_default"]}}}
    status, verdict = gate('"tool_type_default"', '"offline"', tools, places)
    assert (status, verdict) == (1, r"bwa would have nowhere to run, in a version that matches 0\.1")


@pytest.mark.parametrize(
    ("old", "new", "status", "verdict"),
    [
        ("mem: 8", "mem: 200", 1, "bwa would have nowhere to run, except in version 0.7.1"),
        ("mem: 16", "mem: 200", 0, "No job can change"),
        ("bwa/0.7.1, env", "bwa/0.7.1+other, env", 0, "bwa would move, in version 0.7.1+other, and in 1 more case"),
    ],
)
def test_a_job_conf_entry_for_one_version(diff_of_files, old, new, status, verdict):
    files = {
        "tpv.yml": f"tools:\n  {SHED}bwa/bwa/.*: {{mem: 8}}\n  {SHED}bwa/bwa/0\\.7\\.1$: {{mem: 16}}\n"
        f"destinations: {{cluster: {json.dumps(CLUSTER)}}}\n",
        "job_conf.yml": f"tools: [{{id: {SHED}bwa/bwa/0.7.1, environment: own}}]\n"
        "execution:\n  default: tpv\n  environments:\n    own: {runner: local}\n"
        "    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}\n",
    }
    done = diff_of_files(files, old, new)
    assert (done.status, done.out.partition("\n")[0]) == (status, verdict)


def test_a_key_that_misses_the_version_that_it_seems_to_name(gate):
    assert gate("64", "640", {f"{SHED}bwa/bwa/2.1+galaxy0": {"mem": 64}}) == (0, "No job can change")


def test_a_suffix_within_a_range_of_versions(gate):
    within = "helpers.tool_version_gte(tool, '3.0.7') and helpers.tool_version_lt(tool, '3.0.8')"
    tools = {f"{SHED}bwa/bwa/.*": rule(within, mem="cores * 10"), rf"{SHED}bwa/bwa/.*\+galaxy2": {"cores": 8}}
    assert gate('"cores": 8', '"cores": 16', tools)[0] == 1


def test_one_wildcard_for_a_repository_and_a_name_before_a_version(gate):
    status, verdict = gate("64", "640", {f"{SHED}qiime2_.*/20.*": {"mem": 64}})
    assert status == 1
    assert verdict == "Tools matching iuc/qiime2_.* would have nowhere to run, in a version that matches 20.*"
