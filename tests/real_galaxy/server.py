"""Starts and stops Galaxy on loopback."""

import os
import secrets
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.real_galaxy import configuration
from tests.real_galaxy.api import PATIENCE, Api
from tests.real_galaxy.database import free_port


@contextmanager
def running(work: Path, venv: Path, database: str, settings: dict[str, str]) -> Iterator[Api]:
    """Gives the API with the key that can create users."""
    address = f"127.0.0.1:{free_port()}"
    key = secrets.token_hex(16)
    api = Api(f"http://{address}", key)
    galaxy_yml = configuration.write(work, venv, url=api.url, key=key, database=database)
    variables = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": ""}
    log = work / "galaxy.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [venv / "bin/galaxy-web", "-c", galaxy_yml, "-b", address],
            cwd=work,
            env=os.environ | variables | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        _wait_until_up(server, api, log)
        yield api
    finally:
        _stop(server)


def _wait_until_up(server: subprocess.Popen, api: Api, log: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError, requests.Timeout):
            api("GET", "version")
            return
        time.sleep(0.5)
    raise RuntimeError(f"Galaxy did not start. Its log ends:\n{log.read_text()[-5000:]}")


def _stop(server: subprocess.Popen) -> None:
    """With its process group, which holds its workers."""
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(server.pid, signal.SIGTERM)
        server.wait(20)
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()
