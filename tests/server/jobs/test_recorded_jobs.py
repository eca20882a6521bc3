from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.support import CONFIG, fresh, job, recorded, work
from traces.documents.job import RecordedJob
from traces.documents.recorded import Fate
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import traces
from traces.server.jobs.actions import job_names, jobs, newest, replays
from traces.server.models import StoredJob
from traces.server.reviews.actions import reviews
from traces.sources.jobs.job_rows import RowReader

pytestmark = pytest.mark.django_db


def ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.fixture
def site(upload):
    old, new = upload(), upload(CONFIG.replace("input_size > 10", "input_size > 50"))
    deployments.deploy(old, by="ada", at=ago(20))
    deployments.deploy(new, by="ada", at=ago(10))
    ran = [(15, "large"), (5, "small"), (5, "large")]
    jobs.import_now(
        fresh(old.site),
        [recorded(n, 20, time=ago(days), destination=where) for n, (days, where) in enumerate(ran)],
        by="ada",
    )
    work()
    return fresh(old.site)


def test_each_job_is_compared_with_the_revision_of_its_time(site, signed_in):
    replay = replays.request_replay(site, None)
    work()
    assert fresh(replay).document.agreement == {"same": 2, "different": 1}
    client = signed_in("viewer")
    assert "66.6% of 3 decided jobs" in client.get("/sites/lab/agreement/").text
    for number, said in (("0", "same destination"), ("2", "Likely causes")):
        client.get(f"/sites/lab/jobs/?q={number}", follow=True)
        work()
        assert said in client.get(f"/sites/lab/jobs/?q={number}", follow=True).text


def test_a_bar_leads_to_the_jobs_behind_it(site, signed_in):
    client = signed_in("viewer")
    for bars in client.get(f"/revisions/{site.current.pk}/jobs/", follow=True).context["charts"].values():
        assert (
            [client.get(bar.url).context["page"].paginator.count for bar in bars] == [bar.value for bar in bars] == [3]
        )


@pytest.mark.parametrize("most_counted", [2, 100])
@pytest.mark.parametrize("most_listed", [0, 100])
def test_a_search_lists_the_newest_first_however_many_match(site, signed_in, monkeypatch, most_counted, most_listed):
    monkeypatch.setattr("traces.server.jobs.views.jobs.MOST_COUNTED", most_counted)
    monkeypatch.setattr("traces.server.jobs.views.jobs.SORTED_AT_ONCE", most_counted)
    monkeypatch.setattr("traces.server.jobs.views.jobs.PAGE_SIZE", 1)
    monkeypatch.setattr(job_names, "MOST_LISTED", most_listed)
    jobs.import_now(site, [recorded(9, time=ago(7), destination="large")], by="ada")
    client = signed_in("viewer")
    found = [client.get(f"/sites/lab/jobs/?q=larg&page={number}").context["page"][0] for number in (1, 2, 3)]
    assert [job.galaxy_id for job in found] == ["2", "9", "0"]


def test_the_jobs_of_several_names_are_listed_once_each_and_in_order(upload, signed_in, monkeypatch):
    monkeypatch.setattr("traces.server.jobs.views.jobs.SORTED_AT_ONCE", 0)
    monkeypatch.setattr("traces.server.jobs.views.jobs.PAGE_SIZE", 2)
    ran = [
        ("old@example.org", "old-1"),
        ("new@example.org", "old-2"),
        ("new@example.org", "new"),
        ("old@example.org", "new"),
    ]
    rows = [
        recorded(number, email=email, destination=place, time=ago(number))
        for number, (email, place) in enumerate(ran * 2)
    ]
    jobs.import_now(upload().site, rows, by="ada")
    pages = (signed_in("viewer").get(f"/sites/lab/jobs/?q=old&page={number}").context["page"] for number in (1, 2, 3))
    assert [[job.galaxy_id for job in page] for page in pages] == [["0", "1"], ["3", "4"], ["5", "7"]]


@pytest.mark.parametrize("read_back", [1, 100])
@pytest.mark.parametrize(("period", "listed"), [({}, ["1", "6", "7", "8"]), ({"until": ago(7).date()}, ["7", "8"])])
def test_jobs_that_no_index_has_in_order_are_listed_newest_first(
    upload, signed_in, monkeypatch, read_back, period, listed
):
    monkeypatch.setattr("traces.server.jobs.views.jobs.PAGE_SIZE", 2)
    monkeypatch.setattr(newest, "READ_BACK_FOR_EACH", read_back)
    failed = {number: Fate(failure="unplaced") for number in (7, 1, 8, 6)}
    rows = [recorded(n, time=ago(n), fate=failed.get(n, Fate())) for n in (*failed, 0, 2, 3, 4, 5)]
    jobs.import_now(upload().site, rows, by="ada")
    asked = ({"happened": "unplaced", "page": page} | period for page in range(1, len(listed) // 2 + 1))
    pages = (signed_in("viewer").get("/sites/lab/jobs/", query).context["page"] for query in asked)
    assert [job.galaxy_id for page in pages for job in page] == listed


def test_a_review_takes_recorded_jobs_by_date(site):
    old, new = site.loaded_revisions[::-1]
    review = reviews.request_review(old, new, by="ada", since=ago(6).date(), probes=False)
    work()
    assert fresh(review).verdict.startswith("2 recorded jobs would move")


def test_a_table_is_previewed_before_anything_is_stored(upload, signed_in):
    upload()
    client, table = signed_in("editor"), b"Werkzeug;Menge\nalign;1\nalign;1\nalign;viel\n"
    for expected in ("2 jobs added · 0 already", "0 jobs added · 2 already"):
        before = StoredJob.objects.count()
        url = client.post("/sites/lab/jobs/import/", {"file": SimpleUploadedFile("jobs.csv", table)}).url
        choices = {"column": ["tool_id", "size_gb"], "header": "on"}
        preview = client.post(url, choices).text
        assert "jobs.csv:4" in preview
        assert "does not tell" in preview
        assert StoredJob.objects.count() == before
        client.post(url, choices | {"store": ""})
        work()
        assert expected in client.get(url).text


def test_a_failed_job_is_listed_as_failed_without_a_destination_or_message(upload, signed_in):
    jobs.import_now(upload().site, [recorded(1, fate=Fate(state="error"))], by="ada")
    page = signed_in().get("/sites/lab/jobs/").text
    assert '<span class="badge bad">failed</span>' in page
    assert 'data-label="ran on"' not in page


@pytest.mark.parametrize("path", ["jobs/", "", "history/", "traces/", "reviews/"])
def test_lists_do_not_query_for_each_row(site, signed_in, django_assert_max_num_queries, path):
    jobs.import_now(site, [recorded(n) for n in range(10, 60)], by="ada")
    for _ in range(20):
        traces.request_trace(site.current, job(), by="ada")
        reviews.request_review(None, site.current, by="ada")
    client = signed_in()
    with django_assert_max_num_queries(30):
        assert client.get(f"/sites/lab/{path}").status_code == 200


def test_a_user_who_is_not_known_is_not_anonymous(upload, signed_in):
    revision, client = upload(), signed_in()
    rows = [{"id": "1", "tool_id": "align"}, {"id": "2", "tool_id": "align", "username": ""}]
    jobs.import_now(revision.site, map(RowReader(None).from_cells, rows), by="ada")
    work()
    assert replays.latest(revision.site, revision)[0].document.groups == {"an unknown user": 1, "anonymous": 1}
    listed = client.get("/sites/lab/jobs/").text
    assert listed.count(">an unknown user<") == listed.count(">anonymous<") == 1


def test_lists_and_home_call_a_job_refused_if_its_message_is_a_rules(upload, signed_in):
    site, client = upload().site, signed_in()
    fates = (Fate(state="error", failure="unclear", info=info) for info in ("Too large for ada@example.org.", "Ouch"))
    jobs.import_now(site, [recorded(n, time=ago(3), fate=fate) for n, fate in enumerate(fates)], by="ada")
    work()
    for number, (happened, name) in enumerate({"refused": "refused", "unclear": "never placed"}.items()):
        page = client.get("/sites/lab/jobs/", {"happened": happened})
        assert [job.galaxy_id for job in page.context["page"]] == [str(number)]
        assert f">{name}</span>" in page.text
    assert {lane.label: lane.jobs for lane in client.get("/sites/lab/").context["lanes"]} == {
        "refused": 1,
        "never placed": 1,
    }
    assert not replays.latest(site, site.current)[0].is_outdated


@pytest.mark.parametrize("path", ["jobs", "search"])
def test_a_search_says_when_it_lists_more_than_was_asked_for(upload, signed_in, path):
    users = [{"email": "ada@example.org", "roles": ["course"]}, None]
    rows = [RecordedJob(job=job(id=str(number), user=user)) for number, user in enumerate(users)]
    jobs.import_now(upload().site, rows, by="ada")
    pages = {word: signed_in().get(f"/sites/lab/{path}/", {"q": word}) for word in ("course", "anonymous", "ada")}
    assert "even jobs without it" in pages["course"].text
    assert "whose user is not known" in pages["anonymous"].text
    assert not pages["ada"].context["caveats"]


def test_agreement_and_home_count_the_jobs_that_they_leave_out(upload, signed_in):
    site, client = upload().site, signed_in()
    jobs.import_now(site, [recorded(1, destination="small"), recorded(2), recorded(3)], by="ada")
    replays.request_replay(site, None)
    work()
    page = client.get("/sites/lab/agreement/").text
    assert "The site has 2 more jobs" in page
    assert "No revision is marked as deployed" in page
    assert "This leaves out 2 jobs" in client.get("/sites/lab/").text


@pytest.mark.parametrize("name", ["since", "after", "happened"])
def test_a_filter_that_cannot_be_read_lists_no_jobs(site, signed_in, name):
    page = signed_in().get("/sites/lab/jobs/", {name: "foo"}).text
    assert f"<code>{name}=foo</code>" in page
    assert "<table>" not in page


def test_a_search_finds_a_commit_and_puts_a_roles_entry_before_its_users(upload, signed_in):
    site, client = upload().site, signed_in()
    site.commits.create(sha="c72d9ede" * 5, number=9, time=ago(1), message="Add memory")
    jobs.import_now(
        site, [RecordedJob(job=job(id="1", user={"email": "x@example.org", "roles": ["course"]}))], by="ada"
    )
    assert "Add memory" in client.get("/sites/lab/search/?q=C72d9ede").text
    page = client.get("/sites/lab/search/?q=course").text
    assert page.index("The entry for the role") < page.index("x@example.org")
