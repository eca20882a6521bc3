"""Keeps the recorder's own failures away from Galaxy."""

from __future__ import annotations

import logging
import time
from contextlib import AbstractContextManager

log = logging.getLogger("vortexui_recorder")
WARN_AGAIN_AFTER = 3600  # seconds
_warned_at: dict[object, float] = {}


def warn(trouble: str, cause: object = None) -> None:
    """Warn of a trouble once an hour, and at once if its cause is of another kind."""
    kind = (trouble, type(cause), getattr(cause, "code", None))
    if time.time() - _warned_at.get(kind, 0) > WARN_AGAIN_AFTER:
        _warned_at[kind] = time.time()
        because = f"{type(cause).__name__}: {cause}" if isinstance(cause, Exception) else cause
        log.warning("Vortex UI's recorder: %s%s. Jobs are routed as before.", trouble, f" ({because})" if cause else "")


class Guard(AbstractContextManager["Guard"]):
    """Turns an exception in its `with` block into a warning."""

    def __init__(self, trouble: str) -> None:
        self.trouble = trouble

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if is_caught := isinstance(error, Exception):
            warn(self.trouble, error)
        return is_caught
