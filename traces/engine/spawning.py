"""Starts child processes. It imports little, so that a command can start its engines before anything else."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

Program = Literal["tpv", "templates", "ansible", "nothing"]
_ROOT = Path(__file__).resolve().parents[2]
# The kernel kills a child when the thread that started it ends, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(1, "engine-starter")
_waiting: list["Spawned"] = []


def sandboxed() -> bool:
    return os.environ.get("VORTEXUI_SANDBOX", "on").lower() != "off"


class Spawned:
    def __init__(self, program: Program) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="vortexui-engine-", ignore_cleanup_errors=True)
        self.socket, theirs = socket.socketpair()
        private = [os.environ.get("VORTEXUI_DATA"), _ROOT if (_ROOT / "pyproject.toml").exists() else None]
        # What -I does, except that it would ignore the hash seed, without which sets differ in order between engines.
        command = [sys.executable, "-s", "-P", "-X", "utf8", Path(__file__).parent / "child/start.py", program]
        command += ["on" if sandboxed() else "off", *(Path(path).resolve() for path in private if path)]
        with theirs:
            self.process = _starter.submit(
                lambda: subprocess.Popen(
                    [str(part) for part in command],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={"PYTHONHASHSEED": "0"},
                    cwd=self._scratch.name,
                    # Out of Ctrl-C's reach. In a session of its own, Linux would ignore a bulk worker's niceness.
                    process_group=0,
                )
            ).result()

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.socket.close()
        self._scratch.cleanup()


def spawn(program: Program) -> Spawned:
    if program == "tpv":
        with suppress(IndexError):  # not checked first, since another thread may take the last one
            return _waiting.pop()
    return Spawned(program)


@contextmanager
def engines_started_ahead(count: int) -> Iterator[None]:
    """They import TPV while the caller imports its own modules and reads the files."""
    _waiting.extend(Spawned("tpv") for _ in range(count))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().end()
