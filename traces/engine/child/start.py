"""The entry point of a fork server, and of the children that it forks.

The server imports a program's code and then only forks. A child confines itself, and answers requests until its
connection closes.
"""

import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_SESSIONS = {"tpv": "versions", "ansible": "ansible.session"}


def _import_code(program: str) -> None:
    """Import all of our code, which is unreadable later. It is that of this checkout, even if a copy is installed."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[3]))
    importlib.import_module("traces")
    del sys.path[0]
    importlib.import_module("traces.documents.sentences")
    confinement = importlib.import_module("traces.engine.confinement")
    confinement.end_with_parent()
    confinement.libraries()  # so that no child has to work them out
    with suppress(ImportError, RuntimeError):  # the child reports it if it needs the sandbox
        importlib.import_module("pyseccomp")
    if program in _SESSIONS:
        importlib.import_module(f"traces.engine.child.{_SESSIONS[program]}")
        _build(sys.modules["traces.documents.base"].Document)


def _build(document: Any) -> None:
    """Pydantic builds a type on its first use, which every child would otherwise pay for again."""
    for kind in document.__subclasses__():
        kind.model_rebuild()
        _build(kind)


def _session(program: str, converse: Callable[[bytes], bytes]) -> object:
    if program not in _SESSIONS:
        return None
    module = sys.modules[f"traces.engine.child.{_SESSIONS[program]}"]
    return module.Session(converse) if program == "ansible" else module.Session()


def _answer_requests(program: str, channel: int, import_error: Exception | None) -> None:
    requests = os.fdopen(channel, "rb")
    answers = os.fdopen(os.dup(channel), "wb")

    def send(answer: bytes) -> None:
        answers.write(answer + b"\n")
        answers.flush()

    def converse(question: bytes) -> bytes:
        send(question)
        return requests.readline()

    settings = json.loads(requests.readline())
    try:
        if import_error:
            raise import_error
        from traces.documents.sentences import AS_FACTS
        from traces.engine import confinement

        os.chdir(settings["scratch"])
        session = _session(program, converse)
        sys.dont_write_bytecode = True
        confinement.end_with_parent()
        confinement.limit_resources()
        if settings["sandboxed"]:
            confinement.confine(Path.cwd(), settings["library_path"])
            if leaks := confinement.self_test(settings["private"]):
                raise OSError(f"the engine could still {', '.join(leaks)}")
    except Exception as error:
        send(json.dumps({"fault": str(error)}).encode())
        return
    gc.freeze()
    gc.enable()
    send(b"{}")
    for line in requests:
        request = json.loads(line)
        for answer in getattr(session, request.pop("action"))(**request):
            send(answer.__pydantic_serializer__.to_json(answer, context=AS_FACTS))


def _fork(work: Callable[[int], None], channel: int) -> int:
    """Start a child that has no descriptor but its connection, so that it cannot reach the server or another child."""
    if pid := os.fork():
        os.close(channel)
        return pid
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(channel, 3)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.closerange(4, os.sysconf("SC_OPEN_MAX"))
        work(3)
        status = 0
    finally:
        os._exit(status)


def _report(connection: int, number: int) -> None:
    with suppress(OSError):
        os.write(connection, struct.pack("i", number))


def _serve(work: Callable[[int], None]) -> None:
    """Fork a child for each request on descriptor 0. Kill it when its owner hangs up, and report how it ended."""
    requests = socket.socket(fileno=0)
    woken, waking = os.pipe()
    os.set_blocking(waking, False)
    signal.set_wakeup_fd(waking)
    signal.signal(signal.SIGCHLD, lambda *details: None)
    owners: dict[int, int] = {}  # the connection to each child's owner, by process id
    killed: set[int] = set()
    while True:
        ready = select.select([0, woken, *(owners[pid] for pid in owners.keys() - killed)], [], [])[0]
        for pid in [pid for pid, owner in owners.items() if owner in ready]:
            os.kill(pid, signal.SIGKILL)
            killed.add(pid)
        if woken in ready:
            os.read(woken, 4096)
        while owners and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            _report(owners[ended[0]], os.waitstatus_to_exitcode(ended[1]))
            os.close(owners.pop(ended[0]))
            killed.discard(ended[0])
        if 0 in ready:
            if not (descriptors := socket.recv_fds(requests, 1, 2)[1]):
                return
            pid = _fork(work, descriptors[0])
            owners[pid] = descriptors[1]
            _report(owners[pid], pid)


def main(program: str) -> None:
    os.environ.clear()
    gc.disable()  # imports make much and free little
    import_error = None
    try:
        _import_code(program)
    except Exception as error:
        import_error = error
    gc.freeze()
    _serve(lambda channel: _answer_requests(program, channel, import_error))
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
