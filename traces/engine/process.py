"""The parent's end of one confined child. Whatever the child sends is untrusted: size-capped and validated."""

import signal
import sys
import time
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core
from pydantic import ValidationError

from traces.documents.base import Document
from traces.engine import limits
from traces.engine.spawning import Program, Spawned, sandboxed

D = TypeVar("D", bound=Document)


def _advice() -> str:
    if sys.platform != "linux":
        return "Run Vortex UI in a Linux virtual machine or container"
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        return "Use a host whose kernel has Landlock, or start the container with `--security-opt seccomp=unconfined`"
    return "Install libseccomp, and on a kernel without Landlock, run `sysctl user.max_user_namespaces=10000`"


class SandboxError(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The sandbox does not work on this machine: {cause}. Config code is not run without it. {_advice()}. "
            "Or set VORTEXUI_SANDBOX=off to run configs that you trust unconfined."
        )


class StartError(SandboxError):
    """The child could not load its code. As with a sandbox that does not work, no config can be run."""

    def __init__(self, cause: str) -> None:
        advice = "A Python package is probably missing or damaged, so install Vortex UI again."
        Exception.__init__(self, f"The engine could not start: {cause}. {advice}")


class ChildLost(Exception):
    """The child died, fell silent or sent nonsense, and has been ended."""


class ChildKilled(ChildLost):
    """Something outside ended the child, so the job in hand is not to blame."""


class ChildTooSlow(ChildLost):
    """It gave no answer in time."""


class _Greeting(Document):
    fault: str | None = None


class Child:
    def __init__(self, program: Program) -> None:
        self._process = Spawned(program)
        self._socket = self._process.socket
        self.close = self._process.end
        self._buffer = bytearray()
        self._program = program
        self._greeted = False

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.status() is None

    def wait_until_confined(self) -> None:
        if not self._greeted:
            fault = self.receive(_Greeting, limits.START_SECONDS).fault
            if fault:
                self.close()
                raise SandboxError(fault) if self._is_sandbox_to_blame() else StartError(fault)
            self._greeted = True

    def _is_sandbox_to_blame(self) -> bool:
        """It is if a child that loads nothing cannot be confined either."""
        return sandboxed() and (self._program == "nothing" or sandbox_fault() is not None)

    def send(self, action: str, **arguments: Any) -> None:
        self.wait_until_confined()
        self._socket.settimeout(limits.START_SECONDS)
        try:
            self._socket.sendall(pydantic_core.to_json({"action": action, **arguments}) + b"\n")
        except OSError as error:
            raise self._death() from error

    def receive(self, shape: type[D], seconds: float, size: int = limits.ANSWER_BYTES, pause: float = 0) -> D:
        """A `pause` lets short answers gather, since being woken for each one slows both processes."""
        deadline = time.monotonic() + seconds
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > size:
                raise self._lose(f"gave an answer of more than {size // 1024**2} MB")
            if pause and not searched:
                time.sleep(pause)
            try:
                self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
                received = self._socket.recv(1024**2)
            except TimeoutError:
                self.close()
                raise ChildTooSlow(f"ran for more than {seconds:g} s and was stopped") from None
            except OSError:
                received = b""
            if not received:
                raise self._death()
            self._buffer += received
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        try:
            return shape.model_validate_json(line)
        except ValidationError as error:
            raise self._lose("garbled the engine's answer") from error

    def _lose(self, what: str) -> ChildLost:
        self.close()
        return ChildLost(what)

    def _death(self) -> ChildLost | StartError:
        if (status := self._process.status(1)) is None:
            return self._lose("closed the engine's connection")
        self.close()
        if failure := self._process.server_failure():
            return StartError(f"{sys.executable} ended with status {failure}")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return (ChildKilled if status == -signal.SIGKILL else ChildLost)(f"ended the engine ({cause})")


def sandbox_fault() -> str | None:
    """Run the self-test and say what is wrong, if anything."""
    child = Child("nothing")
    try:
        child.wait_until_confined()
    except (SandboxError, ChildLost) as error:
        return str(error)
    finally:
        child.close()
    return None
