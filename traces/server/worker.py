"""What a worker does: take runs from its queue, and keep the house in order meanwhile."""

import logging
from collections.abc import Callable

from cachetools.func import ttl_cache
from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone

from traces.documents.base import InputError
from traces.engine.process import ChildKilled, SandboxError
from traces.server import upload_step
from traces.server.configs.actions import cleaning, findings, loading
from traces.server.explain.actions import access, tables, traces
from traces.server.history.actions import answer_history, branch_checks, commits, following, past_commits, upstream
from traces.server.home.actions import cleanup, example
from traces.server.jobs.actions import jobs, replaying
from traces.server.models import Run, Worker
from traces.server.problems.actions import alerts, problems
from traces.server.recorder.actions import record_checks, records
from traces.server.reviews.actions import reviews
from traces.server.runs import disk, runs
from traces.server.sizing.actions import sizing_parts

log = logging.getLogger(__name__)

# Every kind of run, with its steps.
STEPS: dict[tuple[str, str], Callable[[Run], runs.Step]] = {
    ("revision", "start"): loading.assemble,
    ("revision", "finish"): upload_step.load,
    ("branch", "start"): branch_checks.check,
    ("past", "start"): past_commits.read,
    ("commit", "start"): commits.load,
    ("upstream", "start"): upstream.check,
    ("answers", "start"): answer_history.plan,
    ("answers", "part"): answer_history.ask,
    ("answers", "finish"): lambda run: runs.Step(),
    ("deletions", "start"): cleaning.prove,
    ("warm-up", "start"): loading.warm_up,
    ("check-again", "start"): findings.check_again,
    ("trace", "start"): traces.explain,
    ("review", "start"): reviews.plan,
    ("review", "part"): reviews.compare,
    ("review", "finish"): reviews.conclude,
    ("replay", "start"): replaying.plan,
    ("replay", "part"): replaying.count,
    ("replay", "finish"): replaying.conclude,
    ("sizing", "start"): sizing_parts.plan,
    ("sizing", "part"): sizing_parts.work_on_part,
    ("sizing", "finish"): sizing_parts.conclude,
    ("table", "start"): tables.plan,
    ("table", "part"): tables.work_out,
    ("table", "finish"): tables.conclude,
    ("access", "start"): access.plan,
    ("access", "part"): access.count_part,
    ("access", "finish"): access.conclude,
    ("job-import", "start"): jobs.read_upload,
    ("records", "start"): record_checks.check,
    ("problems", "start"): problems.search,
    ("cleanup", "start"): cleanup.run_scheduled,
    ("example", "start"): example.build,
}
_in_hand: list[Run] = []


def work_through(queue: str, should_stop: Callable[[], bool] = lambda: False) -> None:
    while not should_stop() and (run := runs.claim(queue)):
        _in_hand.append(run)
        try:
            perform(run)
        finally:
            _in_hand.remove(run)


def perform(run: Run) -> None:
    try:
        runs.complete(run, STEPS[run.kind, run.step](run))
    except runs.Gone:
        runs.complete(run, runs.Step())
    except runs.StartOver:
        runs.start_over(run)
    except InputError as error:
        runs.fail(run, error.problems)
    except SandboxError as error:
        runs.break_down(run, str(error))
    except Exception as error:
        _recover(run, error)


def _recover(run: Run, error: Exception) -> None:
    if disk.is_behind(error):
        log.error("%s failed because the disk is full", run)
        connection.close_if_unusable_or_obsolete()
        runs.break_down(run, disk.FULL)
    elif isinstance(error, ChildKilled | OperationalError | InterfaceError):
        log.warning("%s was interrupted", run, exc_info=error)
        connection.close_if_unusable_or_obsolete()
        runs.retry(run)
    else:
        if runs.still_claimed(run).exists():  # or else it was cancelled, and what it needed has gone
            log.error("%s crashed", run, exc_info=error)
        message = f"Vortex UI itself failed ({type(error).__name__}). The worker's log has the details."
        runs.break_down(run, message)


def beat(worker: Worker) -> None:
    """This is called every few seconds, from a thread beside the work."""
    worker.seen_at = timezone.now()
    worker.save()
    for run in list(_in_hand):
        runs.still_claimed(run).update(touched_at=worker.seen_at)


def tidy(worker: Worker) -> None:
    """This runs apart from the beat, because it talks to the broker, which may hang."""
    if not _in_hand:
        runs.sweep(worker.queue)
    if worker.queue == Run.Queue.QUICK:
        _schedule()


@ttl_cache(ttl=30)  # and so at most that often
def _schedule() -> None:
    cleanup.schedule()
    following.schedule()
    records.schedule()
    upstream.request_due()
    problems.schedule()
    alerts.send_due()
