"""Notices when config code asks for something that only a live Galaxy has."""

import builtins
import io
import os
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from sqlalchemy.exc import SQLAlchemyError

from traces.documents.trace import DATABASE, GapKind
from traces.engine.confinement import libraries

E = TypeVar("E", bound=BaseException)
MAX_LACKS = 100


@dataclass
class Lack:
    kind: GapKind
    name: str
    detail: str
    line: int  # within the code block
    error: BaseException | None = None
    block: object = None


# For the job in hand.
noticed: list[Lack] = []


def is_config_code(frame: FrameType) -> bool:
    return frame.f_code.co_filename == "<string>" and "helpers" in frame.f_globals


def config_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_config_code(frame):
        if frame.f_code.co_name == "<module>":
            return None  # a library that is being imported looks around for itself
        frame = frame.f_back
    return frame


def notice(kind: GapKind, name: str, detail: str = "", error: BaseException | None = None) -> None:
    if not (frame := config_frame()):
        return
    block = _block_of(frame)
    # A loop must not use up the room that a later, fatal lack needs.
    is_known = any(lack.block is block and lack.name == name and lack.kind == kind for lack in noticed)
    if len(noticed) < (2 * MAX_LACKS if error else MAX_LACKS) and (error or not is_known):
        noticed.append(Lack(kind, name, detail, frame.f_lineno, error, block))


def _block_of(frame: FrameType) -> object:
    """Something that is the same for all of one run of one block: its namespace, or the frame of a short cut."""
    is_short_cut = frame.f_code.co_name == "<module>" and frame.f_locals is not frame.f_globals
    return frame if is_short_cut else frame.f_globals


def failure(error: E, kind: GapKind, name: str, detail: str = "") -> E:
    notice(kind, name, detail, error)
    return error


def behind(error: BaseException) -> Lack | None:
    """The lack that led to this exception, even by way of a handler that then crashed."""
    cause: BaseException | None = error
    for _ in range(50):
        if cause is None:
            break
        for lack in noticed:
            if lack.error is cause:
                return lack
        cause = cause.__cause__ or cause.__context__
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if is_config_code(frame)]
    if not frames:
        return None
    if isinstance(error, ImportError):  # by way of importlib
        return Lack("module", error.name or str(error), "", frames[-1].f_lineno, error)
    if isinstance(error, SQLAlchemyError):  # such as asking for the one row of an empty table
        return Lack("live", DATABASE, "", frames[-1].f_lineno, error)
    block = _block_of(frames[0])
    return next((lack for lack in reversed(noticed) if lack.block is block and _could_cause(lack, error)), None)


def _could_cause(lack: Lack, error: BaseException) -> bool:
    """Whether code might not have crashed this way on what a real Galaxy gives in place of our stop-gap."""
    is_on_none = isinstance(error, TypeError | AttributeError) and "NoneType" in str(error)
    match lack.kind:
        case "untyped":
            return isinstance(error, TypeError | KeyError)
        case "left_out":
            return isinstance(error, TypeError)
        case "parameter":
            return is_on_none
        case "invented":
            is_garbled = isinstance(error, LookupError | ValueError) and lack.detail.strip("'") in str(error)
            return is_on_none if lack.detail == "None" else is_garbled and lack.detail.startswith("'")
        case "database":
            return is_on_none or isinstance(error, LookupError | ValueError | ZeroDivisionError)
    return False


def watch_the_outside() -> None:
    """The sandbox does the refusing. These wrappers only tell a refusal apart from a mistake in the config."""
    readable = (*libraries(), str(Path.cwd()), "/dev/urandom")
    real_import = builtins.__import__

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return real_import(name, *args, **kwargs)
        except ImportError as error:
            if is_config_code(sys._getframe(1)):
                notice("module", error.name or name, error=error)
            raise

    def files(real: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(path: Any = ".", *args: Any, **kwargs: Any) -> Any:
            name = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
            if isinstance(name, str) and name.startswith("/") and not name.startswith(readable) and config_frame():
                error = PermissionError(13, "The Galaxy server's files are not available", name)
                raise failure(error, "live", f"the file {name}")
            return real(path, *args, **kwargs)

        return wrapper

    def refusable(real: Callable[..., Any], name: str) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            try:
                return real(*args, **kwargs)
            except OSError as error:
                notice("live", name, error=error)
                raise

        return wrapper

    builtins.__import__ = importing
    builtins.open = io.open = files(io.open)
    for function in ("stat", "lstat", "listdir", "scandir"):
        setattr(os, function, files(getattr(os, function)))
    socket.getaddrinfo = refusable(socket.getaddrinfo, "a network service")
    socket.socket.__init__ = refusable(socket.socket.__init__, "a network service")  # type: ignore[method-assign]
    subprocess.Popen.__init__ = refusable(subprocess.Popen.__init__, "another program")  # type: ignore[method-assign]
    # Installed for our own use. It connects from C, where the wrappers above cannot see it.
    sys.modules["psycopg"] = None  # type: ignore[assignment]
