"""A site's installed tools, from Ephemeris tool lists, their lock files, or the JSON of Galaxy's /api/tools."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from traces.documents.base import bad_input, using_file
from traces.documents.installed import ToolList
from traces.sources.text import decode, read_yaml_with_lines, without_bare_returns

MAX_BYTES = 60 * 1024**2
MAX_ID = 500
DEFAULT_SHED = "toolshed.g2.bx.psu.edu"  # as in Ephemeris
SUFFIXES = (".yml", ".yaml", ".lock", ".json")
_NEITHER = "This is neither an Ephemeris tool list, with `tools:` and a list below it, nor the JSON of /api/tools."
LineOf = Callable[..., int | None]


def read(name: str, file: IO[bytes]) -> ToolList:
    if not (found := _read(name, file)):
        raise bad_input(_NEITHER, name)
    if not (found.tools or found.repositories):  # or every key would look dead
        raise bad_input("The file lists no tools.", name)
    return found


def from_paths(paths: Iterable[Path], passed_over: Callable[[Path], None]) -> list[ToolList]:
    lists = []
    for path in paths:
        if path.is_dir():
            lists += _in_folder(path, passed_over)
        else:
            with using_file(path), path.open("rb") as file:
                lists.append(read(str(path), file))
    return lists


def _in_folder(folder: Path, passed_over: Callable[[Path], None]) -> list[ToolList]:
    """Read the lists in a folder, which may also hold other YAML and JSON, and lists that are still empty."""
    lists = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or not path.is_file() or path.suffix.lower() not in SUFFIXES:
            continue
        with using_file(path), path.open("rb") as file:
            found = _read(str(path), file)
        if found and (found.tools or found.repositories):
            lists.append(found)
        else:
            passed_over(path)
    if not lists:
        raise bad_input("The folder holds no tool list.", str(folder))
    return lists


def _read(name: str, file: IO[bytes]) -> ToolList | None:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise bad_input(f"The file is larger than {MAX_BYTES // 1024**2} MB.", name)
    content, line_of = _parsed(name, without_bare_returns(decode(name, data)))
    if isinstance(content, dict) and "err_msg" in content:
        raise bad_input("This is an error message from Galaxy, and not its tools.", name)
    if isinstance(content, dict) and isinstance(content.get("tools"), list):
        return ToolList(name=name, form="ephemeris", repositories=sorted(set(_repositories(name, content, line_of))))
    if isinstance(content, list) and any(isinstance(item, dict) and "model_class" in item for item in content):
        return _from_galaxy(name, content)
    return None


def _parsed(name: str, text: str) -> tuple[Any, LineOf]:
    if not name.lower().endswith(".json") and not re.match(r'\s*[\[{]\s*["{\]]', text):
        return read_yaml_with_lines(name, text)
    try:
        return json.loads(text), lambda *path: None
    except json.JSONDecodeError as error:
        raise bad_input(f"Not valid JSON: {error.msg}.", name, error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise bad_input("The JSON is nested too deeply, or holds too long a number.", name) from error


def _is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= MAX_ID and value.isprintable()


def _repositories(name: str, content: dict[str, Any], line_of: LineOf) -> Iterator[str]:
    for place, item in enumerate(content["tools"]):
        given = item if isinstance(item, dict) else {}
        parts = {"name": given.get("name"), "owner": given.get("owner")}
        parts["tool_shed_url"] = given.get("tool_shed_url") or DEFAULT_SHED
        for field, value in parts.items():
            if not _is_id(value):
                cause = f"has no `{field}`" if value is None else f"has a `{field}` that is not plain text"
                raise bad_input(f"Repository {place + 1} {cause}.", name, line_of("tools", place))
        repository, owner, url = (str(value).strip() for value in parts.values())
        shed = re.sub(r"^https?://", "", url.lower()).rstrip("/")
        yield f"{shed}/repos/{owner}/{repository}"


def _from_galaxy(name: str, panel: list[Any]) -> ToolList:
    """Read Galaxy's tool panel. It shows one version of a tool, but `versions` has them all."""
    tools: dict[str, list[str]] = {}
    for tool in _tools_in(name, panel):
        if not _is_id(tool_id := tool.get("id")):
            raise bad_input(f"A tool has no usable `id`: {json.dumps(tool)[:80]}", name)
        others = tool.get("versions")
        versions = [tool.get("version"), *(others if isinstance(others, list) else ())]
        parts = str(tool_id).strip().split("/")
        if len(parts) > 5 and parts[1] == "repos":
            versions[0] = "/".join(parts[5:])
            parts = parts[:5]
        tools.setdefault("/".join(parts), []).extend(str(version).strip() for version in versions if _is_id(version))
    return ToolList(name=name, form="galaxy", tools={stem: sorted(set(versions)) for stem, versions in tools.items()})


def _tools_in(name: str, panel: list[Any]) -> Iterator[dict[str, Any]]:
    waiting = list(panel)
    for item in waiting:
        kind = item.get("model_class") if isinstance(item, dict) else None
        if not isinstance(kind, str):
            raise bad_input(f"An item has no `model_class`, as all in /api/tools have: {json.dumps(item)[:80]}", name)
        if kind == "ToolSection":
            if not isinstance(item.get("elems"), list):
                raise bad_input("A section has no list of `elems`, as those in /api/tools have.", name)
            waiting += item["elems"]
        elif kind not in ("ToolSectionLabel", "Workflow", "StoredWorkflow"):
            yield item
