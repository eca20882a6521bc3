"""Imports that are corrected, killed or undone at a bad moment."""

import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import fresh, work
from traces.documents.base import Problem
from traces.documents.job_import import TableOptions
from traces.server.jobs.actions import job_versions, jobs, replaying, replays, usage
from traces.server.models import JobImport, Run, StoredJob
from traces.server.runs import runs
from traces.sources.jobs.job_tables import JobTable

MEASURED = "id,tool,peak_gb,oom\n"


@pytest.fixture
def site(upload):
    return fresh(upload().site)


def table(text, **options):
    return JobTable("jobs.csv", io.BytesIO(text.encode()), TableOptions(**options))


def bring(site, text, **how):
    jobs.import_now(site, table(text), by="ada", **how)
    return JobImport.objects.latest("pk")


def many(count):
    return "id,tool\n" + "".join(f"{number},align\n" for number in range(1, count + 1))


def used(site):
    found = usage.of_job(site.imported_jobs.get())
    return found and (found.mem_gb, found.out_of_memory)


@pytest.mark.parametrize(("cells", "expected"), [(",", None), ("3,", (3, None))])
def test_a_correction_replaces_the_peak_and_the_mark_until_it_is_undone(site, cells, expected):
    bring(site, f"{MEASURED}1,align,90,true")
    correction = bring(site, f"{MEASURED}1,align,{cells}", overwrite=True)
    assert used(site) == expected
    assert len(usage.of_tool(site, "align")) == bool(expected)
    later = bring(site, f"{MEASURED}1,align,5,")
    assert used(site) == (5, None)
    jobs.undo(later, by="ada")
    jobs.undo(correction, by="ada")
    assert used(site) == (90, True)


def test_a_peak_counts_only_while_the_stored_job_has_the_tool_that_its_row_names(site, signed_in):
    first = bring(site, f"{MEASURED}1,align,2,")
    other = bring(site, f"{MEASURED}1,sort,90,")
    assert used(site) == (2, None)
    assert "Left out the usage in 1 row" in signed_in().get(other.get_absolute_url()).text
    correction = bring(site, f"{MEASURED}1,sort,80,", overwrite=True)
    assert used(site) == (80, None)
    for upload in (correction, first):
        jobs.undo(upload, by="ada")
    assert [measure.mem_gb for measure in usage.of_tool(site, "sort")] == [90]


@pytest.fixture
def killed(site, monkeypatch):
    """An import of ten jobs whose process died after it had let the first two in."""

    def die(*_):
        raise SystemExit

    monkeypatch.setattr(jobs, "LET_IN_AT_ONCE", 2)
    monkeypatch.setattr(jobs, "PAUSE_SECONDS", 0)
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(jobs.time, "sleep", die)
        dying.setattr(runs, "fail", lambda *_: None)
        bring(site, many(10))
    assert site.jobs.filter(arriving=None).count() == 2
    return JobImport.objects.get()


def test_a_killed_import_shows_no_jobs_and_undo_clears_it_away(site, killed, signed_in, command):
    assert (site.imported_jobs.count(), signed_in().get("/api/v1/jobs/").json()["count"]) == (0, 0)
    assert command("import-jobs", "--site", "lab", "--undo", killed.pk).status == 0
    assert not StoredJob.objects.exists()


@pytest.mark.parametrize("count", [3, 10])
def test_an_import_after_a_killed_one_brings_all_its_jobs(site, killed, count):
    again = bring(site, many(count))
    assert (again.report["added"], site.imported_jobs.count()) == (count, count)
    jobs.undo(killed, by="ada")
    assert site.jobs.count() == again.jobs.count() == count


def test_a_slow_import_that_another_has_overtaken_still_ends_whole(site, killed):
    bring(site, many(3))
    assert job_versions.bring_in(killed)[0] == 3
    assert site.jobs.count() == 10


def part_of_a_replay(site):
    replay = replays.request_replay(site, site.current)
    runs.complete(claimed := runs.claim(Run.Queue.BULK), replaying.plan(claimed))
    return replay, runs.claim(Run.Queue.BULK)


def test_a_replay_makes_no_query_for_each_job(site):
    bring(site, many(60))
    _, part = part_of_a_replay(site)
    with CaptureQueriesContext(connection) as queries:
        replaying.count(part)
    assert len(queries) < 30


def test_a_replay_survives_an_undo_while_it_lists_its_jobs(site, monkeypatch):
    upload = bring(site, many(3))
    replay, part = part_of_a_replay(site)
    from_db = StoredJob.from_db

    def undo_first(*row):
        monkeypatch.undo()
        jobs.undo(upload, by="ada")
        return from_db(*row)

    monkeypatch.setattr(StoredJob, "from_db", undo_first)
    runs.complete(part, replaying.count(part))
    work()
    assert (fresh(replay).run.is_done, replay.results.count()) == (True, 0)


@pytest.mark.parametrize(("order", "month"), [("month-first", 3), ("day-first", 4), (None, 4)])
def test_the_date_order_holds_for_dates_with_points(order, month):
    (row,) = table("tool,time\nalign,03.04.2026", date_order=order)
    assert row.time.month == month


def test_a_peak_without_a_unit_is_a_bad_row_until_it_is_given_one():
    text = "tool,MaxRSS\nalign,2097152"
    (row,) = table(text)
    assert isinstance(row, Problem)
    assert "peak '2097152' has no unit" in row.message
    for options in ({"size_unit": "KB"}, {"columns": ["tool", "peak_kb"]}):
        assert [row.job.usage.mem_gb for row in table(text, **options)] == [2]
    (row,) = table("tool,size,MaxRSS\nalign,3,2048", size_unit="GB")
    assert "neither the size nor the peak has a unit" in row.message


def test_the_api_lists_by_a_site_s_name_or_slug(upload, signed_in):
    upload(site="Our Lab")
    upload(site="other")
    for resource in ("revisions", "sites"):
        counts = [
            signed_in().get(f"/api/v1/{resource}/", {"site": name}).json()["count"]
            for name in ("Our Lab", "our lab", "our-lab", "nowhere")
        ]
        assert counts == [1, 1, 1, 0]
