"""Galaxy asks four times about a job that fails, and every second about one that waits. Each is one record."""

from __future__ import annotations

import threading
import time
from typing import Any

MAX_JOBS = 100_000
TELL_EVERY = 30  # seconds, while a job waits
HELD_AFTER = 10  # a job that is mapped and not dispatched by then is being held back
FORGET_AFTER = 240
_FAILURES = ("refused", "unplaced", "error")
_lock = threading.Lock()
_turns: dict[object, Turn] = {}
_replaced: list[Turn] = []


class Turn:
    """The calls for one attempt of one job, for as long as the answer stays the same."""

    def __init__(self, record: str, job_id: int, outcome: str, answer: object, job_wrapper: Any) -> None:
        self.record = record
        self.job_id = job_id
        self.outcome = outcome
        self.answer = hash(repr(answer))
        # The jobs that Galaxy's handler has looked at and not yet dispatched.
        self.undispatched = getattr(getattr(job_wrapper, "queue", None), "job_wrappers", None)
        self.first = self.last = time.time()
        self.told_at = self.first - TELL_EVERY + HELD_AFTER
        self.count = 1
        self.limited_as: tuple[int, list[str]] = (0, [])  # its owner, and its destination followed by the tags
        self.is_written = False
        self.told_waiting = outcome == "deferred"

    def is_waiting(self, now: float) -> bool:
        if self.outcome == "deferred" and self.undispatched is None:
            return now - self.last < FORGET_AFTER
        is_due = self.outcome == "deferred" or (self.outcome == "scheduled" and now - self.first > HELD_AFTER)
        return is_due and self.job_id in (self.undispatched or ())

    def told(self, now: float, is_waiting: bool) -> dict[str, Any]:
        self.told_at = now
        self.told_waiting = is_waiting
        return {"kind": "update", "id": self.record, "last": self.last, "count": self.count, "is_waiting": is_waiting}


def is_repeat(key: object, new: Turn) -> bool:
    with _lock:
        old = _turns.get(key)
        if old and not old.is_written and new.first - old.first > TELL_EVERY:
            del _turns[key]  # its record was dropped, and the job still waits
            old = None
        # After a failure, Galaxy tries without the user's resource request. If that fails too, the first one stands.
        if old and (old.answer == new.answer or (old.outcome in _FAILURES and new.outcome in _FAILURES)):
            old.count += 1
            old.last = new.first
            return True
        if old and old.told_waiting:
            _replaced.append(old)
        if old or len(_turns) < MAX_JOBS:
            _turns[key] = new
        return False


def updates(is_last: bool = False) -> list[tuple[Turn, dict[str, Any]]]:
    """Return what has become of the jobs that waited."""
    now = time.time()
    with _lock:
        due = [(turn, turn.told(now, False)) for turn in _replaced]
        _replaced.clear()
        turns = list(_turns.items())
    for key, turn in turns:
        with _lock:
            if _turns.get(key) is not turn:
                continue
            is_waiting = turn.is_waiting(now)
            if is_waiting and turn.outcome == "scheduled":
                turn.last = now
            if is_waiting != turn.told_waiting or (is_waiting and (is_last or now - turn.told_at >= TELL_EVERY)):
                due.append((turn, turn.told(now, is_waiting)))
            if not is_waiting and now - turn.last > FORGET_AFTER:
                del _turns[key]
    return due
