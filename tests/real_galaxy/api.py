"""As much of Galaxy's API as the jobs need."""

import secrets
import time
from collections.abc import Iterable
from typing import Any

import requests

PATIENCE = 900  # seconds


class Api:
    def __init__(self, url: str, key: str) -> None:
        self.url = url
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy for loopback
        self._session.headers["x-api-key"] = key

    def __call__(self, method: str, path: str, **body: Any) -> Any:
        answer = self._session.request(method, f"{self.url}/api/{path}", json=body or None, timeout=120)
        if not answer.ok:
            raise RuntimeError(f"{method} {path}: {answer.status_code} {answer.text:.500}")
        return answer.json() if answer.content else None

    def wait_for(self, jobs: Iterable[str]) -> None:
        deadline = time.monotonic() + PATIENCE
        for job in jobs:
            while self("GET", f"jobs/{job}")["state"] not in ("ok", "error", "paused", "deleted"):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"The job {job} did not end.")
                time.sleep(1)


class Person(Api):
    """A new user, with a history."""

    def __init__(self, root: Api, name: str, username: str | None = None) -> None:
        account = {"username": username or name, "email": f"{name}@example.org", "password": secrets.token_hex()}
        self.id = root("POST", "users", **account)["id"]
        super().__init__(root.url, root("POST", f"users/{self.id}/api_key"))
        self.history = self("POST", "histories", name=name)["id"]

    def run(self, tool: str | None, inputs: dict | None = None, **more: Any) -> str:
        """Gives the job's encoded id."""
        body = {"tool_id": tool, "history_id": self.history, "inputs": inputs or {}} | more
        return self("POST", "tools", **body)["jobs"][0]["id"]


class Visitor(Person):
    """Someone who has not signed in."""

    def __init__(self, root: Api) -> None:
        Api.__init__(self, root.url, "")
        del self._session.headers["x-api-key"]
        self.history = self._session.get(f"{self.url}/history/current_history_json", timeout=120).json()["id"]
