"""Fetches a config file that a job_conf names by URL."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from traces.documents.base import InputError, Problem
from traces.sources.config.uploads import MAX_FILE_BYTES
from traces.sources.text import decode

# Those of the shared tool database, of the short link that redirects to it, and of the public forges.
DEFAULT_HOSTS = "gxy.io,raw.githubusercontent.com,github.com,gitlab.com,codeberg.org"
MAX_SECONDS = 20.0
MAX_REDIRECTS = 5


def allowed_hosts() -> list[str]:
    return os.environ.get("VORTEXUI_FETCH_HOSTS", DEFAULT_HOSTS).lower().replace(",", " ").split()


def is_url(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def fetch(url: str) -> str:
    import requests  # slow to import, and most commands fetch nothing

    target = url
    deadline = time.monotonic() + MAX_SECONDS
    try:
        for _ in range(MAX_REDIRECTS + 1):
            # The whole authority is compared, so that neither a port nor a user@ prefix can lead elsewhere.
            if not is_url(target) or urlsplit(target).netloc.lower() not in allowed_hosts():
                raise ValueError(f"{urlsplit(target).netloc or target} is not in VORTEXUI_FETCH_HOSTS")
            seconds = max(deadline - time.monotonic(), 0.01)
            with requests.get(target, stream=True, allow_redirects=False, timeout=seconds) as response:
                if response.is_redirect:
                    target = urljoin(target, response.headers["location"])
                    continue
                response.raise_for_status()
                # The timeout holds for each read, so a server that drips could go on for ever.
                cutoff = threading.Timer(max(deadline - time.monotonic(), 0), _cut, [response.raw])
                cutoff.start()
                data = b""
                try:
                    for chunk in response.iter_content(256 * 1024):
                        if len(data := data + chunk) > MAX_FILE_BYTES:
                            raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1024**2} MB")
                finally:
                    cutoff.cancel()
                if time.monotonic() >= deadline:
                    raise requests.Timeout
                return decode(url, data)
        raise ValueError("it redirects too often")
    except (requests.RequestException, ValueError) as error:
        cause = "there is no connection" if isinstance(error, requests.ConnectionError) else str(error)
        if time.monotonic() >= deadline:
            cause = f"it took more than {MAX_SECONDS:g} s"
        message = f"{url} could not be fetched: {cause}. Give the file that stands for it."
        raise InputError(Problem(message=message, needs="url", subject=url)) from error


def remembering(download: Callable[[str], str] | None = None) -> Callable[[str], str]:
    """Ask for each URL once, even if that fails, so that all commits get the same answer."""
    known: dict[str, str | list[Problem]] = {}

    def once(url: str) -> str:
        if url not in known:
            try:
                known[url] = (download or fetch)(url)
            except InputError as error:
                known[url] = error.problems
        if isinstance(answer := known[url], str):
            return answer
        raise InputError(*(problem.model_copy() for problem in answer))

    return once


def _cut(raw: object) -> None:
    with suppress(OSError, ValueError, RuntimeError):
        raw.shutdown()  # type: ignore[attr-defined]
