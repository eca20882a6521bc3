"""Tests that need the real Galaxy. `make test-galaxy` runs them, and `make test` leaves them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from benchmarks.server import Server
from tests.real_galaxy import installation, preparation, server, workload


@dataclass
class GalaxyRun:
    database: str
    jobs: dict[str, int]  # each job's id, by what it tests
    log: str


@pytest.fixture(scope="session")
def galaxy_python() -> Path:
    """The Python of a virtual environment with Galaxy and TPV, which is installed on first use."""
    venv = installation.environment()
    installation.install(venv)
    return venv / "bin/python"


@pytest.fixture(scope="session")
def vortex(tmp_path_factory) -> Iterator[Server]:
    """Where Galaxy's recorder sends."""
    with Server(tmp_path_factory.mktemp("vortex"), "--workers", "1") as running:
        yield running


@pytest.fixture(scope="session")
def galaxy_run(galaxy_python: Path, vortex: Server) -> Iterator[GalaxyRun]:
    """The database of a Galaxy that has run the workload with the recorder, and has been stopped."""
    with preparation.prepared(vortex, "lab") as (work, url, variables):
        with server.running(work, galaxy_python.parent.parent, url, variables) as api:
            jobs = workload.run(api)
            preparation.wait_until_all_have_ended(vortex, "lab")
        yield GalaxyRun(url, jobs, (work / "galaxy.log").read_text())


@pytest.fixture
def job_table(galaxy_run):
    """Galaxy's rows by what each job tests, read without the import's query."""
    query = "SELECT id, state, info, destination_id, convert_from(destination_params, 'UTF8') AS params FROM job"
    with psycopg.connect(galaxy_run.database, row_factory=namedtuple_row) as connection:
        rows = {row.id: row for row in connection.execute(query)}
    return {label: rows[number] for label, number in galaxy_run.jobs.items()}
