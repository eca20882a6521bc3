"""Sizing on the server: its pages, its API and its links."""

import html
import re

import pytest
from django.utils import timezone

from tests.server.history.test_following import text
from tests.sizing.measured import CONFIG, FOLD, measured
from tests.support import fresh, work
from traces.documents.job import RecordedJob
from traces.server.configs.actions import contents
from traces.server.home.actions import erasure
from traces.server.jobs.actions import jobs
from traces.server.models import JobUsage, Revision, Share, StoredReview, StoredSizing
from traces.server.reviews.actions import reviews
from traces.server.sizing.actions import sizing, sizing_parts

LIST = "/sites/lab/sizing/"
PAGE = f"/sites/lab/tool/?tool={FOLD}"
WITH_TRIM = CONFIG.replace("destinations:", "  trim: {mem: 30}\ndestinations:")


@pytest.fixture
def site(upload, monkeypatch):
    monkeypatch.setattr(sizing_parts, "TOOLS_IN_A_PART", 1)
    site = upload(WITH_TRIM).site
    rows = [*measured(), *measured("trim", 60, lambda size: 3.5)]
    rows[-55].usage.mem_gb = 50
    jobs.import_now(site, [RecordedJob(job=row) for row in rows], by="ada")
    sizing.to_show(fresh(site))
    work()
    return fresh(site)


def test_a_site_without_usage_has_nothing_to_size(upload, signed_in):
    upload(CONFIG)
    assert "Nothing to size yet" in text(signed_in().get(LIST))
    assert signed_in().post("/api/v1/sizings/", {"site": "lab"}, "application/json").status_code == 400


def test_from_the_list_to_one_draft_and_its_review_with_both_lines(site, upload, signed_in):
    client = signed_in()
    revision = site.current
    assert "× input" in text(client.get(LIST))
    page = client.get(PAGE)
    for said in ("Today: 60 for input from 5 GB", "by big tpv.yml:8", "Suggested:", "later jobs", "big → local"):
        assert said in text(page)
    assert f'href="{site.jobs.earliest("id").get_absolute_url()}"' in page.content.decode()

    client.post(f"/sizings/{StoredSizing.objects.get().pk}/draft/", {"tool": [FOLD, "trim"]})
    work()
    review = StoredReview.objects.get()
    (written,) = contents.uploads(review.after)
    assert all(said in written.text for said in ("* input_size)", "trim$:"))
    plots = html.unescape(re.search(r'id="plots"[^>]*hx-get="([^"]+)"', client.get(review.get_absolute_url()).text)[1])
    client.get(plots)
    work()
    assert all(said in text(client.get(plots)) for said in ("Before: 40", "After: int("))

    smaller = reviews.request_review(revision, upload(WITH_TRIM.replace("mem: 40", "mem: 8")), by="ada")
    work()
    short = [row for row in measured() if row.size_gb <= 5 and row.usage.mem_gb > 8]
    assert fresh(smaller).tone == "bad"
    listed = client.get(f"/reviews/{smaller.pk}/jobs/?kind=too-small")
    assert len(listed.context["jobs"]) == len(short)
    assert f"{short[0].usage.mem_gb:.3g}" in text(listed)

    erasure.erase_user(site, "u0@example.org", by="ada")
    assert (StoredSizing.objects.count(), JobUsage.objects.count()) == (0, 90)


def test_jobs_that_end_outdate_a_sizing_only_after_some_hours(site, signed_in):
    JobUsage.objects.create(site=site, job=site.jobs.earliest("id"), tool=FOLD, mem_gb=3)
    assert "1 job has ended since" in text(signed_in().get(LIST))
    assert sizing.to_show(site) == (StoredSizing.objects.get(), None)
    StoredSizing.objects.update(created_at=timezone.now() - sizing.KEPT_FOR)
    done, pending = sizing.to_show(site)
    assert done.run.is_done
    assert not pending.run.has_ended


def test_the_admin_sets_the_share_that_may_fail(site, signed_in):
    client = signed_in()
    assert "Give a percentage" in text(client.post(f"{LIST}may-fail/", {"percent": "80"}, follow=True))
    client.post(f"{LIST}may-fail/", {"percent": "10"}, follow=True)
    work()
    assert "at most 10% of first tries" in text(client.get(PAGE))


def test_the_api_sizes_drafts_and_shares(site, signed_in):
    client = signed_in()
    asked = client.post("/api/v1/sizings/", {"site": "lab", "may_fail": 0.1}, "application/json").json()
    work()
    address = f"/api/v1/sizings/{asked['id']}/"
    tools = client.get(address).json()["sizing"]["tools"]
    assert [(tool["tool"], tool["suggestion"]["may_fail"]) for tool in tools] == [(FOLD, 0.1), ("trim", 0.1)]
    assert client.post(f"{address}draft/", {"tools": ["other"]}, "application/json").status_code == 400
    draft = client.post(f"{address}draft/", {"tools": ["trim"]}, "application/json").json()
    assert Revision.objects.get(pk=draft["id"]).draft
    link = client.post(f"{address}shares/", {}, "application/json").json()
    client.logout()
    assert all(said in text(client.get(link["url"])) for said in ("sizing of all tools", "fold", "trim"))


def test_a_link_shows_the_plot_names_no_job_and_outlives_the_sizing(site, signed_in):
    client = signed_in()
    assert "trim-" in text(client.get("/sites/lab/tool/?tool=trim"))
    client.post(f"/sizings/{StoredSizing.objects.get().pk}/share/?tool=trim", {"days": 0, "create": 1})
    hiding = {"hide": "ok\n30\n4\nfit\nGB\n0.02\ntrim"}
    assert "sizing of trim" not in text(
        client.post(f"/sizings/{StoredSizing.objects.get().pk}/share/?tool=trim", hiding)
    )
    assert "Tool trim" in text(client.get("/sites/lab/links/"))
    site.sizings.all().delete()
    client.logout()
    page = client.get(Share.objects.get().get_absolute_url())
    assert all(said in text(page) for said in ("Suggested: 4", "would run out of memory", "later jobs"))
    html = page.content.decode()
    assert "<path" in html
    assert not any(secret in html for secret in ("trim-", "example.org", "/jobs/", "/sites/"))


def test_without_runtimes_the_hours_are_not_known(upload, signed_in):
    site = upload(CONFIG).site
    rows = [row.but(usage=row.usage.model_copy(update={"runtime_s": None})) for row in measured()]
    jobs.import_now(site, [RecordedJob(job=row) for row in rows], by="ada")
    sizing.to_show(fresh(site))
    work()
    assert "GB-hours never used not known" in text(signed_in().get(LIST))


@pytest.mark.parametrize(("out_of_memory", "killed"), [(None, "not known"), (False, "0")])
def test_the_list_tells_what_the_suggestion_itself_does_and_only_known_kills(upload, signed_in, out_of_memory, killed):
    site = upload(WITH_TRIM).site
    rows = measured("trim", 60, lambda size: 45, out_of_memory=out_of_memory)
    jobs.import_now(site, [RecordedJob(job=row) for row in rows], by="ada")
    sizing.to_show(fresh(site))
    work()
    page = text(signed_in().get(LIST))
    assert f"killed for lack of memory {killed}" in page
    assert re.search(rf"trim 60 30 GB .* {killed} \d+ GB for (any )?input.* \+\d+% 60 → \d", page)
