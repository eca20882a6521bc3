"""What an import does not keep: users' own data, and values too large for a rule to want.

galaxy_jobs.sql leaves out the same, so that it stays in Galaxy's database. This is for files from other queries.
"""

import json
from collections.abc import Iterator
from typing import IO, Any

from traces.documents.job import LEFT_OUT

MAX_TEXT = 4_096
MAX_PARAMETER = 1_000_000
MAX_METADATA = 50_000
_PASTED = ("paste_content", "url_paste")
_UPLOAD_TOOLS = ("upload1", "__DATA_FETCH__")
_UPLOADED = ("files", "request_json")  # contents, file names and URLs


def kept_params(tool_id: Any, params: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in params.items():
        is_uploaded = tool_id in _UPLOAD_TOOLS and name in _UPLOADED
        is_dataset_name = name.endswith("|__identifier__")
        if is_uploaded or is_dataset_name or len(json.dumps(value)) > MAX_PARAMETER:
            kept[name] = LEFT_OUT
        else:
            kept[name] = _kept(name, value)
    return kept


def _kept(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _kept(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_kept("", item) for item in value]
    if not isinstance(value, str):
        return value
    # Galaxy also stores JSON as text within JSON.
    is_pasted = name in _PASTED or any(f'"{key}"' in value for key in _PASTED)
    return LEFT_OUT if is_pasted or len(value) > MAX_TEXT else value


def kept_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: LEFT_OUT if len(json.dumps(value)) > MAX_METADATA else value for name, value in metadata.items()}


def decoded(text: Any) -> Any:
    """Decode one of Galaxy's JSON columns. The query leaves them as text, so that one bad value cannot fail it."""
    try:
        return json.loads(text) if isinstance(text, str) else text
    except ValueError:
        return text


def kept_stored_params(row: dict[str, Any]) -> dict[str, Any]:
    """Return the decoded parameters of one row of the query's output."""
    params = {name: decoded(text) for name, text in (row["stored_params"] or {}).items()}
    return kept_params(row["tool"].get("id"), params)


def kept_lines(file: IO[bytes], longest: int) -> Iterator[bytes]:
    """Return a file line by line, for keeping until it is imported. Only rows of the query's output change."""
    marks = [mark.encode() for mark in (*_PASTED, *_UPLOAD_TOOLS, "|__identifier__")]
    while line := file.readline(longest):
        is_suspect = len(line) > MAX_TEXT or any(mark in line for mark in marks)
        yield _kept_line(line) if is_suspect and b'"stored_params"' in line else line


def _kept_line(line: bytes) -> bytes:
    try:
        row = json.loads(line)
        row["stored_params"] = {name: json.dumps(value) for name, value in kept_stored_params(row).items()}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return line  # the import reports it
    return json.dumps(row).encode() + b"\n"
