"""Galaxy in a virtual environment of its own, because it pins every one of its dependencies."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

NEWEST = "26.1.1"
OLDER = ("25.1.1", "26.0.1")
UV = Path(sys.executable).with_name("uv")


def environment(version: str = NEWEST) -> Path:
    venv = Path(os.environ.get("GALAXY_VENV") or "~/.cache/vortexui-galaxy").expanduser().absolute()
    return venv if version == NEWEST else venv.with_name(f"{venv.name}-{version}")


def install_recorder(server: str, target: Path) -> None:
    """Install it apart, so that Galaxy's environment can be kept from one run to the next. No index is at hand."""
    wanted = ["--no-index", "--requirement", f"{server}/vortexui-recorder.txt"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", target, *wanted], check=True)


def install(venv: Path, version: str = NEWEST) -> None:
    """Takes a moment where the packages are there already, and completes an installation that was cut off."""
    # `galaxy-web-apps` alone would pull in later releases of Galaxy's other parts.
    packages = [f"galaxy=={version}", "total-perspective-vortex==3.3.0", "psycopg2-binary"]
    venv.parent.mkdir(parents=True, exist_ok=True)
    with venv.with_name(f"{venv.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "bin/python").exists():
            subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, venv], check=True)
        subprocess.run([UV, "pip", "install", "--quiet", "--python", venv, *packages], check=True)
