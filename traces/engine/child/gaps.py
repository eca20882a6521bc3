"""Notices when config code asks for something that only a live Galaxy has."""

import builtins
import io
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from traces.documents.trace import GapKind
from traces.engine.confinement import libraries

E = TypeVar("E", bound=BaseException)


@dataclass
class Lack:
    kind: GapKind
    name: str
    detail: str
    line: int  # within the code block
    error: BaseException | None = None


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
    if len(noticed) < 200 and (frame := config_frame()):
        noticed.append(Lack(kind, name, detail, frame.f_lineno, error))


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
    if isinstance(error, TypeError):
        return next((lack for lack in reversed(noticed) if lack.kind == "untyped"), None)
    return None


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
