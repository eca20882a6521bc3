"""Tests that need the real Galaxy. `make test-galaxy` runs them, and `make test` leaves them out."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.real_galaxy import database, installation, server, workload


@dataclass
class GalaxyRun:
    database: str
    jobs: dict[str, int]  # each job's id, by what it tests


@pytest.fixture(scope="session")
def galaxy_python() -> Path:
    """The Python of a virtual environment with Galaxy and TPV, which is installed on first use."""
    venv = installation.environment()
    installation.install(venv)
    return venv / "bin/python"


@pytest.fixture(scope="session")
def galaxy_run(galaxy_python: Path) -> Iterator[GalaxyRun]:
    """The database of a Galaxy that has run the workload, and has been stopped."""
    # Not pytest's own folder, which PostgreSQL's user could not enter.
    with tempfile.TemporaryDirectory(prefix="galaxy-") as folder:
        work = Path(folder)
        work.chmod(0o711)
        with database.running(work / "postgres") as url:
            with server.running(work, galaxy_python.parent.parent, url) as api:
                jobs = workload.run(api)
            yield GalaxyRun(url, jobs)
