"""The life of a run: queued, claimed by one worker, and ended exactly once."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.db.models import Exists, F, Model, OuterRef, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from traces.documents.base import Document, Problem, optional
from traces.server.models import FollowedBranch, Revision, Run, Site, pack, unpack
from traces.server.models.results import RunOwner, run_owners
from traces.server.models.sites import rows_of
from traces.server.runs import broker, disk

Status = Run.Status
M = TypeVar("M", bound=Model)
BEAT_SECONDS = 2
# A running run that has missed its beats for this long has lost its worker.
STALE = timedelta(seconds=12)
MAX_ATTEMPTS = 3
FAILURE_STANDS = timedelta(minutes=1)
# A worker empties its queue once it is woken, so more messages than workers are of no use.
MAX_NUDGES = 16


@dataclass
class Step:
    """What a step has worked out. Nothing is written until the claim is confirmed, and then all at once."""

    store: Callable[[], object] = lambda: None
    result: BaseModel | None = None
    parts: Sequence[BaseModel] | None = None  # with these, the run goes on to its `finish` step


class _About(Document):
    """The arguments of a run that no row owns."""

    site: int = optional(0)
    revision: int = optional(0)
    branch: int = optional(0)


_ARGUMENT_FOR: dict[type[Model], str] = {Site: "site", Revision: "revision", FollowedBranch: "branch"}


class Gone(Exception):
    """What the run works on has been deleted, so nothing is left to do."""


class StartOver(Exception):
    """The earlier steps were made by another release's engine, and cannot be joined with this one's."""


def arguments_for(row: Model) -> bytes:
    return pack(_About(**{_ARGUMENT_FOR[type(row)]: row.pk}))


def subject(run: Run, model: type[M]) -> M:
    """Return the row that the run was queued about."""
    return _still_there(model._default_manager.filter(pk=getattr(unpack(_About, run.arguments), _ARGUMENT_FOR[model])))


def owner(run: Run, model: type[M]) -> M:
    """Return the row that the run fills in, or that the run fills in of which it is a part."""
    return _still_there(model._default_manager.filter(run=run.whole_id))


def _still_there(rows: QuerySet[M]) -> M:
    if not (row := rows.first()):
        raise Gone
    return row


def of_site(site: Site, owners: Iterable[type[RunOwner]]) -> list[Run]:
    found: list[Run] = []
    for model in owners:
        found += Run.objects.filter(pk__in=rows_of(site, model).values("run")).only("state")
    return found


def failed_long_ago() -> QuerySet[Run]:
    """Return the failed runs that may be tried again. A newer failure stands, so that its page can say why."""
    return Run.objects.filter(state=Status.FAILED, touched_at__lt=timezone.now() - FAILURE_STANDS)


def ownerless() -> QuerySet[Run]:
    """Return the whole runs that no row refers to."""
    found = Run.objects.filter(parent=None)
    for model in run_owners():
        found = found.exclude(Exists(model.objects.filter(run=OuterRef("pk"))))
    return found


def enqueue(kind: str, queue: Run.Queue = Run.Queue.BULK, *, priority: int = 0, about: Model | None = None) -> Run:
    arguments = arguments_for(about) if about else b""
    run = Run.objects.create(kind=kind, queue=queue, priority=priority, arguments=arguments)
    nudge_after_commit(queue)
    return run


def already_done(kind: str) -> Run:
    return Run.objects.create(kind=kind, queue=Run.Queue.QUICK, state=Status.DONE)


def nudge_after_commit(queue: str, times: int = 1) -> None:
    transaction.on_commit(lambda: broker.wake_workers(queue, min(times, MAX_NUDGES)))


def claim(queue: str) -> Run | None:
    queued = Run.objects.filter(state=Status.QUEUED, queue=queue)
    while number := queued.order_by("-priority", "id").values_list("id", flat=True).first():
        token = uuid.uuid4()
        taken = {"state": Status.RUNNING, "claim": token, "attempts": F("attempts") + 1, "touched_at": timezone.now()}
        if queued.filter(pk=number).update(**taken) and (run := Run.objects.filter(pk=number, claim=token).first()):
            return run
    return None


def still_claimed(run: Run) -> QuerySet[Run]:
    """Return the run's row, for as long as this worker's claim on it stands."""
    return Run.objects.filter(pk=run.pk, state=Status.RUNNING, claim=run.claim)


def lock(run: Run) -> bool:
    """Lock the run, and return whether the claim stands.

    The whole is always locked before the part, which prevents deadlock.
    """
    list(Run.objects.select_for_update().filter(pk=run.whole_id).values_list("id"))
    return still_claimed(run).exists()


@transaction.atomic
def complete(run: Run, step: Step) -> None:
    if not lock(run):
        return  # cancelled, or given to another worker meanwhile
    step.store()
    changes = {"result": pack(step.result) if step.result else b"", "claim": None, "touched_at": timezone.now()}
    if step.parts is None:
        still_claimed(run).update(state=Status.DONE, arguments=b"", **changes)
        run.parts.all().delete()
    else:
        still_claimed(run).update(step="wait", **changes)
        shared = {"kind": run.kind, "step": "part", "queue": run.queue, "priority": run.priority, "parent": run}
        Run.objects.bulk_create([Run(arguments=pack(part), **shared) for part in step.parts], batch_size=100)
        nudge_after_commit(run.queue, len(step.parts))
    if not Run.objects.filter(parent=run.whole_id).exclude(state=Status.DONE).exists():
        last_step = {"step": "finish", "state": Status.QUEUED, "attempts": 0, "touched_at": timezone.now()}
        if Run.objects.filter(pk=run.whole_id, step="wait", state=Status.RUNNING).update(**last_step):
            nudge_after_commit(run.queue)


@transaction.atomic
def fail(run: Run, problems: Sequence[Problem]) -> None:
    if lock(run):
        _end(run.whole_id, problems)


def break_down(run: Run, message: str) -> None:
    """Fail a run whose input is not to blame."""
    fail(run, [Problem(message=message, code="breakdown")])


@transaction.atomic
def cancel(run: Run, *, by: str) -> None:
    _end(run.pk, [Problem(message=f"Cancelled by {by}.")], cancelled=True)


def _without_nul(problem: Problem) -> Problem:
    """PostgreSQL cannot store one."""
    if "\0" not in problem.message:
        return problem
    return problem.but(message=problem.message.replace("\0", ""))


def _end(number: int, problems: Sequence[Problem], *, cancelled: bool = False) -> None:
    failure = [_without_nul(problem) for problem in problems]
    unfinished = Run.objects.filter(pk=number, state__in=Run.UNFINISHED)
    ending = {"state": Status.FAILED, "failure": failure, "cancelled": cancelled}
    if unfinished.update(**ending, claim=None, result=b"", touched_at=timezone.now()):
        _discard_work(number)


def _discard_work(number: int) -> None:
    """Nothing half done stays behind."""
    Run.objects.filter(parent=number).delete()
    for model in run_owners():
        model.discard_work(number)


@transaction.atomic
def start_over(run: Run) -> None:
    if not lock(run):
        return
    _discard_work(run.whole_id)
    Run.objects.filter(pk=run.whole_id).update(
        step="start", state=Status.QUEUED, claim=None, attempts=0, result=b"", touched_at=timezone.now()
    )
    nudge_after_commit(run.queue)


@transaction.atomic
def retry(run: Run, silent_since: timedelta = timedelta()) -> None:
    if not lock(run) or still_claimed(run).filter(touched_at__gt=timezone.now() - silent_since).exists():
        return
    if run.attempts >= MAX_ATTEMPTS:
        given_up = f"The work was interrupted {run.attempts} times and has been given up."
        break_down(run, disk.FULL if disk.state() == "full" else given_up)
    else:
        # A part goes behind its fellows, or one failing worker would take it again until it had no tries left.
        priority = run.priority - bool(run.parent_id)
        still_claimed(run).update(state=Status.QUEUED, claim=None, priority=priority, touched_at=timezone.now())
        nudge_after_commit(run.queue)


def sweep(queue: str) -> None:
    """Make up for dead workers and lost messages. No broker redelivers promptly after `kill -9`."""
    now = timezone.now()
    for run in Run.objects.filter(state=Status.RUNNING, touched_at__lt=now - STALE).exclude(claim=None):
        retry(run, STALE)
    waiting = Run.objects.filter(state=Status.QUEUED, queue=queue, touched_at__lt=now - timedelta(seconds=BEAT_SECONDS))
    if waiting.exists():
        broker.wake_workers(queue, 1)
