"""Tells a full disk from other breakdowns."""

import errno
import shutil
import sqlite3
import tempfile

from django.conf import settings

# Less than one upload may need.
MIN_FREE_BYTES = 64 * 1024**2
FULL = "The disk is full, so this could not be stored. Free some space on the server or its database, and try again."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_POSTGRESQL_DISK_FULL = "53100"


def state() -> str:
    """Return the state of the data folder, and of the one through which uploads pass."""
    try:
        for folder in (settings.DATA, tempfile.gettempdir()):
            if shutil.disk_usage(folder).free < MIN_FREE_BYTES:
                return "full"
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:  # a quota shows only on writing
                file.write(b"\0")
    except OSError as error:
        return "full" if error.errno in _NO_ROOM else "failing"
    return "ok"


def is_behind(error: BaseException | None) -> bool:
    """Return whether a lack of room caused this error. A rollback that fails in turn hides the first one."""
    while error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL or getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL:
            return True
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return True
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and state() == "full":
            return True
        error = error.__cause__ or error.__context__
    return False
