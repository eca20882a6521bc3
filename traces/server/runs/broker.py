"""Talks to the broker, and never waits long for it."""

import logging
import time

from celery import current_app

log = logging.getLogger(__name__)
# After a failure, so that requests do not each wait for a broker that hangs. Idle workers make up for lost messages.
REST_SECONDS = 5
_rests_until = 0.0


def wake_workers(queue: str, times: int) -> None:
    global _rests_until
    if time.monotonic() < _rests_until:
        return
    try:
        for _ in range(times):
            current_app.send_task("traces.work", args=[queue], queue=queue, ignore_result=True)
    except Exception as error:  # each broker has its own
        _rests_until = time.monotonic() + REST_SECONDS
        log.warning("The broker is not answering (%s). The run stays queued, and is sent again.", error)


def state() -> str:
    try:
        with current_app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # each broker has its own
        return "failing"
    return "ok"
