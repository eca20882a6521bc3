"""The wheels of other TPV versions. They are only ever data here: the confined child alone imports one."""

import hashlib
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import zipfile
import zlib
from email.parser import BytesHeaderParser
from pathlib import Path

from cachetools import TTLCache
from packaging.utils import canonicalize_name

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.tpv import BUNDLED, PACKAGE, RELEASES, Tpv
from traces.engine import cache

MAX_BYTES = 5 * 1024**2
DOWNLOAD_SECONDS = 120
_downloading = threading.Lock()
# So that a history of 400 commits does not wait for pip 400 times.
_failures: TTLCache[str, Problem] = TTLCache(100, ttl=60)


def folders() -> list[Path]:
    """New wheels go into the first."""
    if given := os.environ.get("VORTEXUI_TPV_WHEELS"):
        return [Path(given)]
    own = cache.home() / "tpv"
    return [Path(data) / "tpv", own] if (data := os.environ.get("VORTEXUI_DATA")) else [own]


def _name(tpv: Tpv) -> str:
    return f"{Tpv.named(tpv.version).version}{f'-{tpv.wheel}' if tpv.wheel else ''}.whl"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _is_what_it_should_be(tpv: Tpv, data: bytes) -> bool:
    return (tpv.wheel or RELEASES.get(tpv.version)) in (None, _digest(data))


def kept(tpv: Tpv) -> bytes | None:
    if tpv.wheel and not re.fullmatch(r"[0-9a-f]{64}", tpv.wheel):
        return None
    for folder in folders():
        try:
            data = (folder / _name(tpv)).read_bytes()
        except OSError:
            continue
        if _is_what_it_should_be(tpv, data):
            return data
    return None


def is_at_hand(tpv: Tpv) -> bool:
    return tpv.is_bundled or kept(tpv) is not None


def keep(tpv: Tpv, data: bytes) -> None:
    folder = folders()[0]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(data)
        Path(draft.name).replace(folder / _name(tpv))
    except OSError as error:
        raise bad_input(
            f"{error.strerror}. Set VORTEXUI_TPV_WHEELS to a folder for TPV's wheels.", str(folder)
        ) from error


def identify(name: str, data: bytes) -> Tpv:
    """Keep a wheel that was given by hand. If it is a known release, it counts as that."""
    if len(data) > MAX_BYTES:
        raise bad_input(f"A wheel of TPV may have {MAX_BYTES // 1024**2} MB.", name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as wheel:
            (path,) = (path for path in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", path))
            with wheel.open(path) as metadata:
                headers = BytesHeaderParser().parsebytes(metadata.read(100_000))
    except (zipfile.BadZipFile, ValueError, RuntimeError, EOFError, zlib.error) as error:
        raise bad_input(
            "This is not a wheel. `pip wheel --no-deps FOLDER` makes one from TPV's source.", name
        ) from error
    if canonicalize_name(str(headers["Name"])) != PACKAGE:
        raise bad_input(f"This is a wheel of {str(headers['Name'])!r:.60}, not of {PACKAGE}.", name)
    tpv = Tpv.named(str(headers["Version"]))
    tpv.wheel = None if RELEASES.get(tpv.version) == _digest(data) else _digest(data)
    return tpv


def obtain(tpv: Tpv) -> bytes:
    with _downloading:
        if data := kept(tpv):
            return data
        if tpv.wheel:
            raise _lacking(tpv, "its wheel was given by hand, and is not on this machine")
        if tpv.version in _failures:
            raise InputError(_failures[tpv.version].model_copy())
        try:
            data = _downloaded(tpv)
        except InputError as error:
            _failures[tpv.version] = error.problems[0].model_copy()
            raise
        keep(tpv, data)
        return data


def can_obtain(tpv: Tpv) -> bool:
    try:
        return tpv.is_bundled or bool(obtain(tpv))
    except InputError:
        return False


def _lacking(tpv: Tpv, cause: str) -> InputError:
    message = f"TPV {tpv.label} is needed, but {cause}. Give its wheel, or choose the bundled {BUNDLED}."
    return InputError(Problem(message=message, needs="tpv", subject=tpv.version))


def _downloaded(tpv: Tpv) -> bytes:
    """Download TPV's wheel with pip's own settings. Building a source package would run its code."""
    command = [sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--no-input"]
    command += [
        "--disable-pip-version-check",
        "--retries=1",
        "--dest=.",
        f"{PACKAGE}=={Tpv.named(tpv.version).version}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        try:
            ran = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DOWNLOAD_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise _lacking(tpv, f"pip did not get it within {DOWNLOAD_SECONDS} s") from error
        found = list(Path(folder).glob("*.whl"))
        if ran.returncode or len(found) != 1:
            raise _lacking(tpv, _why_not(ran.stderr))
        data = found[0].read_bytes()
    if not _is_what_it_should_be(tpv, data) or identify(found[0].name, data).version != tpv.version:
        raise _lacking(tpv, "the wheel that pip got is not that release's: its hash differs")
    return data


def _why_not(said: str) -> str:
    """Say why the download failed, but not in pip's own words, which can hold the password of an index."""
    if offered := re.search(r"\(from versions: (\d[\w., +-]*)\)", said):
        return f"pip's index has no such wheel. Its newest are {', '.join(offered[1].split(', ')[-4:])}"
    return "pip could not download it. This machine is offline, or pip's index does not have TPV"
