"""A destination's page, and what taking it offline leads to."""

import pytest

from tests.server.lookup.test_tool_page import opened, words
from tests.support import fresh, recorded, work
from traces.config.editing import offline
from traces.server.configs.actions import contents
from traces.server.jobs.actions import jobs
from traces.server.models import Revision, StoredReview

pytestmark = pytest.mark.django_db
CONFIG = """\
global: {default_inherits: base}
tools:
  base: {abstract: true, cores: 1, mem: 4, scheduling: {reject: [offline]}}
  blast:
    scheduling:
      require: [database]
  align:
    rules:
      - {if: input_size > 10, mem: 100}
  fold:
    gpus: 1
destinations:
  small:
    runner: slurm
    max_accepted_mem: 32
    max_accepted_gpus: 0
  classroom:
    runner: slurm
    scheduling:
      require: [training]
  large:
    runner: slurm
    max_accepted_mem: 500
    scheduling:
      accept: [database]
"""


def page_of(client, revision, key):
    return opened(client, f"/revisions/{revision.pk}/entry/", kind="destinations", key=key)


def test_it_has_its_limits_its_jobs_and_the_tools_that_only_it_can_take(upload, signed_in):
    revision = upload(CONFIG)
    jobs.import_now(revision.site, [recorded(1, destination="large"), recorded(2, destination="small")], by="ada")
    client = signed_in("viewer")
    page = page_of(client, revision, "large")
    depending = [(when, [name for name, _ in tools]) for when, tools in page.context["depending"]]
    assert depending == [("every ordinary job", ["blast", "fold"]), ("input over 10 GB", ["align"])]
    assert [job.galaxy_id for job in page.context["jobs"]] == ["1"]
    assert [(lane.label, lane.jobs) for lane in page.context["lanes"]] == [("large", 1)]
    assert "Takes ≤ 500 GB" in words(page)
    assert "Take offline" not in page.text
    assert opened(client, page.context["depending"][1][1][0][1]).context["table"].name == "align"
    assert "No tool’s ordinary jobs depend on it alone" in page_of(client, revision, "small").text


def take_offline(client, revision, key):
    client.post(f"/revisions/{revision.pk}/offline/", {"destination": key})
    work()
    return StoredReview.objects.latest("id")


def test_taking_it_offline_proposes_a_reroute_whose_review_bears_it_out(upload, signed_in):
    revision, client = upload(CONFIG), signed_in()
    review = take_offline(client, revision, "large")
    assert sorted((str(step.text), step.destination, step.tools) for step in review.reroute.steps) == [
        ("On `small`, accept `database`.", "small", ["blast"]),
        ("On the tool `align`, set `max_mem` to 32.", "small", ["align"]),
    ]
    assert review.reroute.stranded == ["fold"]  # no cap stands in for a GPU, and the classroom stays closed
    assert "still stranded Jobs of fold" in words(client.get(review.get_absolute_url()))

    client.post(f"/revisions/{review.after_id}/apply/", {"repair": review.reroute.repair.model_dump_json()})
    work()
    again = StoredReview.objects.latest("id")
    assert again.before == revision
    assert [group.tools for group in again.document.rows if group.effect == "broken"] == [["fold"]]
    assert "No reroute was found" in client.get(again.get_absolute_url()).text


@pytest.mark.parametrize(("limit", "rerouted"), [("", []), ("max_accepted_gpus: 1", ["fold"])])
def test_a_tag_sends_gpu_jobs_only_where_a_limit_shows_gpus(upload, signed_in, limit, rerouted):
    config = CONFIG.replace("    gpus: 1\n", "    gpus: 1\n    scheduling: {require: [gpu]}\n")
    config = config.replace("max_accepted_gpus: 0", limit).replace("accept: [database]", "accept: [database, gpu]")
    steps = take_offline(signed_in(), upload(config), "large").reroute.steps
    assert [tool for step in steps for tool in step.tools if tool == "fold"] == rerouted


def test_nothing_is_proposed_if_nothing_is_stranded(upload, signed_in):
    client = signed_in()
    review = take_offline(client, upload(CONFIG), "small")
    assert 'id="reroute"' not in client.get(review.get_absolute_url()).text


def test_an_accounts_wish_for_one_destination_is_not_rerouted(upload, signed_in):
    pinned = CONFIG.replace("accept: [database]", "accept: [database, mine]")
    review = take_offline(signed_in(), upload(f"{pinned}users:\n  a@example.org: {{scheduling: {{require: [mine]}}}}\n"), "large")  # fmt: skip
    assert "mine" not in fresh(review).reroute.repair.model_dump_json()


def test_an_offline_destination_can_be_brought_back(upload, signed_in):
    revision = upload(CONFIG.replace("  small:\n", "  small:\n    scheduling:\n      require: [offline]\n"))
    client = signed_in()
    assert "Bring back" in page_of(client, revision, "small").text
    client.post(f"/revisions/{revision.pk}/offline/", {"bring_back": "large"})
    assert not Revision.objects.filter(draft=True).exists()
    client.post(f"/revisions/{revision.pk}/offline/", {"bring_back": "small"})
    work()
    assert not offline(contents.config(Revision.objects.get(draft=True)))


@pytest.mark.parametrize(("default_tags", "is_offline"), [("reject: [offline]", True), ("accept: [other]", False)])
def test_one_that_rejects_the_tag_is_offline_if_every_job_has_it(upload, signed_in, default_tags, is_offline):
    config = CONFIG.replace("reject: [offline]", default_tags)
    revision = upload(config.replace("  small:\n", "  small:\n    scheduling:\n      reject: [offline]\n"))
    client = signed_in()
    assert ("Bring back" in page_of(client, revision, "small").text) == is_offline
    client.post(f"/revisions/{revision.pk}/offline/", {"bring_back": "small"})
    work()
    assert [offline(contents.config(draft)) for draft in Revision.objects.filter(draft=True)] == [set()] * is_offline
