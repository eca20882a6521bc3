"""No count, link or form is a dead end."""

import html
import re

import pytest

from tests.support import CONFIG, fresh, job, recorded, work
from traces.documents.sizes import gigabytes
from traces.explain.access import GroupFacts
from traces.server import sites
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import access, traces
from traces.server.jobs.actions import jobs
from traces.server.sharing.actions import shares

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("text", "size"), [("6", 6), ("512 MB", 0.5), ("1,5 GiB", 1.5), ("2t", 2048), ("1048576 bytes", 1 / 1024)]
)
def test_a_size_is_read_with_its_unit(text, size):
    assert gigabytes(text) == size


@pytest.mark.parametrize(
    ("text", "cause"), [("1,500 MB", "thousands"), ("5 parsecs", "such as"), ("1 5", "such as"), ("MB", "such as")]
)
def test_an_unclear_size_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        gigabytes(text)


def test_the_other_tools_lead_to_their_jobs(upload, signed_in):
    revision = upload()
    deployments.deploy(revision, by="ada")
    ran = [recorded(number) for number in range(13)]
    ran = [one.model_copy(update={"job": job(f"tool{one.job.id}", id=one.job.id)}) for one in ran]
    jobs.import_now(revision.site, ran, by="ada")
    work()
    client = signed_in("viewer")
    page = client.get(f"/revisions/{revision.pk}/jobs/", follow=True)
    [link] = re.findall(r'href="([^"]+)" title="3 others"', page.text)
    assert len(client.get(html.unescape(link)).context["rows"]) == 3


def test_rejected_destinations_are_grouped_by_their_reason(upload, signed_in):
    more = "".join(f"  gpu{number}: {{runner: slurm, scheduling: {{require: [gpu]}}}}\n" for number in range(3))
    trace = traces.trace_for(upload(CONFIG + more), job(), [], by="ada")
    work()
    [first, *_] = signed_in("viewer").get(trace.get_absolute_url()).context["view"].rejected_groups
    assert (first.reason, first.names) == ("The job lacks `gpu`, which is required", "gpu0, gpu1, gpu2")


def test_a_link_names_its_site_unless_that_is_hidden(upload, client):
    revision = upload()
    trace = traces.trace_for(revision, job(), [], by="ada")
    work()
    name = revision.site.name
    links = [shares.share(fresh(trace), by="ada", expires_at=None, hide=hide) for hide in ([], [name])]
    assert [f"{name}, " in client.get(link.get_absolute_url()).text for link in links] == [True, False]


def test_an_access_check_shows_what_was_assumed_and_can_be_cancelled(upload, signed_in):
    revision = upload()
    client = signed_in("editor")
    access.assume(revision.site, "anonymous", GroupFacts(queue={"tool_jobs": 7}), by="ada")
    done, cancelled = (access.request_check(revision, "align", 1) for _ in range(2))
    assert "Cancelled by editor" in client.post(f"{cancelled.get_absolute_url()}cancel/", follow=True).text
    work()
    assert "assumed queue: tool_jobs = 7" in client.get(done.get_absolute_url()).text


def test_an_empty_site_offers_three_ways_in(signed_in):
    page = signed_in("admin").get(sites.named("Empty").get_absolute_url()).text
    for way in ("/sites/empty/connect/", "/sites/empty/repository/", "/upload/?site=Empty"):
        assert way in page
