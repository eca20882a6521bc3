"""Notices when config code reaches past Galaxy's objects: for modules, files, the environment or the network."""

import builtins
import io
import os
import platform
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from traces.engine.child.gaps import config_frame, could_be_in_galaxy, failure, is_config_code, notice
from traces.engine.confinement import libraries

HOST_NAME = "galaxy.example.org"


def watch_the_outside() -> None:
    """The sandbox does the refusing. These wrappers only tell a refusal apart from a mistake in the config."""
    readable = (*libraries(), str(Path.cwd()), "/dev/urandom")
    real_import = builtins.__import__

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return real_import(name, *args, **kwargs)
        except ImportError as error:
            if is_config_code(sys._getframe(1)) and could_be_in_galaxy(error):
                notice("module", error.name or name, error=error)
            raise

    def files(real: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(path: Any = ".", *args: Any, **kwargs: Any) -> Any:
            name = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
            if isinstance(name, str) and name.startswith("/") and not name.startswith(readable) and config_frame():
                error = PermissionError(13, "The Galaxy server's files are not available", name)
                raise failure(error, "live", f"the file {name}")
            try:
                return real(path, *args, **kwargs)
            except FileNotFoundError as error:  # a path from Galaxy's working directory
                if isinstance(name, str) and not name.startswith("/"):
                    notice("live", f"the file {name}", error=error)
                raise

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
    _watch_the_environment()
    for module, function in ((socket, "gethostname"), (socket, "getfqdn"), (platform, "node")):
        setattr(module, function, _host_name)
    builtins.open = io.open = files(io.open)
    for function in ("stat", "lstat", "listdir", "scandir"):
        setattr(os, function, files(getattr(os, function)))
    socket.getaddrinfo = refusable(socket.getaddrinfo, "a network service")
    socket.socket.__init__ = refusable(socket.socket.__init__, "a network service")  # type: ignore[method-assign]
    subprocess.Popen.__init__ = refusable(subprocess.Popen.__init__, "another program")  # type: ignore[method-assign]
    # Installed for our own use. It connects from C, where the wrappers above cannot see it.
    sys.modules["psycopg"] = None  # type: ignore[assignment]


def _host_name(*arguments: Any) -> str:
    notice("invented", "the host's name", repr(HOST_NAME))
    return HOST_NAME


def _watch_the_environment() -> None:
    """Libraries look there too, for settings of their own."""
    real = type(os.environ).__getitem__

    def reading(environ: Any, name: Any) -> Any:
        try:
            return real(environ, name)
        except KeyError as error:
            reader: FrameType | None = sys._getframe(1)
            while reader and reader.f_globals.get("__name__") in ("os", "collections.abc"):
                reader = reader.f_back
            if reader and is_config_code(reader):
                notice("live", f"the environment variable {name}", error=error)
            raise

    type(os.environ).__getitem__ = reading  # type: ignore[method-assign]
