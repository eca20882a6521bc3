"""Starts child processes. It imports little, so that a command can start its engines before anything else.

Importing TPV takes most of a second. So each child is forked from a fork server, which has imported the child's code
and never sees an upload.
"""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal

Program = Literal["tpv", "ansible", "nothing"]
_ROOT = Path(__file__).resolve().parents[2]
# The fork server reports a child's process id, and later its exit status.
_REPORT = struct.Struct("i")
# The kernel kills a fork server when the thread that started it ends, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(1, "engine-starter")
_lock = threading.RLock()
_servers: dict[Program, tuple[subprocess.Popen[bytes], socket.socket]] = {}


def sandboxed() -> bool:
    return os.environ.get("VORTEXUI_SANDBOX", "on").lower() != "off"


def _library_path() -> str:
    """Some builds of Python find their own libraries only through this."""
    return os.environ.get("LD_LIBRARY_PATH", "")


def fork_server(program: Program) -> socket.socket:
    """Return the connection to this program's fork server, which is started if it does not run."""
    with _lock:
        if program not in _servers or _servers[program][0].poll() is not None:
            ours, theirs = socket.socketpair()
            # This is what -I does, but for the hash seed, without which sets differ in order between engines.
            command = [sys.executable, "-s", "-P", "-X", "utf8", str(Path(__file__).parent / "child/start.py"), program]
            with theirs:
                started = _starter.submit(
                    lambda: subprocess.Popen(
                        command,
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        env={"PYTHONHASHSEED": "0", "LD_LIBRARY_PATH": _library_path()},
                        cwd="/",
                        # Out of Ctrl-C's reach. In a session of its own, Linux would ignore a bulk worker's niceness.
                        process_group=0,
                    )
                )
                _servers[program] = started.result(), ours
        return _servers[program][1]


class Spawned:
    """One child. It is ended by `end`, or when this process goes away."""

    def __init__(self, program: Program) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="vortexui-engine-", ignore_cleanup_errors=True)
        self.socket, theirs = socket.socketpair()
        self._reports, reporting = socket.socketpair()
        self._received: list[int] = []
        self._reading = threading.Lock()
        private = [os.environ.get("VORTEXUI_DATA"), _ROOT if (_ROOT / "pyproject.toml").exists() else None]
        settings = {
            "scratch": self._scratch.name,
            "sandboxed": sandboxed(),
            "library_path": _library_path(),
            "private": [str(Path(path).resolve()) for path in private if path],
        }
        self.socket.sendall(json.dumps(settings).encode() + b"\n")
        # If the fork server has just died, the child counts as killed, and the next one starts another server.
        with theirs, reporting, _lock, suppress(ConnectionError):
            connection = fork_server(program)
            self._server = _servers[program][0]
            socket.send_fds(connection, [b"f"], [theirs.fileno(), reporting.fileno()])

    def _report(self, place: int, seconds: float | None) -> int | None:
        with self._reading:
            while len(self._received) <= place:
                if self._reports.fileno() < 0:
                    return -signal.SIGKILL
                waiting = select.poll()
                waiting.register(self._reports, select.POLLIN)
                if not waiting.poll(None if seconds is None else seconds * 1000):
                    return None
                report = self._reports.recv(_REPORT.size, socket.MSG_WAITALL)
                self._received.append(_REPORT.unpack(report)[0] if report else -signal.SIGKILL)
            return self._received[place]

    @property
    def pid(self) -> int | None:
        return self._report(0, None)

    def status(self, seconds: float = 0) -> int | None:
        """Return the exit status, or None if the child still runs after that time."""
        return self._report(1, seconds)

    def server_failure(self) -> int | None:
        """Return the fork server's exit status, if it failed before it had forked this child."""
        with suppress(subprocess.TimeoutExpired):
            if self.pid == -signal.SIGKILL and self._server.wait(1) > 0:
                return self._server.returncode
        return None

    def end(self) -> None:
        with suppress(OSError):
            self._reports.shutdown(socket.SHUT_WR)  # which tells the fork server to kill it
        if self._report(0, 0) is not None:  # otherwise it has not even been forked
            self.status(5)
        with self._reading:
            self._reports.close()
        self.socket.close()
        self._scratch.cleanup()
