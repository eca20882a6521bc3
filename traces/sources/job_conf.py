"""Finds the TPV files, and their order, in a Galaxy job configuration."""

import re
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import Upload
from traces.sources.text import read_yaml

_LISTS = ("tpv_config_files", "tpv_configs")
_NAMES_A_LIST = re.compile(
    r"""^[^#\n]*?(?:\btpv_config(?:_file)?s["']?\s*:|id=["']tpv_config(?:_file)?s["'])""", re.MULTILINE
)
# Where a job configuration stands within galaxy.yml or within the variables of Galaxy's Ansible role.
_NESTINGS = (
    ("galaxy", "job_config"),
    ("galaxy_config", "galaxy", "job_config"),
    ("galaxy_job_config",),
    ("job_config",),
    (),
)
Source = str | dict[str, Any]


def is_job_conf(upload: Upload) -> bool:
    if PurePosixPath(upload.name).name.lower().startswith("job_conf"):
        return True
    return "tpv_config" in upload.text and bool(_NAMES_A_LIST.search(upload.text))


def choose(uploads: list[Upload], wanted: str | None) -> Upload | None:
    found = [upload for upload in uploads if is_job_conf(upload)]
    if wanted:
        found = [upload for upload in found if upload.name == wanted] or found
    found = [upload for upload in found if "tpv_config" in upload.text] or found
    # As in Galaxy, `job_config` in galaxy.yml beats a file.
    found = [upload for upload in found if PurePosixPath(upload.name).name.startswith("galaxy.y")] or found
    if len(found) > 1:
        names = [upload.name for upload in found]
        message = f"Several files are job configurations: {', '.join(names)}. Choose one."
        raise InputError(Problem(message=message, needs="job_conf", choices=names))
    return found[0] if found else None


def dispatchers(name: str, text: str) -> tuple[dict[str, list[Source]], str | None]:
    """Each environment that runs TPV, with its sources in load order; and Galaxy's default environment."""
    environments, default = _from_xml(name, text) if text.lstrip().startswith("<") else _from_yaml(name, text)
    found = {}
    for key, settings in environments.items():
        lists = [settings[each] for each in _LISTS if settings.get(each)]
        if len(lists) > 1:
            raise bad_input(
                f"{key} has both tpv_config_files and tpv_configs. TPV takes only one.",
                name,
                line_with(text, _LISTS[1]),
            )
        if lists:
            held = lists[0]
            sources = (
                [part.strip() for part in held.split(",")]
                if isinstance(held, str)
                else held
                if isinstance(held, list)
                else [held]
            )
            if not all(isinstance(each, str | dict) for each in sources):
                raise bad_input(f"{key} must list paths, URLs or mappings.", name, line_with(text, "tpv_config"))
            found[key] = [each for each in sources if each]
    if not found:
        raise bad_input("No environment in this job configuration has tpv_config_files or tpv_configs.", name)
    return found, default


def sources_of(name: str, text: str, wanted: str | None) -> tuple[str, list[str], list[Source]]:
    """The chosen dispatcher, all of them, and the chosen one's sources."""
    found, default = dispatchers(name, text)
    chosen = wanted or (default if default in found else next(iter(found)) if len(found) == 1 else None)
    if chosen not in found:
        cause = f"There is no TPV dispatcher {wanted}." if wanted else "No TPV dispatcher is Galaxy's default."
        message = f"{cause} Choose one of {', '.join(found)}."
        raise InputError(Problem(file=name, message=message, needs="dispatcher", choices=list(found)))
    return chosen, list(found), found[chosen]


def line_with(text: str, part: str) -> int | None:
    return text.count("\n", 0, text.index(part)) + 1 if part in text else None


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _from_yaml(name: str, text: str) -> tuple[dict[str, dict[str, Any]], str | None]:
    root, execution = read_yaml(name, text), {}
    for nesting in _NESTINGS:
        node = root
        for key in (*nesting, "execution"):
            node = _mapping(node).get(key)
        if execution := _mapping(node):
            break
    held = execution.get("environments")
    listed = {_mapping(each).get("id"): each for each in held} if isinstance(held, list) else _mapping(held)
    environments = {str(key): _mapping(each) | _mapping(_mapping(each).get("params")) for key, each in listed.items()}
    return environments, str(execution.get("default"))


def _from_xml(name: str, text: str) -> tuple[dict[str, dict[str, Any]], str | None]:
    try:
        root = ElementTree.fromstring(text.strip())
    except (ParseError, DefusedXmlException) as error:
        raise bad_input(f"Not usable XML: {error}.", name, getattr(error, "position", [None])[0]) from error
    environments = {
        each.get("id", ""): {param.get("id", ""): (param.text or "").strip() for param in each.findall("param")}
        for each in root.findall("destinations/destination")
    }
    holder = root.find("destinations")
    return environments, None if holder is None else holder.get("default")
