"""Finds Galaxy's job configuration among the uploads, and its TPV dispatchers with their files."""

import re
from pathlib import PurePosixPath

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import Upload
from traces.sources.config import job_conf_forms
from traces.sources.config.job_conf_reader import Reading
from traces.sources.config.xml_macros import Importer

_XML_ROOT = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->|\{#.*?#\})*+<(\w+)", re.DOTALL)
_NAMES_A_LIST = re.compile(
    r"""^[^#\n]*?(?:\btpv_config(?:_file)?s["']?\s*:|id=["']tpv_config(?:_file)?s["'])""", re.MULTILINE
)


def is_job_conf(upload: Upload) -> bool:
    if (root := _XML_ROOT.match(upload.text)) and root[1] in ("job_conf", "macros"):
        return root[1] == "job_conf"
    if PurePosixPath(upload.name).name.lower().startswith("job_conf"):
        return True
    return "tpv_config" in upload.text and bool(_NAMES_A_LIST.search(upload.text))


def choose(uploads: list[Upload], wanted: str | None) -> Upload | None:
    found = [upload for upload in uploads if is_job_conf(upload)]
    if wanted:
        found = [upload for upload in found if upload.name == wanted] or found
    found = [upload for upload in found if "tpv_config" in upload.text or "<import>" in upload.text] or found
    # As in Galaxy, `job_config` in galaxy.yml beats a file.
    found = [upload for upload in found if PurePosixPath(upload.name).name.startswith("galaxy.y")] or found
    if len(found) > 1:
        names = [upload.name for upload in found]
        message = f"Several files are job configurations: {', '.join(names)}. Choose one."
        raise InputError(Problem(message=message, needs="job_conf", choices=names))
    return found[0] if found else None


def _no_imports(path: str) -> str:
    raise bad_input("The job_conf imports this file, which is not among the files.", path)


def read(name: str, text: str, importer: Importer = _no_imports) -> Reading:
    file = PurePosixPath(name).name.removesuffix(".j2")
    reading = Reading(name, file, job_conf_forms.read(name, text, importer))
    if not reading.sources:
        raise bad_input("No environment in this job configuration has tpv_config_files or tpv_configs.", name)
    return reading


def main_dispatcher(reading: Reading, wanted: str | None) -> str:
    """Return the one with the config: the admin's choice, Galaxy's default, or the first that gets any tool."""
    conf = reading.job_conf
    found = reading.sources
    if wanted:
        choices = [wanted]
    elif conf.default in conf.targets:
        choices = [*conf.reachable, *found]
    else:
        choices = list(found) if len(found) == 1 else []
    chosen = next((name for name in choices if name in found), None)
    if chosen is None:
        cause = f"There is no TPV dispatcher {wanted}." if wanted else "The default names no environment."
        message = f"{cause} Choose one of {', '.join(found)}."
        line = None if wanted else conf.default_at.line
        raise InputError(
            Problem(file=reading.upload, line=line, message=message, needs="dispatcher", choices=list(found))
        )
    if chosen in reading.unusable:
        raise InputError(*reading.unusable[chosen])
    return chosen
