"""Pinned traces, and reviews that are cancelled."""

import pytest

from tests.support import fresh, job, work
from traces.server.explain.actions import traces
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares

DRAWN = """\
tools:
  align:
    cores: 8
    mem: 24
    rank: helpers.weighted_random_sampling(candidate_destinations)
destinations:
  north: {runner: slurm}
  south: {runner: slurm}
"""


def pinned(revision, destination):
    """Made as the pages of a review make theirs."""
    for seed in range(20):
        trace = traces.trace_for(revision, job(seed=seed), [], by="ada")
        work()
        if fresh(trace).destination == destination:
            traces.pin(fresh(trace), by="ada")
            return trace
    pytest.fail(f"No seed leads to {destination}.")


def reviewed(before, after):
    review = reviews.request_review(before, after, by="ada", probes=False)
    work()
    return fresh(review)


def test_a_pin_is_compared_on_its_own_destination_when_the_draw_lands_elsewhere(upload):
    before = upload(DRAWN)
    pinned(before, "north")
    favoured = DRAWN.replace("south: {runner: slurm", "south: {runner: slurm, params: {weight: 100000}, max_cores: 2")

    def failures(text):
        return reviewed(before, upload(text)).document.expectations[0].failures

    assert failures(favoured) == []
    assert failures(favoured.replace("cores: 8", "cores: 1").replace("mem: 24", "mem: 3")) == [
        "On `north` it gets `cores` 1, not 8.",
        "On `north` it gets `mem` 3, not 24.",
    ]
    closed = favoured.replace("north: {runner: slurm", "north: {runner: slurm, rules: [{if: true, fail: Closed}]")
    assert failures(closed) == ["It goes to `south`, not to `north`."]


def test_a_pin_from_a_review_is_listed_and_linked_when_it_fails(upload, signed_in):
    before, client = upload(DRAWN), signed_in()
    trace = pinned(before, "south")
    for query in ({}, {"pinned": "on"}):
        assert list(client.get("/sites/lab/traces/", query).context["page"]) == [trace]

    review = reviewed(before, upload(DRAWN.replace("mem: 24", "mem: 3")))
    link = f'href="{trace.get_absolute_url()}"'
    assert link in client.get(review.get_absolute_url()).text
    shared = client.get(shares.share(review, by="ada").get_absolute_url()).text
    assert "A pinned trace fails" in shared
    assert link not in shared
    trace.delete()
    assert link not in client.get(review.get_absolute_url()).text


def test_a_pin_whose_job_becomes_undecided_is_neither_said_to_hold_nor_to_fail(upload, signed_in):
    before = upload(DRAWN)
    pinned(before, "south")
    review = reviewed(before, upload(DRAWN.replace("mem: 24", "mem: job.get_param_values(app)['memory']")))
    assert review.verdict.startswith("1 pinned trace cannot be checked")
    page = signed_in().get(review.get_absolute_url()).text
    assert "A pinned trace cannot be checked" in page
    assert "pinned trace fails" not in page


def test_a_cancelled_review_does_not_read_failed(upload, signed_in):
    revision, client = upload(), signed_in()
    review = reviews.request_review(revision, revision, by="ada")
    record = client.post(f"/api/v1/reviews/{review.pk}/cancel/").json()
    assert (record["status"], record["cancelled"]) == ("failed", True)
    for url in ("/sites/lab/reviews/", revision.get_absolute_url(), review.get_absolute_url()):
        page = client.get(url).text.lower()
        assert "cancelled" in page
        assert "failed" not in page
