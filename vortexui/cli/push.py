import os
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import requests

from traces.documents.base import InputError, Problem, bad_input
from traces.sources.config.repository.git import Git
from vortexui.cli.config_files import gather

LOAD_SECONDS = 600


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Token {token.strip()}"}

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        method = "GET" if body is None else "POST"
        try:
            response = requests.request(
                method, f"{self.url}/api/v1/{path}", json=body, headers=self.headers, timeout=120
            )
            if not response.ok:
                raise bad_input(f"The server answered {response.status_code}: {response.text[:500]}")
            return response.json()
        except requests.RequestException as error:
            raise bad_input(f"{self.url} cannot be used: {type(error).__name__}.") from error


def push(options: Namespace) -> int:
    url = options.server or os.environ.get("VORTEXUI_URL")
    token = os.environ.get("VORTEXUI_TOKEN")
    if not (url and token):
        raise bad_input("Set VORTEXUI_TOKEN to an API token, and name the server with --server or VORTEXUI_URL.")
    server = Server(url, token)
    if options.rev and not options.commit:
        git = Git.around(Path(*options.config[:1]))
        options.commit = git.commit(options.rev) if git else ""
    (uploads, settings) = gather(options.config, options)
    body = {"site": options.site, "message": options.message, "commit": options.commit}
    body["tpv"] = settings.tpv and settings.tpv.label
    files = [{"name": upload.name, "text": upload.text_as_saved} for upload in uploads]
    revision = server.call("revisions/", settings.model_dump() | body | {"files": files})
    deadline = time.monotonic() + LOAD_SECONDS
    while revision["status"] in ("queued", "running"):
        if time.monotonic() > deadline:
            raise bad_input(f"The server has not loaded the revision yet. See {revision['url']}")
        time.sleep(0.3)
        revision = server.call(f"revisions/{revision['id']}/")
    if revision["status"] == "failed":
        raise InputError(*(Problem(**problem) for problem in revision["problems"]))
    print(f"Revision {revision['number']}: {revision['url']}")
    if server.call(f"sites/{revision['site']}/")["deployed"] is None:
        print("No earlier revision is marked as deployed, so there is nothing to review against.", file=sys.stderr)
    else:
        print(f"Review: {server.call('reviews/', {'after': revision['id']})['url']}")
    if options.deploy:
        server.call("deployments/", {"revision": revision["id"]})
        print("Marked as deployed.")
    return 0
