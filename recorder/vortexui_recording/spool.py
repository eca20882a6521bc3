"""The folder of records. A decision only queues its record, since even a disk can hang. A thread does the rest.

Each process appends to a file of its own, so handlers can share the folder without locks.
"""

import atexit
import json
import os
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vortexui_recording import repeats
from vortexui_recording.job_table import JobTable
from vortexui_recording.safety import Guard, warn
from vortexui_recording.sender import OPEN, Sender

MAX_QUEUED = 2000
MAX_RECORD_BYTES = 500_000
FILE_BYTES = 400_000  # with one more record, a file fits nginx's usual limit for a request
FILE_SECONDS = 300
DEFAULT_MEGABYTES = 500
ROUND_SECONDS = 5  # between looks at Galaxy's job table


# A function that gives the record, with the config and the calls that it is of.
Queued = tuple[Callable[[], dict[str, Any]], Any, repeats.Turn]
_privately = partial(os.open, mode=0o600)  # opens a file that only its owner may read


class Spool:
    def __init__(self, app: Any) -> None:
        folder = os.environ.get("VORTEXUI_RECORD_DIR") or Path(app.config.data_dir, "vortexui-records")
        self.folder = Path(folder).absolute()
        self.max_bytes = float(os.environ.get("VORTEXUI_RECORD_MAX_MB") or DEFAULT_MEGABYTES) * 1024**2
        self.handler = str(app.config.server_name)
        self._mark = quote(self.handler, safe="")  # in the names of its files
        self._bookmark = self.folder / f".read-by-{self._mark}"
        self._job_table = JobTable(app, self._bookmark)
        self.name = uuid.uuid4().hex
        self._queued: deque[Queued] = deque()
        self._wake = threading.Event()
        self._writing = threading.RLock()
        self._file: Path | None = None
        self._opened_at = self._measured_at = self._updated_at = 0.0
        self._used = 0
        self._overflowed = 0  # counted apart, since another thread does so
        self._dropped = self._dropped_told = 0

    def start(self) -> None:
        atexit.register(self.flush, is_last=True)
        with Guard("it cannot start its threads, so records are dropped"):
            threading.Thread(target=self.write_for_ever, name="vortexui-spool", daemon=True).start()
            if token := os.environ.get("VORTEXUI_RECORD_TOKEN"):
                sender = Sender(self.folder, self.close_file, os.environ.get("VORTEXUI_URL", ""), token)
                threading.Thread(target=sender.send_for_ever, name="vortexui-sender", daemon=True).start()

    def add(self, queued: Queued) -> None:
        if len(self._queued) < MAX_QUEUED:
            self._queued.append(queued)
            self._wake.set()
        else:
            self._overflowed += 1
            warn(f"writing to {self.folder} is too slow, so records are dropped")

    def write_for_ever(self) -> None:
        while True:
            self._wake.wait(2)
            self._wake.clear()
            self.flush()
            time.sleep(0.05)  # so that a burst of jobs is written in one go

    def flush(self, is_last: bool = False) -> None:
        if not self._writing.acquire(timeout=2):
            return
        guard = Guard(f"it cannot write to {self.folder}, so records are dropped")
        try:
            taken = [self._queued.popleft() for _ in range(len(self._queued))]
            self._dropped += len(taken)  # until they are written
            with guard:
                self._write(taken, is_last)
            with guard:
                self._tell_dropped()
        finally:
            self._writing.release()

    def close_file(self) -> None:
        """Hand the file to the sender, with any that this handler left open when it was killed."""
        with self._writing:
            self._file = None
            for file in list(self.folder.glob(f"*@{self._mark}{OPEN}.jsonl")):
                with suppress(FileNotFoundError):
                    file.rename(file.with_name(file.name.replace(OPEN, f"-{time.time_ns()}")))

    def _write(self, taken: list[Queued], is_last: bool) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for config in {config for _, config, _ in taken}:
            self._keep_config(config)
        for finish, _, turn in taken:
            record = None
            with Guard("a decision could not be recorded in full"):
                record = finish() | {"handler": self.handler}
            if record and self._append(record):
                turn.is_written = True
                self._dropped -= 1
        if is_last or time.time() - self._updated_at >= ROUND_SECONDS:
            self._updated_at = time.time()
            self._follow_jobs(is_last)
        if is_last:
            self.close_file()

    def _follow_jobs(self, is_last: bool) -> None:
        updates = repeats.updates(is_last)
        waiting = {turn: update for turn, update in updates if update["is_waiting"]}
        ends: list[dict[str, Any]] = []
        place = ""
        with Guard("it cannot read Galaxy's job table, and tells how jobs ended once it can"):
            ends, place = self._job_table.ended()
            loads = self._job_table.loads([turn.limited_as for turn in waiting]) if waiting else []
            for update, load in zip(waiting.values(), loads):
                update["load"] = load
        for _, update in updates:
            self._append(update)
        if all(map(self._append, ends)) and place:
            self._replace(self._bookmark, place)

    def _keep_config(self, config: Any) -> None:
        file = self.folder / f"config-{config.id}.json"
        if file.exists():
            file.touch()  # the sender removes those that are no longer used
        elif self._has_room(len(config.text)):
            self._replace(file, config.text)

    def _append(self, record: dict[str, Any]) -> bool:
        line = json.dumps(record, separators=(",", ":"), default=str) + "\n"
        if len(line) > MAX_RECORD_BYTES:
            warn(f"a record of over {MAX_RECORD_BYTES} bytes was dropped")
            return False
        if not self._has_room(len(line)):
            return False
        if time.time() - self._opened_at > FILE_SECONDS:
            self.close_file()
        if not self._file:
            self._opened_at = time.time()
        file = self._file or self.folder / f"records-{time.time_ns()}-{self.name[:8]}@{self._mark}{OPEN}.jsonl"
        self._file = None  # after a failed write, which may leave half a line, the next goes to a new file
        with open(file, "a", opener=_privately) as stream:
            stream.write(line)
            self._file = file
            is_full = stream.tell() > FILE_BYTES
        if is_full:
            self.close_file()
        return True

    def _has_room(self, size: int) -> bool:
        if time.time() - self._measured_at >= 1:  # other handlers write too, and the sender deletes
            self._used = 0
            for file in self.folder.iterdir():
                with suppress(FileNotFoundError):
                    self._used += file.stat().st_size
            self._measured_at = time.time()
        if self._used + size > self.max_bytes:
            warn(f"{self.folder} has reached its limit, so records are dropped")
            return False
        self._used += size
        return True

    def _tell_dropped(self) -> None:
        """Write this process's total of dropped records, in a small file beyond the limit."""
        count = self._dropped + self._overflowed
        if count != self._dropped_told:
            told = {"kind": "dropped", "id": self.name, "handler": self.handler, "time": time.time(), "count": count}
            self._replace(self.folder / f"dropped-{self.name}.jsonl", json.dumps(told))
            self._dropped_told = count

    def _replace(self, file: Path, text: str) -> None:
        unfinished = self.folder / f".{self.name}"
        with open(unfinished, "w", opener=_privately) as stream:
            stream.write(text + "\n")
        unfinished.replace(file)


_spools: dict[int, Spool] = {}  # by process, since threads do not survive a fork
_starting = threading.Lock()


def of(app: Any) -> Spool:
    with _starting:
        if os.getpid() not in _spools:
            _spools[os.getpid()] = Spool(app)
            _spools[os.getpid()].start()
        return _spools[os.getpid()]
