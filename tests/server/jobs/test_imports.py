"""Previewing, undoing and replacing imports, and the figures that rest on their jobs."""

import gzip
import io
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.sources.test_job_fates import lines, read, row
from tests.support import CONFIG, fresh, models_at, recorded, work
from traces.documents.base import InputError, bad_input
from traces.documents.job_import import TableOptions
from traces.documents.recorded import Fate
from traces.server.deployments.actions import deployments
from traces.server.home.actions import cleanup, erasure, site_settings
from traces.server.jobs.actions import jobs, replays
from traces.server.migrations._pasted_content import leave_out
from traces.server.models import InactiveVersion, JobImport, Run, Site, StoredJob
from traces.server.runs import runs

OUTDATED = "These figures are out of date"


@pytest.fixture
def site(upload):
    return fresh(upload().site)


def bring(site, text, **how):
    rows = read(text if isinstance(text, bytes) else f"id,tool,email\n{text}".encode())
    jobs.import_now(site, rows, by="ada", **how)
    return JobImport.objects.latest("pk")


def queued(site, data):
    upload = jobs.receive(site, "jobs", io.BytesIO(data), len(data), by="ada")
    jobs.confirm(upload, TableOptions())
    return upload


def tools(site):
    assert all(job.tool_id == job.document.job.tool.id for job in site.imported_jobs)
    return dict(site.imported_jobs.values_list("galaxy_id", "tool_id"))


def file(text):
    return SimpleUploadedFile("jobs.csv", text.encode())


def test_every_preview_gives_the_totals_that_the_import_then_reports(site, signed_in, command, tmp_path):
    bring(site, "1,a,")
    text = "id,tool\n" + "".join(f"{n},a\n" for n in range(1, 301)) + '2,b\n400,"a\nTotal,300\n'
    said, client = "303 rows read: 299 jobs to add, 1 already stored, 3 bad rows.", signed_in("editor")
    url = client.post("/sites/lab/jobs/import/", {"file": file(text)}).url
    assert said in client.get(url).text
    (path := tmp_path / "jobs.csv").write_text(text)
    assert said in command("import-jobs", path, "--site", "lab", "--preview").err
    assert "303 rows read: 300 jobs and 3 bad rows" in command("import-jobs", path, "--preview").err
    totals = client.post("/api/v1/job-imports/", {"site": "lab", "file": file(text), "preview": True}).json()["totals"]
    client.post(url, {"store": ""})
    work()
    assert totals.items() <= JobImport.objects.latest("pk").report.items()
    assert site.imported_jobs.count() == 300


def test_the_preview_does_not_list_a_row_that_repeats_an_id(site, signed_in):
    client = signed_in("editor")
    url = client.post("/sites/lab/jobs/import/", {"file": file("id,tool\n1,a\n1,b\n2,c\n")}).url
    assert [row.job.tool.id for row, _ in client.get(url).context["first_jobs"]] == ["a", "c"]


def test_the_preview_asks_about_twin_columns_the_unit_and_the_header(site, signed_in):
    client = signed_in("editor")
    url = client.post("/sites/lab/jobs/import/", {"file": file("tool,tool_id,input_size\nAlign,align,1024\n")}).url
    assert "both mean tool_id" in client.get(url).text
    choices = {"column": ["", "tool_id", "size"]}
    assert "Set the size unit" in client.post(url, choices).text
    assert client.post(url, choices | {"size_unit": "MB"}).context["rows"][0].job.size_gb == 1
    url = client.post("/sites/lab/jobs/import/", {"file": file("Nummer,Werkzeug\n1,align\n")}).url
    assert 'name="header"' in client.post(url, {"column": ["id", "tool_id"]}).text


def test_an_undo_leaves_what_the_other_imports_would_have(site):
    first, second, third = bring(site, "1,a,\n2,a,"), bring(site, "2,a,\n3,b,"), bring(site, "2,c,", overwrite=True)
    address = site.jobs.get(galaxy_id="2").pk
    assert tools(site) == {"1": "a", "2": "c", "3": "b"}
    jobs.undo(first, by="ada")
    assert tools(site) == {"2": "c", "3": "b"}
    jobs.undo(third, by="ada")
    assert (tools(site), site.jobs.get(galaxy_id="2").pk) == ({"2": "a", "3": "b"}, address)
    jobs.undo(second, by="ada")
    assert not (StoredJob.objects.exists() or InactiveVersion.objects.exists())
    with pytest.raises(InputError, match="already"):
        jobs.undo(second, by="ada")


def test_a_replacement_corrects_rows_and_does_not_double_those_without_ids(site, signed_in):
    wrong, client = bring(site, "1,wrong,\n,wrong,\n2,gone,"), signed_in("editor")
    url = client.post(f"/sites/lab/jobs/import/?replace={wrong.pk}", {"file": file("id,tool\n1,right\n,right\n")}).url
    assert "2 jobs to add, 0 already stored, 0 bad rows. The 3 jobs of the replaced" in client.get(url).text
    client.post(url, {"store": "", "replace": wrong.pk})
    work()
    assert list(tools(site).values()) == ["right", "right"]
    assert "replaced it" in client.get(wrong.get_absolute_url()).text
    assert "Took back 2 jobs" in client.post(url, {"undo": ""}, follow=True).text
    assert not tools(site)


def test_a_file_without_a_usable_row_replaces_nothing(site):
    first = bring(site, "1,a,")
    with pytest.raises(InputError, match="stays as it is"):
        bring(site, "1,,", replaces=first)
    assert tools(site) == {"1": "a"}


def test_the_api_and_the_terminal_replace_and_undo(site, signed_in, command, tmp_path):
    first, client = bring(site, "1,a,"), signed_in("editor")
    body = {"site": "lab", "file": file("id,tool\n1,b\n"), "replace": first.pk}
    second = client.post("/api/v1/job-imports/", body).json()["id"]
    work()
    assert tools(site) == {"1": "b"}
    (path := tmp_path / "third.csv").write_text("id,tool\n1,c\n")
    assert "Took back 1 job" in command("import-jobs", path, "--site", "lab", "--replace", second).out
    third = command("import-jobs", "--site", "lab", "--list").out.split()[0]
    assert tools(site) == {"1": "c"}
    assert client.post(f"/api/v1/job-imports/{third}/undo/").json()["undone_at"]
    assert command("import-jobs", "--site", "lab", "--undo", bring(site, "2,d,").pk).status == 0
    assert not tools(site)


def test_a_failed_import_changes_no_stored_job(site, monkeypatch):
    monkeypatch.setattr(jobs, "BATCH", 1)
    bring(site, lines(row(1, state="new")))

    def breaking_off():
        yield from read(lines(row(1, destination="small"), row(2)))
        raise bad_input("The connection is lost.")

    with pytest.raises(InputError):
        jobs.import_now(site, breaking_off(), by="ada")
    assert (site.jobs.get().destination, InactiveVersion.objects.count()) == ("", 0)
    ended = bring(site, lines(row(1, destination="small")))
    assert site.jobs.get().destination == "small"
    jobs.undo(ended, by="ada")
    assert site.jobs.get().document.fate.state == "new"


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_imports_that_overlap_in_time_do_not_depend_on_each_other(site, is_cancelled):
    bring(site, lines(row(1, state="new")))
    work()
    slow = queued(site, lines(row(1, destination="small"), row(2, "slow"), row(3, "slow")))
    run = runs.claim(Run.Queue.BULK)
    step = jobs.read_upload(run)
    quick = bring(site, lines(row(2, "quick")))
    if is_cancelled:
        runs.cancel(run, by="ada")
    runs.complete(run, step)
    assert site.jobs.get(galaxy_id="1").destination == ("" if is_cancelled else "small")
    assert tools(site)["2"] == "quick"
    assert is_cancelled or (fresh(slow).report["added"], fresh(slow).report["known"]) == (1, 2)
    jobs.undo(quick, by="ada")
    assert tools(site) == {"1": "align"} | ({} if is_cancelled else {"2": "slow", "3": "slow"})


def test_what_an_import_keeps_goes_with_erasure_cleanup_and_the_site(site):
    bring(site, "1,a,grace@example.org\n2,a,ada@example.org\n3,a,\n4,,")
    bring(site, "1,b,other@example.org\n2,b,ada@example.org\n3,b,", overwrite=True)
    erasure.erase_user(site, "ada@example.org", by="ada")
    assert "gone from stored results" in erasure.erase_user(site, "grace@example.org", by="ada")
    assert InactiveVersion.objects.get().job.galaxy_id == "3"
    Site.objects.update(keep_jobs_days=30)
    JobImport.objects.update(created_at=timezone.now() - timedelta(days=31))
    list(cleanup.clean(dry_run=False, by="ada"))
    assert (JobImport.objects.count(), InactiveVersion.objects.count(), tools(site)) == (0, 0, {"1": "b", "3": "b"})
    bring(site, "1,c,")
    site_settings.delete(site, by="ada")
    assert not (
        InactiveVersion.objects.exists() or Run.objects.filter(kind="job-import", jobimport__isnull=False).exists()
    )


def clean_up_one(site):
    Site.objects.update(keep_jobs_days=30)
    site.jobs.filter(galaxy_id="1").update(time=timezone.now() - timedelta(days=31))
    list(cleanup.clean(dry_run=False, by="ada"))


@pytest.mark.parametrize(
    ("change", "count", "rate"),
    [
        (clean_up_one, 1, "100% of 1"),
        (lambda site: erasure.erase_user(site, "ada@example.org", by="ada"), 1, "100% of 1"),
        (lambda site: jobs.import_now(site, [recorded(3, destination="small")], by="ada"), 3, "66.6% of 3"),
        (lambda site: jobs.undo(JobImport.objects.earliest("pk"), by="ada"), 1, "100% of 1"),
        (
            lambda site: jobs.import_now(site, [recorded(1, destination="small")], by="a", overwrite=True),
            2,
            "100% of 2",
        ),
        (lambda site: site.jobs.filter(galaxy_id="1").delete(), 1, "100% of 1"),
        (lambda site: site.replays.update(made_by=""), 2, "50% of 2"),
    ],
    ids=["clean-up", "erasure", "import", "undo", "correction", "script", "upgrade"],
)
def test_figures_follow_their_jobs(site, signed_in, change, count, rate):
    jobs.import_now(site, [recorded(1, email="ada@example.org", destination="large")], by="ada")
    jobs.import_now(site, [recorded(2, destination="small")], by="ada")
    replays.request_replay(site, None)
    work()
    client, pages = signed_in(), (f"/revisions/{site.current.pk}/jobs/", "/sites/lab/agreement/")
    assert not any(OUTDATED in client.get(page, follow=True).text for page in pages)
    change(site)
    assert all(OUTDATED in client.get(page, follow=True).text for page in pages)
    work()
    figures, agreement = (client.get(page, follow=True) for page in pages)
    assert (figures.context["metrics"].jobs, f"{rate} decided" in agreement.text) == (count, True)
    assert OUTDATED not in figures.text + agreement.text


def test_agreement_follows_a_deployment_and_goes_with_the_last_job(site, upload, signed_in):
    jobs.import_now(site, [recorded(1, destination="small")], by="ada")
    replays.request_replay(site, None)
    work()
    deployments.deploy(upload(CONFIG.replace("input_size > 10", "input_size > 0")), by="ada")
    work()
    client = signed_in()
    assert re.search(r">\s*0% of 1 decided", client.get("/sites/lab/agreement/").text)
    jobs.undo(JobImport.objects.get(), by="ada")
    assert "No recorded job says" in client.get("/sites/lab/agreement/").text
    assert "No recorded jobs yet" in client.get("/sites/lab/").text


def test_a_filter_goes_by_what_was_recorded_and_waits_for_no_replay(site, signed_in):
    client = signed_in("viewer")
    for count in (1, 2):
        unplaced = row(count, state="error", info="No destinations are available to fulfill request: align")
        bring(site, lines(unplaced))
        assert len(client.get("/sites/lab/jobs/?happened=unplaced").context["rows"]) == count
    assert client.get("/sites/lab/jobs/?happened=finished").context["rows"] == []


def test_only_a_known_message_counts_as_a_refusal(site, signed_in):
    killed, refused = "Job was killed by an administrator", "Too large for grace@example.org."
    failed = [(600, refused), (1, refused), (600, killed), (1, killed)]
    bring(site, lines(*(row(n, size=size, state="error", info=info) for n, (size, info) in enumerate(failed))))
    replay = replays.request_replay(site, None)
    work()
    agreements = replay.results.order_by("job__galaxy_id").values_list("agreement", flat=True)
    assert list(agreements) == ["same", "different", "unclear", "unclear"]
    client, url = signed_in(), site.jobs.get(galaxy_id="2").get_absolute_url()
    assert "50% of 2 decided" in client.get("/sites/lab/agreement/").text
    client.get(url)
    work()
    assert "not known to be TPV" in client.get(url).text


@pytest.mark.slow
def test_an_upload_that_waits_loses_its_pasted_content_on_upgrade(site):
    data = lines(row(params={"url_paste": "private", "kind": "bed"}))
    waiting = JobImport.objects.create(site=site, gzipped=gzip.compress(data))
    leave_out(models_at("0013_names_of_rows"))
    kept = gzip.decompress(fresh(waiting).gzipped)
    assert (b"private" in kept, read(kept)) == (False, read(data))


def test_a_search_says_why_tpv_did_not_route_a_job(site, signed_in):
    jobs.import_now(site, [recorded(7, fate=Fate(unrouted="cache_copy"))], by="ada")
    client = signed_in("viewer")
    for page in ("search/?q=7", "jobs/?q=align"):
        assert "job cache copied the results" in client.get(f"/sites/lab/{page}", follow=True).text
    for page in ("search/?q=job 8", "jobs/?q=%238"):
        assert (
            "Job 8 is not known here.</b></p>\n\n<p>No import has brought it" in client.get(f"/sites/lab/{page}").text
        )
    assert "is not known here" not in client.get("/sites/lab/search/?q=bwa").text
