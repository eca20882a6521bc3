import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import CONFIG, fresh, job, recorded, work
from traces.server import tasks, worker
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import tables, traces
from traces.server.jobs.actions import jobs
from traces.server.models import Blob, ReviewedJob, Run
from traces.server.problems.actions import problems
from traces.server.reviews.actions import reviews
from traces.server.runs import runs

pytestmark = pytest.mark.django_db
SHRUNK = CONFIG.replace("max_accepted_mem: 500", "max_accepted_mem: 64")


def fall_silent(run):
    Run.objects.filter(pk=run.pk).update(touched_at=timezone.now() - timedelta(minutes=1))


@pytest.fixture
def review(upload):
    """Planned into two parts, of which one is done."""
    before, after = upload(), upload(SHRUNK)
    jobs.import_now(before.site, [recorded(number, 20) for number in range(600)], by="ada")
    review = reviews.request_review(before, after, by="ada", probes=False)
    for _ in range(2):
        worker.perform(runs.claim("bulk"))
    assert (review.run.progress, review.changed_jobs.count()) == ({"total": 2, "done": 1}, 500)
    return review


def test_revisions_are_numbered_once_loaded_and_equal_files_stored_once(upload):
    first, stored = upload(), Blob.objects.count()
    second = upload()
    assert Blob.objects.count() == stored
    assert [each.number for each in (first, second, upload("tools: ["), upload(SHRUNK))] == [1, 2, None, 3]


def test_one_revision_is_deployed_at_a_time(upload):
    first, second = upload(), upload(SHRUNK)
    for revision in (first, second, second):
        deployments.deploy(revision, by="ada")
    now, earlier = first.site.deployments.all()
    assert (now.revision, now.until, earlier.until) == (second, None, now.at)


def test_a_worker_that_comes_back_late_stores_nothing_twice(review):
    slow = runs.claim("bulk")
    step = reviews.compare(slow)
    fall_silent(slow)
    runs.sweep("bulk")
    work()
    runs.complete(slow, step)
    assert (fresh(review).document.tally.recorded.total, review.changed_jobs.count()) == (600, 600)


def test_a_run_that_keeps_losing_its_worker_fails_visibly_and_leaves_nothing(review):
    for _ in range(runs.MAX_ATTEMPTS):
        fall_silent(runs.claim("bulk"))
        runs.sweep("bulk")
    assert "given up" in fresh(review.run).problems[0].message
    assert (ReviewedJob.objects.count(), review.run.parts.count()) == (0, 0)


def test_cancelling_takes_back_what_was_done(review):
    running = runs.claim("bulk")
    step = reviews.compare(running)
    runs.cancel(review.run, by="ada")
    runs.complete(running, step)
    assert (fresh(review.run).status, ReviewedJob.objects.count()) == ("failed", 0)


def test_a_trace_does_not_wait_behind_a_review(review):
    trace = traces.request_trace(review.before, job(), by="ada")
    worker.work_through("quick")
    assert (fresh(trace).outcome, fresh(review.run).status) == ("scheduled", "running")


def test_a_message_delivered_twice_does_the_work_once(upload):
    from traces.server.tasks import work as task

    trace = traces.request_trace(upload(), job(), by="ada")
    task("quick")
    task("quick")
    assert (fresh(trace.run).status, fresh(trace.run).attempts) == ("done", 1)


def test_a_crash_of_ours_ends_the_run_visibly(upload, monkeypatch):
    trace = traces.request_trace(upload(), job(), by="ada")
    monkeypatch.setitem(worker.STEPS, ("trace", "start"), lambda run: 1 / 0)
    work()
    assert "ZeroDivisionError" in fresh(trace.run).problems[0].message


def test_a_pinned_trace_is_checked_by_every_later_review(upload):
    before, after = upload(), upload(CONFIG.replace("cores: 4", "cores: 6"))
    trace = traces.request_trace(before, job(size=20), by="ada")
    work()
    traces.pin(fresh(trace), by="ada")
    review = reviews.request_review(before, after, by="ada", probes=False)
    work()
    assert fresh(review).document.expectations[0].failures == ["It gets `cores` 6, not 4."]
    assert fresh(review).verdict.startswith("1 pinned trace fails")


def test_an_idle_worker_notices_a_message_that_is_only_in_the_log(tmp_path):
    file = tmp_path / "queue.sqlite3"
    with closing(sqlite3.connect(file, isolation_level=None)) as queue:
        queue.execute("PRAGMA journal_mode=WAL")
        queue.execute("CREATE TABLE message (text)")
        for written in tmp_path.iterdir():
            os.utime(written, (1, 1))
        queue.execute("INSERT INTO message VALUES ('work')")
        assert tasks.last_written(file) > 1


def test_a_run_whose_row_has_been_deleted_ends_quietly(upload):
    revision = upload()
    table = tables.request_table(revision, [])
    left = [table.run, problems.request_search(revision.site).run]
    revision.site.delete()
    work()
    assert [(fresh(run).state, fresh(run).problems) for run in left] == [("done", [])] * 2
