"""Tests that need the real Galaxy. `make test-galaxy` runs them, and `make test` leaves them out."""

from pathlib import Path

import pytest

from tests.real_galaxy import installation


@pytest.fixture(scope="session")
def galaxy_python() -> Path:
    """The Python of a virtual environment with Galaxy and TPV, which is installed on first use."""
    venv = installation.environment()
    installation.install(venv)
    return venv / "bin/python"
