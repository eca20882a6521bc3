"""Records in the app: taking them in, their revisions and deployments, their pages, and their end."""

import json
import re
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.recording import CONFIG, call, edit, rewrite, words
from tests.support import fresh, recorded, work
from traces.documents.files import ImportOptions, Upload
from traces.server import sites
from traces.server.configs.actions import revisions
from traces.server.deployments.actions import deployments
from traces.server.home.actions import cleanup, erasure, site_settings
from traces.server.jobs.actions import jobs
from traces.server.models import Blob, RecordedConfig, Recorder, StoredRecord, StoredTrace
from traces.server.recorder.actions import recorder_tokens
from traces.server.sharing.actions import shares

LARGER = edit("cores: 4", "cores: 8")


def ago(seconds):
    return {"at": time.time() - seconds}


def send(client, token, *files):
    body = b"".join(file if isinstance(file, bytes) else file.read_bytes() for file in files)
    return client.post("/api/v1/records/", body, "application/x-ndjson", headers={"Authorization": f"Token {token}"})


def test_connect_galaxy_turns_green_at_the_first_record_and_the_site_needs_no_upload(galaxy, signed_in, read):
    client = signed_in()
    page = client.post("/connect/", {"site": "Lab"}, follow=True)
    assert "No record has come yet" in page.text
    token = re.search(r'VORTEXUI_RECORD_TOKEN=([^"]+)', client.post("/sites/lab/connect/", {"issue": ""}).text)[1]
    config, records = sorted(galaxy(ago(600), call(4711)).folder.glob("*.json*"))

    assert send(client, token, records).json()["unknown_configs"] == [config.stem.removeprefix("config-")]
    assert send(client, token, config, records).json()["added"] == 1
    again = send(client, token, config, records).json()
    assert (again["added"], again["known"]) == (0, 1)

    assert "Connected. The last record came" in read("/sites/lab/connect/")
    site = sites.existing("lab")
    assert site.deployment.at == site.records.get().first_at
    page = read("/sites/lab/jobs/?q=4711")
    assert "Job 4711 recorded" in page
    assert "put south first, ahead of west and north. " in page
    assert "1. south queued: 7 south has room for 23 2. west queued: 12" in page
    assert not re.search("may decide otherwise|Odds|seed|at random", page)


def test_connect_galaxy_turns_green_again_once_no_handler_sends_with_the_revoked_token(galaxy, client, read):
    files = sorted(galaxy(call(1)).folder.glob("*.json*"))
    site = sites.named("lab")
    old = recorder_tokens.issue(site, by="ada")
    recorder_tokens.revoke(site.recorder_tokens.get(), by="ada")
    assert send(client, old, *files).status_code == 401
    Recorder.objects.update(refused_at=timezone.now() - timedelta(minutes=10))
    assert "has been revoked" in read("/sites/lab/connect/")
    send(client, recorder_tokens.issue(site, by="ada"), *files)
    assert "Connected." in read("/sites/lab/connect/")
    send(client, old, *files)
    assert "has been revoked" in read("/sites/lab/connect/")


def test_what_is_sent_is_stored_whole(galaxy, db, client):
    files = sorted(galaxy(call(1), config=edit("queue: short", "api_token: made-up-token")).folder.glob("*.json*"))
    send(client, recorder_tokens.issue(sites.named("lab"), by="ada"), *files)
    stored = sites.existing("lab").jobs.get().document
    assert (stored.destination_params["api_token"], bool(stored.job.live)) == ("made-up-token", True)


def test_a_recorders_token_can_do_nothing_else_and_no_other_token_adds_records(db, client, signed_in):
    from traces.server.accounts.actions import accounts

    token = recorder_tokens.issue(sites.named("lab"), by="ada")
    assert send(client, token, b"").status_code == 200
    assert client.get("/api/v1/sites/", headers={"Authorization": f"Token {token}"}).status_code == 401
    assert signed_in().post("/api/v1/records/", b"", "application/x-ndjson").status_code == 401
    assert send(client, accounts.issue_token(accounts.named("admin"), "mine"), b"").status_code == 401
    assert signed_in("editor").post("/sites/lab/connect/", {"issue": ""}).status_code == 403
    signed_in().post("/sites/lab/connect/", {"revoke": sites.existing("lab").recorder_tokens.get().pk})
    assert send(client, token, b"").status_code == 401


def test_a_record_is_untrusted(galaxy, db, client, read):
    recording = galaxy(call(1))
    (good,) = recording.lines()
    odd = [
        {"time": 1e18},
        {"format": 2},
        {"job": {"tool": {"id": "no id"}}},
        {"handler": "a\0b"},
        {"decided": {"outcome": "scheduled", "destination": "\ud800"}},
        {"blocks": json.loads("[" * 50 + "]" * 50)},
    ]
    markup = "<script>alert(1)</script>"
    blocks = [block | {"value": {"a": [markup]}, "changes": [{"target": "entity", "field": "__class__", "value": 1}], "assigned": {markup: markup}} for block in good["blocks"]]  # fmt: skip
    forged = good | {"blocks": blocks, "handler": markup, "decided": {"outcome": "refused", "message": f"{markup}\0"}}
    lines = [*(json.dumps(good | change) for change in odd), "[]", "{", json.dumps(forged)]
    token = recorder_tokens.issue(sites.named("lab"), by="ada")
    receipt = send(client, token, *recording.folder.glob("config-*"), "\n".join(lines).encode()).json()
    assert (receipt["added"], receipt["bad"]) == (1, 8)
    work()
    page = read("/sites/lab/jobs/?q=1")
    assert "The replay of this record is not exact" in page
    assert f"TPV refused it {markup}" in page
    assert markup not in client.get("/sites/lab/jobs/?q=1", follow=True).text
    assert client.post(f"/traces/{StoredTrace.objects.get().pk}/pin/").status_code == 302
    assert not hasattr(StoredTrace.objects.get(), "pin")


def test_a_config_that_does_not_load_here_still_shows_what_galaxy_got(galaxy, take_in, read):
    recording = galaxy(call(1))
    (file,) = recording.folder.glob("config-*")
    file.write_text(file.read_text().replace("abstract: true", "inherits: nothing"))
    take_in(recording)
    page = read("/sites/lab/jobs/?q=1")
    assert "its config does not load here" in page
    assert "Scheduled on south · 4 cores · 16 GB This is what Galaxy got" in page


def test_import_jobs_reads_the_folder_and_adds_nothing_twice(galaxy, command, db):
    folder = galaxy(call(1), call(2)).folder
    assert (
        command("import-jobs", "--site", "lab", folder).out
        == "Added 2 records to lab; 0 already stored; 0 bad lines.\n"
    )
    again = command("import-jobs", "--site", "lab", *folder.glob("records-*"))
    assert again.out == "Added 0 records to lab; 2 already stored; 0 bad lines.\n"
    assert (
        "The recorder wrote this file"
        in command("replay", folder.parent / "tpv.yml", "--jobs", *folder.glob("records-*")).err
    )


def test_each_load_in_production_becomes_a_deployment_and_a_rollback_no_new_revision(galaxy, take_in):
    steps = [ago(900), call(1), ago(600), rewrite(LARGER), {"reload": True}, call(2)]
    site = take_in(galaxy(*steps, ago(300), rewrite(CONFIG), {"reload": True}, call(3)))
    first_jobs = list(site.records.order_by("first_at").values_list("first_at", flat=True))
    assert [(one.revision.number, one.at) for one in site.deployments.reverse()] == list(
        zip((1, 2, 1), first_jobs, strict=True)
    )


def test_a_handler_that_is_behind_is_named_and_takes_no_deployment_back(galaxy, take_in, read):
    behind = galaxy(ago(900), call(1), ago(100), call(3))
    take_in(behind)
    site = take_in(galaxy({"python": "galaxy.config.server_name = 'handler_1'"}, ago(500), call(2), config=LARGER))
    assert site.deployment.revision.number == 2
    assert "Since then handler_0 has mapped jobs with revision 1" in read("/sites/lab/")


def test_home_says_when_production_differs_from_what_an_admin_marked(galaxy, take_in, upload, read):
    deployments.deploy(upload(LARGER), by="ada", at=timezone.now() - timedelta(hours=1))
    take_in(galaxy(call(1)))
    page = read("/sites/lab/")
    assert "Production runs another config than the one marked as deployed. Ada marked revision 1" in page
    assert "Galaxy has mapped jobs with revision 2" in page


@pytest.mark.parametrize("is_uploaded_first", [True, False])
def test_records_are_shown_on_an_upload_with_the_same_content(galaxy, take_in, read, is_uploaded_first):
    def upload():
        template = Upload(name="tpv.yml.j2", text="{# a note #}\n# rendered\n" + edit("cores: 4", "cores: {{ 2 + 2 }}"))
        made = revisions.upload("lab", [template], ImportOptions(), by="ada")
        work()
        return fresh(made)

    uploaded = upload() if is_uploaded_first else None
    site = take_in(galaxy(call(1, size=900), config="# Ansible managed\n\n\n" + CONFIG))
    uploaded = uploaded or upload()
    assert (fresh(site).deployment.revision, site.records.get().config.revision) == (uploaded, uploaded)
    assert "The replay below is exact" in read("/sites/lab/jobs/?q=1")
    assert "Production runs another" not in read("/sites/lab/")


def test_waiting_lists_jobs_by_rule_and_line_and_names_the_limits_of_those_that_are_mapped(galaxy, take_in, read):
    limits = {"destination_total_concurrent_jobs": {"far": 5, "north": 9}, "registered_user_concurrent_jobs": 20}
    steps = [
        {"limits": limits, "live": {"queued": {"north": 1, "south": 1, "west": 0}}},
        ago(600),
        call(1, more={"held": True}),
    ]
    for seconds in range(600, -1, -60):
        waits = [2, 3] if seconds > 200 else [2]
        steps += [call(number, "limited", queue={"tool_jobs": 2}, more=ago(seconds)) for number in waits]
    site = take_in(galaxy(*steps, {"gone": 3}))
    page = read("/sites/lab/waiting/")
    assert "The rule at_once tpv.yml:21 1 10 min" in page
    assert (
        "Placed on west, and not started. environment_total_concurrent_jobs is not reached: Galaxy has 0 of 5 jobs on "
        "far registered_user_concurrent_jobs is not reached: the user has 0 of 20 jobs"
    ) in page
    assert "north" not in page
    page = read("/sites/lab/jobs/?q=2")
    assert "asked 11 times in 10 min · still waiting" in page
    assert "helpers.concurrent_job_count_for_tool(…) = 2" in page
    assert "Galaxy has stopped asking" in read("/sites/lab/jobs/?q=3")
    site.records.update(last_at=timezone.now() - timedelta(hours=1))
    assert "these jobs may have started since" in read("/sites/lab/waiting/")


def test_every_figure_on_home_leads_to_its_jobs(galaxy, take_in, signed_in):
    failures = [call(3, size=900), call(4, size=901), call(5, "broken"), call(6, "giant")]
    take_in(galaxy(ago(3 * 86400), call(1), ago(60), call(2), *failures))
    client = signed_in("viewer")
    home = client.get("/sites/lab/")

    def jobs_at(url):
        return sorted(job.galaxy_id for job, _ in client.get(url).context["rows"])

    lanes = {lane.label: lane for lane in home.context["lanes"]}
    assert {label: jobs_at(lane.url) for label, lane in lanes.items()} == {
        "south": ["1", "2"],
        "refused": ["3", "4"],
        "no destination": ["6"],
        "crashed": ["5"],
    }
    assert [jobs_at(column.url) for column in lanes["south"].columns] == [["1"], ["2"]]
    assert len(jobs_at(home.context["marks"][0]["url"])) == 6


def test_home_says_how_many_records_were_dropped(galaxy, take_in, read):
    recording = galaxy(*map(call, range(1, 21)), VORTEXUI_RECORD_MAX_MB="0.01")
    take_in(recording)
    take_in(recording)
    assert f"had to drop {20 - len(recording.lines())} records" in read("/sites/lab/")


def test_an_import_neither_replaces_a_recorded_job_nor_takes_it_along_when_undone(galaxy, take_in):
    site = sites.named("lab")
    jobs.import_now(site, [recorded(1, destination="elsewhere")], by="ada")
    take_in(galaxy(call(1), call(2)))
    jobs.import_now(site, [recorded(number, destination="elsewhere") for number in (1, 2)], by="ada", overwrite=True)
    assert list(site.jobs.values_list("destination", flat=True)) == ["south", "south"]
    for upload in jobs.undoable(site):
        jobs.undo(upload, by="ada")
    assert (site.jobs.count(), site.records.count()) == (2, 2)


def test_viewers_get_no_secret_and_links_no_person(galaxy, take_in, read, client):
    config = edit("queue: short}", "queue: short, api_token: \"{__import__('site_db').token}\"}")
    config = edit(
        "          is_trainee",
        "          log.info(f'{user.username} uses {site_db.token}')\n          is_trainee",
        config,
    )
    site = take_in(galaxy({"live": {"token": "made-up-live-secret"}}, call(1, user="hopper"), config=config))
    job = site.jobs.get()
    assert "hopper uses made-up-live-secret" in read(job.get_absolute_url())
    assert "hopper uses [hidden]" in read(job.get_absolute_url(), "viewer")
    trace = StoredTrace.objects.get()
    for url in (job.get_absolute_url(), f"/api/v1/jobs/{job.pk}/", f"/api/v1/traces/{trace.pk}/"):
        assert "live-secret" not in client.get(url).text
    client.logout()
    shared = client.get(shares.share(trace, by="ada").get_absolute_url())
    assert "The replay below is exact" in words(shared)
    assert not re.search("hopper|live-secret", shared.text)


def test_erasure_takes_a_users_records_and_their_name_in_those_of_others(galaxy, take_in, read):
    config = edit(
        "          is_trainee",
        "          trainees = site_db.trainees\n          log.info(trainees)\n          is_trainee",
    )
    site = take_in(galaxy({"live": {"trainees": ["lovelace"]}}, call(1, user="lovelace"), call(2), config=config))
    assert "lovelace" in read("/sites/lab/jobs/?q=2")
    erasure.erase_user(site, "lovelace", by="ada")
    (record,) = StoredRecord.objects.all()
    assert "lovelace" not in record.document.model_dump_json() + StoredTrace.objects.get().document.model_dump_json()


def test_records_go_with_their_jobs_and_with_their_site(galaxy, take_in):
    site = take_in(galaxy(ago(40 * 86400), call(1), ago(0), rewrite(LARGER), {"reload": True}, call(2)))
    site_settings.set_retention(site, {"keep_jobs_days": 30}, by="ada")
    RecordedConfig.objects.update(created_at=timezone.now() - timedelta(days=2))
    list(cleanup.clean(dry_run=False, by="ada"))
    assert [record.job.galaxy_id for record in site.records.all()] == ["2"]
    assert site.recorded_configs.count() == 1
    Blob.objects.filter(pk__in=[blob.pk for blob in cleanup.blobs.unused(Blob.objects.all())]).delete()
    site_settings.delete(site, by="ada")
    assert (StoredRecord.objects.count(), Blob.objects.count()) == (0, 0)


def test_a_stream_of_records_does_not_start_a_replay_for_each_view(galaxy, take_in, read):
    site = take_in(galaxy(call(1)))
    read(f"/revisions/{site.current.pk}/jobs/")
    before = site.replays.count()
    take_in(galaxy(call(2)))
    read(f"/revisions/{site.current.pk}/jobs/")
    read("/sites/lab/jobs/?happened=refused")
    assert site.replays.count() == before


@pytest.mark.slow
def test_the_examples_records_are_of_its_deployed_revision_and_replay_exactly(db, read):
    from traces.server.home.actions import example

    example.request_example()
    work()
    site = sites.existing("example")
    assert set(site.records.values_list("exact", "config__revision")) == {(True, site.current.pk)}
    assert site.deployments.count() == 3
    page = read("/sites/example/waiting/")
    assert all(cause in page for cause in ("The rule wait_for_own_jobs", "The pool gpu_share", "Placed on cluster"))


def test_a_link_shows_the_numbers_of_live_code_and_not_the_people_whom_it_names(galaxy, take_in, read, client):
    config = edit(
        "          is_trainee =",
        "          names = site_db.trainees\n          log.info(f'among {names}')\n          is_trainee =",
    )
    take_in(galaxy({"live": {"trainees": ["bobbuilder"]}}, call(1), config=config))
    assert "bobbuilder" in read("/sites/lab/jobs/?q=1")
    shared = words(client.get(shares.share(StoredTrace.objects.get(), by="ada").get_absolute_url()))
    assert "bobbuilder" not in shared
    assert "1. south queued: 7 south has room for 23" in shared


def test_a_record_from_the_future_dates_no_deployment(galaxy, take_in):
    take_in(galaxy(ago(-86400), call(1)))
    site = take_in(galaxy(ago(60), call(2), config=LARGER))
    assert [deployment.revision.number for deployment in site.deployments.all()] == [2]


@pytest.mark.parametrize(("user", "outcome"), [("grace@example.org", "scheduled"), ("ada@example.org", "undecided")])
def test_edit_and_rerun_keeps_the_answers_for_as_long_as_the_job_is_the_same(
    galaxy, take_in, read, signed_in, user, outcome
):
    take_in(galaxy(call(1, size=0.123456789, params={"mode": "quick"})))
    read("/sites/lab/jobs/?q=1")
    client = signed_in()
    url = f"/sites/lab/explain/?from={StoredTrace.objects.get().pk}"
    page = client.get(url)
    fields = [field for form in (page.context["form"], page.context["facts"]) for field in form]
    posted = {field.html_name: field.value() for field in fields if field.value() not in (None, False)}
    assert client.post(url, posted | {"user": user}).status_code == 302
    work()
    assert StoredTrace.objects.latest("id").outcome == outcome


def test_a_handler_that_sends_with_a_revoked_token_turns_the_connection_amber(galaxy, take_in, client, read):
    site = take_in(galaxy(call(1)))
    token = recorder_tokens.issue(site, by="ada")
    recorder_tokens.revoke(site.recorder_tokens.get(), by="ada")
    assert "Connected." in read("/sites/lab/connect/")
    assert send(client, token, b"").status_code == 401
    page = read("/sites/lab/connect/")
    assert "a token that has been revoked" in page
    assert not re.search("Connected.|Token made by", page)
