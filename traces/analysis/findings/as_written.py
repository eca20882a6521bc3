"""Holds findings against the files' text: a `# noqa` on the line, a repair that must fit, a file that is a URL's."""

import re
from collections.abc import Iterable, Sequence

from traces.analysis.findings import places
from traces.documents.config import Config
from traces.documents.files import ConfigFile
from traces.documents.findings import Finding, Repair

_NOQA = re.compile(r"#\s*noqa(?::\s*([\w\-, ]+))?")
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore")
_ABOUT_THE_KEY = ("key-misses-itself", "key-never-matches", "key-host-misspelt")
# No later file can take these back.
_BEYOND_OVERRIDING = ("invalid-key", "key-backtracks")


def checked(findings: Iterable[Finding], config: Config, files: Sequence[ConfigFile]) -> list[Finding]:
    by_name = {file.name: file for file in files}
    lines: dict[str | None, list[str]] = {}

    def text_at(file: str | None, line: int | None) -> str:
        if file not in lines:
            lines[file] = by_name[file].text.split("\n") if file in by_name else []
        return lines[file][line - 1] if line and line <= len(lines[file]) else ""

    kept = []
    for finding in findings:
        if _is_silenced(finding, text_at(finding.file, finding.line)):
            continue
        repair = finding.repair
        if finding.file in by_name and by_name[finding.file].url:
            finding = finding.model_copy(update={"fix": _from_own_file(config, finding), "repair": None})
        elif repair and repair.old:
            finding = finding.model_copy(update={"repair": _fitted(repair, text_at(repair.file, repair.line))})
        kept.append(finding)
    return kept


def _is_silenced(finding: Finding, line: str) -> bool:
    if finding.code == "T103" and _TYPE_IGNORE.search(line):
        return True
    noqa = _NOQA.search(line)
    return bool(noqa and (not noqa[1] or finding.code in re.findall(r"[\w-]+", noqa[1])))


def _fitted(repair: Repair, line: str) -> Repair | None:
    """With as much of the line as it takes to mean one place. None if the line does not tell which."""
    whole = list(re.finditer(rf"(?<![\w-]){re.escape(repair.old)}(?![\w-])", line.split(" #")[0]))
    if len(whole) != 1:
        return None
    start, end = whole[0].span()
    new = repair.new.replace("\\", "\\\\") if line[:start].endswith('"') else repair.new
    if line.count(repair.old) == 1:
        return repair.model_copy(update={"new": new})
    indent, stop = len(line) - len(line.lstrip()), end + 1
    wider = {"old": line[indent:stop].rstrip("\r"), "new": (line[indent:start] + new + line[end:stop]).rstrip("\r")}
    return repair.model_copy(update=wider)


def _from_own_file(config: Config, finding: Finding) -> str:
    definition = places.holder(config, finding)
    later = "In a later file of your own,"
    if finding.code in _BEYOND_OVERRIDING:
        way = "Point the URL at a version without this key."
    elif not definition or finding.code in ("T104", "rule-id-twice"):
        way = f"{later} set what was meant under the same key."
    elif finding.code in _ABOUT_THE_KEY:
        key = f"the key `{finding.repair.new}`" if finding.repair else "a key that matches"
        way = f"{later} add the entry with {key}."
    elif not definition.rule:
        way = f"{later} override it under `{definition.key}`."
    elif definition.named:
        way = f"{later} switch it off under `{definition.key}`: `rules: [{{id: {definition.rule}, if: false}}]`."
    else:
        way = "A rule without an id cannot be replaced, so point the URL at a version without the mistake."
    return f"This file comes from a URL, so tell those who keep it. {way}"
