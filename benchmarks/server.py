"""A real `vortexui serve` on loopback, for benchmarks and tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import requests

T = TypeVar("T")
COMMAND = [sys.executable, "-m", "vortexui"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(look: Callable[[], T | None], seconds: float = 180, pause: float = 0.05) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError("It did not happen.")
        time.sleep(pause)
    return found


def children(pid: int) -> dict[int, str]:
    """Return the processes that this one started, with their command lines."""
    found = {}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            for child in listing.read_text().split():
                found[int(child)] = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
        except OSError:  # it has just ended
            continue
    return found


def family(pid: int) -> list[int]:
    """Return the process and all below it. Engines are the children of a fork server."""
    return [pid, *(member for child in children(pid) for member in family(child))]


class Server:
    def __init__(self, data: Path, *flags: str, **settings: str) -> None:
        self.data = data
        self.flags = flags
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = ""
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "DJANGO_SETTINGS_MODULE")
        }
        self.env = (
            inherited | {"VORTEXUI_DATA": str(data), "VORTEXUI_EXAMPLE": "off", "VORTEXUI_FETCH_HOSTS": ""} | settings
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        with (self.data / "log").open("a") as log:
            command = [*COMMAND, "serve", "--port", str(self.port), *self.flags]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        try:
            eventually(
                lambda: (
                    self.process.poll() is not None
                    or self.health() in ((200, 503) if "--no-workers" in self.flags else (200,))
                )
            )
            self.token = self.token or self.run("token").strip()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(30)

    @property
    def password(self) -> str:
        return (self.data / "first-password").read_text()

    def health(self) -> int | None:
        try:
            return requests.get(f"{self.url}/healthz", timeout=30).status_code
        except requests.ConnectionError:
            return None

    def run(self, *arguments: object, **settings: str) -> str:
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.env | settings, check=True, stdout=subprocess.PIPE, text=True).stdout

    def api(self, path: str, body: Any = None) -> Any:
        method = "GET" if body is None else "POST"
        headers = {"Authorization": f"Token {self.token}"}
        response = requests.request(method, f"{self.url}/api/v1/{path}", json=body, headers=headers, timeout=120)
        response.raise_for_status()
        return response.json()

    def ended(self, kind: str, number: int, seconds: float = 180, pause: float = 0.05) -> Any:
        def look() -> Any:
            record = self.api(f"{kind}/{number}/")
            return record if record["status"] in ("done", "failed") else None

        return eventually(look, seconds, pause)

    def make(self, kind: str, pause: float = 0.02, **body: Any) -> Any:
        return self.ended(kind, self.api(f"{kind}/", body)["id"], pause=pause)

    def upload(self, site: str, files: dict[str, str]) -> Any:
        return self.make(
            "revisions", 0.1, site=site, files=[{"name": name, "text": text} for name, text in files.items()]
        )

    def signed_in(self) -> requests.Session:
        session = requests.Session()
        session.get(f"{self.url}/sign-in/")
        form = {"username": "admin", "password": self.password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
        session.post(f"{self.url}/sign-in/", form, allow_redirects=False)
        return session
