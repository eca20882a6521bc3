"""Celery's side of the workers."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty
from typing import Any, ClassVar

from celery import shared_task, signals
from celery.worker import state
from django.conf import settings
from django.db import connection
from kombu.transport.sqlalchemy import Channel, Transport

from traces.engine.process import sandbox_fault
from traces.engine.spawning import sandboxed
from traces.server import worker
from traces.server.models import Worker
from traces.server.runs import runs

log = logging.getLogger(__name__)
# How often the SQLite broker is asked. Someone waits for each quick run.
POLL_SECONDS = {"quick": 0.03, "bulk": 0.25}
LOOK_ANYWAY_SECONDS = 5


def last_written(database: Path) -> float:
    """A commit goes to SQLite's log, and only later to the file itself."""
    times = [0.0]
    for name in (str(database), f"{database}-wal"):
        with suppress(FileNotFoundError):
            times.append(Path(name).stat().st_mtime)
    return max(times)


class _Channel(Channel):
    """Asks SQLite only after the file has changed, so that an idle worker costs next to nothing."""

    _empty_since: ClassVar[dict[str, float]] = {}

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        asked_at = time.time()
        empty_since = self._empty_since.get(queue, 0)
        if asked_at - empty_since < LOOK_ANYWAY_SECONDS and last_written(settings.QUEUE_FILE) < empty_since - 1:
            raise Empty
        try:
            return super()._get(queue)
        except Empty:
            self._empty_since[queue] = asked_at
            raise


@shared_task(name="traces.work")
def work(queue: str) -> None:
    worker.work_through(queue, lambda: state.should_stop is not None or state.should_terminate is not None)


@signals.celeryd_after_setup.connect
def start_housekeeping(sender: str, instance: Any, **ignored: Any) -> None:
    fault = sandbox_fault() or ""
    queues = instance.app.amqp.queues.consume_from
    # As a transport option it would be handed to SQLAlchemy, which refuses it.
    Transport.polling_interval = min(POLL_SECONDS[queue] for queue in queues)
    for queue in queues:
        row = Worker(name=f"{sender}/{queue}", queue=queue, sandboxed=sandboxed(), sandbox_fault=fault)
        _repeat(runs.BEAT_SECONDS, worker.beat, row)
        _repeat(runs.BEAT_SECONDS, worker.tidy, row)
    if f"sqla+sqlite:///{settings.QUEUE_FILE}" == settings.CELERY_BROKER_URL:
        Transport.Channel = _Channel
        _repeat(60, _prune_queue_file)


def _repeat(seconds: float, action: Callable[..., None], *arguments: Any) -> None:
    def loop() -> None:
        while True:
            try:
                action(*arguments)
            except Exception as error:
                log.warning("%s failed and will be tried again: %s", action.__name__, error)
                connection.close()
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()


def _prune_queue_file() -> None:
    """kombu only marks a delivered message as invisible."""
    with closing(sqlite3.connect(settings.QUEUE_FILE, timeout=20)) as queue, queue:
        queue.execute("DELETE FROM kombu_message WHERE NOT visible")
