"""Does work once for each content: parsing a file, describing a config, linting it.

Results are kept in memory. The command also keeps them on disk, for its next run.
"""

import gzip
import hashlib
import itertools
import os
import sys
import sysconfig
import tempfile
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import pydantic_core
from cachetools import LRUCache

from traces.documents.base import Document
from traces.documents.sentences import AS_FACTS

D = TypeVar("D", bound=Document)
DISK_BYTES = 200 * 1024**2
WRITES_BETWEEN_TRIMS = 100  # and the first write of each run trims too
_writes = itertools.count()
_memory: LRUCache[str, bytes] = LRUCache(32 * 1024**2, lambda data: len(data) + 200)
_in_hand: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()
_folder: Path | None = None


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vortexui"


def keep_on_disk() -> None:
    """Use the folder, unless it cannot be made or anyone else has access. Configs hold passwords."""
    global _folder
    _folder = None
    if (chosen := os.environ.get("VORTEXUI_CACHE", "")).lower() == "off":
        return
    with suppress(OSError, RuntimeError):  # the latter for a user without a home
        folder = (Path(chosen) if chosen else home()) / "results"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            _folder = folder


def remembered(shape: type[D], made_from: object, make: Callable[[], D]) -> D:
    """Return the result that is kept for `made_from`, which holds all that it depends on, or else make it.

    A thread waits for another that is making the same result.
    """
    name = hashlib.sha256(pydantic_core.to_json([shape.__name__, _installation(), made_from])).hexdigest()
    with _lock:
        making = _in_hand.setdefault(name, threading.Lock())
    with making:
        with suppress(OSError, EOFError, ValueError, zlib.error):  # it is missing or damaged
            return shape.model_validate_json(_read(name))
        made = make()
        with suppress(OSError, ValueError):  # there is no room for it
            _write(name, made.model_dump_json(context=AS_FACTS).encode())
        return made


@cache
def code_digest() -> str:
    """Digest all code but the server's, with its tables. A number to raise by hand would be forgotten."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".json") and not path.is_relative_to(package / "server"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _installation() -> str:
    """Return a value that changes with our code, with Python and with the version of any installed package."""
    packages = sorted(path.name for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info"))
    return hashlib.sha256(repr((code_digest(), sys.version, packages)).encode()).hexdigest()


def _read(name: str) -> bytes:
    with _lock:
        if data := _memory.get(name):
            return data
    if not _folder:
        raise FileNotFoundError(name)
    os.utime(_folder / name)
    return gzip.decompress((_folder / name).read_bytes())  # which checks its checksum


def _write(name: str, data: bytes) -> None:
    with _lock:
        _memory[name] = data
    if not _folder:
        return
    with tempfile.NamedTemporaryFile(dir=_folder, delete=False) as file:
        file.write(gzip.compress(data, 1))
    Path(file.name).replace(_folder / name)
    if next(_writes) % WRITES_BETWEEN_TRIMS == 0:
        _trim(_folder)


def _trim(folder: Path) -> None:
    """Delete what was used longest ago."""
    room = DISK_BYTES
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        room -= path.stat().st_size
        if room < 0:
            path.unlink()
