"""Sends the spool's files to Vortex UI, oldest first, and deletes each once it is stored. It alone uses the network."""

from __future__ import annotations

import json
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vortexui_recorder.safety import Guard

OPEN = ".open"  # in the name of a file that a handler is still writing
ABANDONED_AFTER = 900  # seconds; by then its handler has gone on to another file, or has stopped
CONFIG_KEPT = 7 * 24 * 3600
TIMEOUT = 30
PAUSE = 2
LONGEST_PAUSE = 60


class Sender:
    def __init__(self, folder: Path, close_file: Callable[[], None], server: str, token: str) -> None:
        self.folder = folder
        self.close_file = close_file
        self.url = f"{server.strip().rstrip('/')}/api/v1/records/"
        self.token = token.strip()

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
        for config in self.folder.glob("config-*.json"):
            with suppress(FileNotFoundError):
                if _age(config) > CONFIG_KEPT:
                    config.unlink()

    def _send_finished_files(self) -> None:
        for file in sorted(self.folder.glob("*.jsonl")):
            with suppress(FileNotFoundError):  # another handler's sender was quicker
                if OPEN not in file.name or _age(file) > ABANDONED_AFTER:
                    self._send_file(file)

    def _send_file(self, file: Path) -> None:
        lines = file.read_bytes()
        if unknown := self._post(lines)["unknown_configs"]:
            for config in self.folder.glob("config-*.json"):
                if config.stem.removeprefix("config-") in unknown:
                    self._post(config.read_bytes())
            self._post(lines)
        if file.read_bytes() == lines:  # a count of dropped records may have been renewed meanwhile
            file.unlink()

    def _post(self, lines: bytes) -> Any:
        request = urllib.request.Request(self.url, lines, {"Content-Type": "application/x-ndjson"})
        request.add_unredirected_header("Authorization", f"Token {self.token}")
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            return json.load(response)


def _age(file: Path) -> float:
    return time.time() - file.stat().st_mtime
