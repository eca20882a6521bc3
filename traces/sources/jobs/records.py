"""Reads what the recorder wrote: one JSON object a line, in files or in a request."""

import codecs
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter, ValidationError

from traces.documents.base import Problem, bad_input, complaints
from traces.documents.job import storable
from traces.documents.records import Dropped, End, LoadedConfig, Record, RecorderLine, Update

Line = Record | Update | End | Dropped | LoadedConfig
MAX_LINE = 60 * 1024**2  # a config's
MAX_RECORD = 1024**2
HOW_TO_READ = "Give its folder to `vortexui import-jobs --site SITE`, or to `vortexui replay --records`."
_KINDS = ("record", "update", "end", "dropped", "config")
_CONFIGS = "config-*.json"


@cache
def _adapter() -> TypeAdapter[Line]:
    return TypeAdapter(RecorderLine)


def read(name: str, file: IO[bytes]) -> Iterator[Line | Problem]:
    for number, text in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
        if len(text) > MAX_LINE:
            raise bad_input(f"The line is longer than {MAX_LINE // 1024**2} MB.", name, number)
        if text.removeprefix(codecs.BOM_UTF8).strip():
            line = _parsed(text)
            yield Problem(message=line, file=name, line=number) if isinstance(line, str) else line


def _parsed(text: bytes) -> Line | str:
    """Parse one line, and return an error message if it is invalid."""
    try:
        data = storable(json.loads(text.decode("utf-8-sig"), parse_constant=str))
    except json.JSONDecodeError:
        return "This is not whole JSON. Each record is one line; this one has been cut off or laid out anew."
    except (ValueError, RecursionError):
        return "This is not UTF-8 text, or is nested too deeply."
    if not isinstance(data, dict) or data.get("kind") not in _KINDS:
        return "This is not a line of the recorder's."
    if data.get("format", 1) != 1:
        return "A newer recorder wrote this. Upgrade Vortex UI to read it."
    if data["kind"] != "config" and len(text) > MAX_RECORD:
        return f"The record is larger than {MAX_RECORD // 1024**2} MB."
    try:
        return _adapter().validate_python(data)
    except ValidationError as error:
        return f"{complaints(error):.300}."


def is_of_recorder(start: bytes) -> bool:
    """Judge by a file's first bytes."""
    opening = b"".join(start.removeprefix(codecs.BOM_UTF8)[:200].split())
    return any(f'"kind":"{kind}"'.encode() in opening for kind in _KINDS) and b'"id":"' in opening


def are_at(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    if path.match("records-*.jsonl*"):
        return True
    with path.open("rb") as file:
        return is_of_recorder(file.read(200))


def files_at(path: Path) -> list[Path]:
    """List a folder's files, including its handlers' folders, or one file and the configs beside it.

    The configs come first.
    """
    if path.is_dir():
        configs = sorted(path.rglob(_CONFIGS))
        others = sorted([*path.rglob("*.jsonl"), *path.rglob("*.jsonl.refused")], key=lambda file: file.name)
    elif path.exists():
        configs = sorted(path.parent.glob(_CONFIGS))
        others = [] if path in configs else [path]
    else:
        raise bad_input("There is no such file or folder.", str(path))
    if not (configs or others):
        raise bad_input("The folder holds no records. Give the one that VORTEXUI_RECORD_DIR names.", str(path))
    return [*configs, *others]


def read_all(path: Path) -> Iterator[Line | Problem]:
    for file in files_at(path):
        try:
            with file.open("rb") as opened:
                yield from read(file.name, opened)
        except OSError as error:
            yield Problem(message=f"{error.strerror}.", file=file.name)


def lacking_config(config: str) -> str:
    return f"Some records name a config that is not among the files: config-{config}.json."
