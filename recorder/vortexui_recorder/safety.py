"""Keeps the recorder's own failures away from Galaxy."""

from __future__ import annotations

import logging

log = logging.getLogger("vortexui_recorder")
_warned: set[str] = set()


def warn_once(trouble: str, cause: object = None) -> None:
    if trouble not in _warned:
        _warned.add(trouble)
        because = f" ({cause})" if cause else ""
        log.warning("Vortex UI's recorder: %s%s. Jobs are routed as before.", trouble, because)


class Guard:
    """Turns an exception in its `with` block into one warning."""

    def __init__(self, trouble: str) -> None:
        self.trouble = trouble

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Exception):
            warn_once(self.trouble, f"{type(error).__name__}: {error}")
            return True
        return False
