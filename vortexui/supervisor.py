"""Keeps a few commands running until it is told to stop."""

import os
import signal
import subprocess
import sys
import threading
import time

STOP_SECONDS = 5
RESTART_SECONDS = 1


def supervise(commands: dict[str, list[str]]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())

    def start(name: str) -> subprocess.Popen[bytes]:
        # In groups of their own, so that Ctrl-C reaches only this process, which then stops them in order.
        environment = os.environ | {"VORTEXUI_SUPERVISOR": str(os.getpid())}
        return subprocess.Popen(commands[name], stdin=subprocess.DEVNULL, env=environment, process_group=0)

    running = {name: start(name) for name in commands}
    try:
        while not stopping.wait(RESTART_SECONDS):
            for name, process in running.items():
                if process.poll() is not None:
                    print(f"The {name} ended with status {process.returncode}. Starting it again.", file=sys.stderr)
                    running[name] = start(name)
    finally:
        for process in running.values():
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for process in running.values():
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # its run is taken up again at the next start
                process.wait()


def end_with_supervisor() -> None:
    """Watch for the end of the supervisor, which cannot stop its processes if it is killed outright."""
    if parent := os.environ.get("VORTEXUI_SUPERVISOR"):

        def watch() -> None:
            while os.getppid() == int(parent):
                time.sleep(0.5)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()
