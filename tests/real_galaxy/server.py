"""Starts and stops Galaxy on loopback."""

import os
import secrets
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import requests

from tests.real_galaxy import configuration
from tests.real_galaxy.api import PATIENCE, Api
from tests.real_galaxy.database import free_port


@contextmanager
def running(work: Path, venv: Path, database: str, variables: dict[str, str], **settings: object) -> Iterator[Api]:
    """Gives the API with the key that can create users. The settings go into galaxy.yml."""
    address = f"127.0.0.1:{free_port()}"
    key = secrets.token_hex(16)
    api = Api(f"http://{address}", key)
    configuration.write(work, venv, url=api.url, key=key, database=database, more=settings)
    with _process(work, venv, "galaxy", variables, "galaxy-web", "-b", address) as server:
        _wait_until_up(server, api, work / "galaxy.log")
        yield api


def handler(work: Path, venv: Path, name: str, variables: dict[str, str]) -> AbstractContextManager[subprocess.Popen]:
    """Starts a job handler of the Galaxy that runs in this folder."""
    return _process(work, venv, name, variables, "galaxy-main", "--server-name", name)


@contextmanager
def _process(
    work: Path, venv: Path, name: str, variables: dict[str, str], program: str, *arguments: str
) -> Iterator[subprocess.Popen]:
    usual = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": ""}
    with (work / f"{name}.log").open("w") as output:
        process = subprocess.Popen(
            [venv / "bin" / program, "-c", work / "galaxy.yml", *arguments],
            cwd=work,
            env=os.environ | usual | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        _stop(process)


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
