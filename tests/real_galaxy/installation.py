"""Galaxy in a virtual environment of its own, because it pins every one of its dependencies."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

# `galaxy-web-apps` alone would pull in later releases of Galaxy's other parts.
PACKAGES = ["galaxy==26.1.1", "total-perspective-vortex==3.3.0", "psycopg2-binary"]
UV = Path(sys.executable).with_name("uv")


def environment() -> Path:
    return Path(os.environ.get("GALAXY_VENV") or "~/.cache/vortexui-galaxy").expanduser().absolute()


def install_recorder(package: str, target: Path) -> None:
    """Apart, so that Galaxy's environment can be kept from one run to the next."""
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", target, package], check=True)


def install(venv: Path) -> None:
    """Takes a moment where the packages are there already, and completes an installation that was cut off."""
    venv.parent.mkdir(parents=True, exist_ok=True)
    with venv.with_name(f"{venv.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "bin/python").exists():
            subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, venv], check=True)
        subprocess.run([UV, "pip", "install", "--quiet", "--python", venv, *PACKAGES], check=True)
