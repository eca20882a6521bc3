"""A trace shows why at a glance."""

import html
import re

import pytest
from pydantic import ValidationError

from tests.recording import words
from tests.support import job, work
from traces.documents.base import complaints
from traces.documents.job import Job
from traces.server.explain.actions import traces

SITE = """\
tools:
  align:
    mem: 8
    scheduling: {prefer: [fast], reject: [offline]}
    rank: helpers.weighted_random_sampling(candidate_destinations)
    rules:
      - {id: busy, if: "helpers.concurrent_job_count_for_tool(app, tool) > 5", fail: Busy.}
  giant: {mem: 100, scheduling: {reject: [offline]}}
destinations:
  north: {runner: slurm, max_accepted_mem: 64}
  south: {runner: slurm, max_accepted_mem: 64}
  small: {runner: slurm, max_accepted_mem: 4}
  broken: {runner: slurm, scheduling: {accept: [offline]}}
  course: {runner: slurm, scheduling: {require: [training]}}
"""


@pytest.fixture
def page_of(upload, signed_in):
    revision = upload(SITE)
    client = signed_in("editor")

    def page(tool):
        trace = traces.request_trace(revision, job(tool), by="ada")
        work()
        return client.get(trace.get_absolute_url())

    return page


def test_tags_and_what_rules_out_each_destination_come_before_the_steps(page_of):
    first_screen = words(page_of("align")).partition("Files loaded")[0]
    assert "One of 2 destinations, by chance" in first_screen
    assert re.search(r"require none prefer \W*fast \(prefer\) accept .* reject \W*offline", first_screen)
    assert re.search(r"north fits · \d+%", first_screen)
    assert re.search(
        r"small takes at most 4 GB broken has \W*offline \(reject\) course requires \W*training", first_screen
    )


def test_a_tag_that_both_sides_reject_is_named_once(upload, signed_in):
    trace = traces.request_trace(upload(SITE.replace("accept: [offline]", "reject: [offline]")), job("align"), by="ada")
    work()
    first_screen = words(signed_in().get(trace.get_absolute_url())).partition("Files loaded")[0]
    assert re.search(r"broken rejects \W*offline \(reject\) course", first_screen)


def test_an_assumption_links_to_its_field(page_of, client):
    address, field = re.search(r'href="([^"#]+)#([^"]+)">Change it', page_of("align").text).groups()
    assert field == "id_fact.queue.tool_jobs"
    assert f'id="{field}"' in client.get(address).text


def test_after_apply_the_review_leads_with_the_job_that_was_being_fixed(page_of, client):
    action, form = re.search(r'action="([^"]+/apply/)">(.*?)</form>', page_of("giant").text, re.DOTALL).groups()
    fields = {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form)}
    address = client.post(action, fields).url
    for _ in range(3):
        work()
        page = client.get(address, follow=True)
    assert re.search("The job that you were fixing: Scheduled on .* giant.* Before: unplaced", words(page))


def test_a_bad_value_is_refused_in_our_words():
    with pytest.raises(ValidationError) as refusal:
        Job.model_validate({"tool": {}, "attempt": 0, "seed": "x", "inputs": 3})
    assert complaints(refusal.value) == (
        "tool.id: is missing; inputs: must be a list; attempt: must be at least 1; seed: must be a whole number"
    )
