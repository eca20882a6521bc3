"""A reroute harms no job that has a place."""

import pytest

from tests.support import job
from traces.workflows import rerouting

CONFIG = """
tools:
  blast: {scheduling: {require: [pulsar]}}
  big: {mem: 500}
  .*: {cores: 1, scheduling: {reject: [offline]}}
destinations:
  local: {runner: slurm, max_accepted_mem: 16}
  remote: {runner: pulsar, scheduling: {accept: [pulsar], require: [offline]}}
"""


def edits_for(engine, tool):
    return [(edit.key, edit.field) for edit in rerouting.propose(engine, [job(tool)], ["remote"], ()).repair.edits]


@pytest.mark.parametrize(
    ("more", "edits"), [("{}", [("local", "tags.pulsar")]), ("{scheduling: {reject: [pulsar]}}", [])]
)
def test_a_destination_is_offered_no_tag_that_other_jobs_reject(load, more, edits):
    assert edits_for(load(CONFIG, f"tools: {{upload: {more}}}"), "blast") == edits


def test_a_cap_goes_on_the_tools_own_key_and_never_on_a_pattern(load):
    assert edits_for(load(CONFIG), "big") == [("big", "max_mem")]
    assert edits_for(load(CONFIG.replace("big:", "b.*g:")), "big") == []
