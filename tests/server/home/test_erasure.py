"""Who is meant by a name, what goes with them, and that they stay out."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.recording import call, words
from tests.support import CONFIG, fresh, job, work
from traces.documents.base import InputError
from traces.documents.job import RecordedJob
from traces.server import sites
from traces.server.explain.actions import traces
from traces.server.home.actions import erasure
from traces.server.jobs.actions import jobs
from traces.server.models import JobName, StoredRecord
from traces.server.recorder.actions import records
from traces.sources.jobs.records import read_all

QUENTIN = {"id": 5, "email": "quentin@uni.org", "username": "qzab"}
ONLY_NAME = {"email": "qzab@unknown.invalid", "username": "qzab"}
SHARING = "Sharing role for: quentin@uni.org, bob@uni.org"
GONE = "The name is gone from stored results too."


def site_with(*users, **fields):
    site = sites.named("lab")
    jobs.import_now(
        site, [RecordedJob(job=job(id=str(n), user=user, **fields)) for n, user in enumerate(users)], by="ada"
    )
    return fresh(site)


def emails(site):
    return sorted(site.jobs.values_list("email", flat=True))


@pytest.mark.parametrize("who", ["qzab", "Quentin@uni.org"])
def test_a_user_goes_under_all_their_names(upload, who):
    revision = upload()
    moved = QUENTIN | {"email": "q@other.org"}
    only_id = {"id": 5, "email": "user5@unknown.invalid"}
    site = site_with(QUENTIN, ONLY_NAME, {"email": "quentin@uni.org"}, moved, only_id, {"email": "bob@uni.org"})
    traces.request_trace(revision, job(user={"email": "quentin@uni.org"}), by="ada")
    traces.request_trace(revision, job(user={"username": "qzab"}), by="ada")
    work()
    assert erasure.erase_user(site, who, by="ada") == f"Erased 5 jobs and 2 traces. {GONE}"
    assert emails(site) == ["bob@uni.org"]


def test_an_ambiguous_name_erases_nobody_and_the_namesake_stays_whole(db):
    site = site_with({"email": "john@a.org"}, {"email": "john@b.org"})
    with pytest.raises(InputError, match=r"(?s)several users.*john@a.org: 1 job.*john@b.org: 1 job"):
        erasure.erase_user(site, "john", by="ada")
    assert site.jobs.count() == 2
    assert "Another user also goes by john" in erasure.erase_user(site, "john@a.org", by="ada")
    assert site.jobs.get().document.job.user.email == "john@b.org"


def test_a_user_name_beats_the_address_of_someone_who_has_another(db):
    other = {"email": "john@b.org", "username": "jb"}
    site = site_with({"email": "smith@a.org", "username": "john"}, other, {"email": "john@b.org"})
    erasure.erase_user(site, "john", by="ada")
    assert emails(site) == ["john@b.org"] * 2


def test_the_page_shows_what_will_go_and_asks_who_is_meant(signed_in):
    site = site_with({"email": "john@a.org"}, {"email": "john@a.org"}, {"email": "john@b.org"})
    client = signed_in()
    page = words(client.post("/sites/lab/settings/", {"action": "find-user", "user": "john"}))
    assert "can mean several users" in page
    assert "john@a.org This deletes 2 jobs and 0 traces" in page
    client.post("/sites/lab/settings/", {"action": "erase", "user": "john"})
    assert site.jobs.count() == 3
    client.post("/sites/lab/settings/", {"action": "erase", "user": "john@a.org"})
    assert emails(site) == ["john@b.org"]


def test_the_address_leaves_other_users_sharing_roles_and_the_search_index(upload):
    revision = upload()
    bob = {"email": "bob@uni.org", "roles": [SHARING]}
    site = site_with(QUENTIN | {"roles": [SHARING]}, bob)
    trace = traces.request_trace(revision, job(user=bob), by="ada")
    work()
    assert erasure.erase_user(site, "qzab", by="ada").endswith(GONE)
    assert site.jobs.get().document.job.user.roles == ["Sharing role for: [erased user], bob@uni.org"]
    assert "quentin" not in fresh(trace).document.model_dump_json() + fresh(trace).job.model_dump_json()
    assert not JobName.objects.filter(word__contains="quentin").exists()


def test_it_says_where_the_name_is_still_found(upload):
    upload(CONFIG + "users:\n  quentin@uni\\.org: {cores: 2}\n")
    site = site_with(QUENTIN, {"email": "bob@uni.org"}, params={"reviewer": "qzab"})
    said = erasure.erase_user(site, "qzab", by="ada")
    assert "still occurs in 1 job" in said
    assert "config files name them" in said
    assert "gone" not in said


def test_a_user_named_like_a_tool_takes_nothing_of_that_tool(db):
    site = site_with({"email": "a@uni.org", "username": "align"}, {"email": "bob@uni.org"})
    erasure.erase_user(site, "align", by="ada")
    assert site.jobs.get().document.job.tool.id == "align"
    assert site.job_names.filter(word="align").exists()


def test_records_that_are_sent_again_are_not_stored(galaxy, take_in):
    shared = call(2)
    shared["job"]["user"]["roles"] = ["Sharing role for: lovelace@example.org, grace@example.org"]
    recording = galaxy(call(1, user="lovelace"), shared)
    site = take_in(recording)
    erasure.erase_user(site, "lovelace", by="ada")
    assert site.jobs.get().document.job.usable_live()
    site.jobs.all().delete()
    receipt = records.receive(site, read_all(recording.folder))
    assert (receipt.added, receipt.erased) == (1, 1)
    assert "lovelace" not in StoredRecord.objects.get().document.model_dump_json()


def test_an_import_brings_back_no_old_job_but_stores_a_later_one(db):
    site = site_with(QUENTIN)
    erasure.erase_user(site, "quentin@uni.org", by="ada")
    later = RecordedJob(job=job(id="9", user=QUENTIN), time=timezone.now() + timedelta(hours=1))
    report = jobs.import_now(site, [RecordedJob(job=job(id="0", user=ONLY_NAME)), later], by="ada")
    assert [problem.message for problem in report.problems] == ["Job 0 is not stored: its user was erased."]
    assert site.jobs.get().galaxy_id == "9"


def test_erasure_makes_no_query_for_each_job(db, django_assert_max_num_queries):
    site = site_with(*[QUENTIN] * 400, {"email": "bob@uni.org"})
    with django_assert_max_num_queries(250):
        erasure.erase_user(site, "qzab", by="ada")
    assert emails(site) == ["bob@uni.org"]
