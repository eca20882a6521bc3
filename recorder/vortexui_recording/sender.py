"""Sends the spool's files to Vortex UI, oldest first, and deletes each once it is stored. It alone uses the network."""

import json
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from vortexui_recording.safety import Guard, warn

OPEN = ".open"  # in the name of a file that a handler is still writing
ABANDONED_AFTER = 900  # seconds; by then its handler has gone on to another file, or has stopped
REFUSED = ".refused"
LONGEST_RETRY = 300
KEPT_FOR = 7 * 24 * 3600
TIMEOUT = 30
PAUSE = 2
LONGEST_PAUSE = 60
_ABOUT_THE_FILE = (413, 500)


class Sender:
    def __init__(self, folder: Path, close_file: Callable[[], None], server: str, token: str) -> None:
        self.folder = folder
        self.close_file = close_file
        self.url = f"{server.strip().rstrip('/')}/api/v1/records/"
        self.token = token.strip()
        self._put_off: dict[Path, tuple[float, float]] = {}  # when it first failed, and when it is tried again

    def send_for_ever(self) -> None:
        pause = PAUSE
        while True:
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
            with Guard(f"it cannot send to {self.url}, and keeps records in {self.folder} until it can"):
                self.send()
                pause = PAUSE

    def send(self) -> None:
        self._send_finished_files()
        self.close_file()  # only now, or an outage would leave a tiny file for each try
        self._send_finished_files()
        for file in [*self.folder.glob("config-*.json"), *self.folder.glob(f"*{REFUSED}")]:
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - KEPT_FOR:
                    file.unlink()

    def _send_finished_files(self) -> None:
        for file in sorted(self.folder.glob("*.jsonl")):
            with suppress(FileNotFoundError):  # another handler's sender was quicker
                is_finished = OPEN not in file.name or file.stat().st_mtime < time.time() - ABANDONED_AFTER
                if is_finished and self._put_off.get(file, (0, 0))[1] <= time.time():
                    self._send_or_put_off(file)

    def _send_or_put_off(self, file: Path) -> None:
        """Put off a file that the server chokes on for as long as it has been failing, so that it holds up no other."""
        since, _ = self._put_off.pop(file, (time.time(), 0))
        try:
            self._send_file(file)
        except HTTPError as error:
            if error.code not in _ABOUT_THE_FILE:
                raise
            self._post(b"")  # fails too in an outage. Then no later file may overtake, or a job's end would be lost
            warn(f"{self.url} did not take a file, which is tried again later", error)
            self._put_off[file] = (since, time.time() + min(time.time() - since, LONGEST_RETRY))

    def _send_file(self, file: Path) -> None:
        lines = file.read_bytes()
        receipt = self._post(lines)
        problems = []
        if unknown := receipt["unknown_configs"]:
            for config in self.folder.glob("config-*.json"):
                if config.stem.removeprefix("config-") in unknown:
                    problems += self._post(config.read_bytes())["problems"]
            receipt = self._post(lines)
        problems += [*receipt["problems"], *(f"config {name} is missing" for name in receipt["unknown_configs"])]
        if problems:
            warn(f"{self.url} refused records, whose files are kept for a week as *{REFUSED}", problems[0])
            file.rename(file.with_name(file.name + REFUSED))
        elif file.read_bytes() == lines:  # a count of dropped records may have been renewed meanwhile
            file.unlink()

    def _post(self, lines: bytes) -> Any:
        request = urllib.request.Request(self.url, lines, {"Content-Type": "application/x-ndjson"})
        request.add_unredirected_header("Authorization", f"Token {self.token}")
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            return json.load(response)
