"""The child's entry point: import, confine, then answer requests on descriptor 0 until it closes."""

import gc
import importlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

_SESSIONS = {"tpv": "versions", "templates": "templates.session", "ansible": "ansible.session"}


def _session(program: str, converse: Callable[[bytes], bytes]) -> object:
    if program not in _SESSIONS:
        return None
    module = importlib.import_module(f"traces.engine.child.{_SESSIONS[program]}")
    return module.Session(converse) if program == "ansible" else module.Session()


def main(program: str, sandbox: str, *private: str) -> None:
    os.environ.clear()
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests = os.fdopen(channel, "rb")
    answers = os.fdopen(os.dup(channel), "wb")

    def send(answer: bytes) -> None:
        answers.write(answer + b"\n")
        answers.flush()

    def converse(question: bytes) -> bytes:
        send(question)
        return requests.readline()

    # The checkout may not be on the path. All of our code is imported now, as it is unreadable later.
    sys.path.append(str(Path(__file__).resolve().parents[3]))
    gc.disable()  # imports make much and free little
    try:
        from traces.documents.sentences import AS_FACTS
        from traces.engine import confinement

        session = _session(program, converse)
        sys.dont_write_bytecode = True
        confinement.limit_resources()
        if sandbox == "on":
            confinement.confine(Path.cwd())
            if leaks := confinement.self_test(list(private)):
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


if __name__ == "__main__":
    main(*sys.argv[1:])
