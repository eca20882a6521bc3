"""Holds findings against the files' text: a `# noqa` on the line, a repair that must fit, a file that is a URL's."""

import re
from collections.abc import Iterable, Sequence

from traces.documents.files import ConfigFile
from traces.documents.findings import Finding, Repair

_NOQA = re.compile(r"#\s*noqa(?::\s*([\w\-, ]+))?")
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore")


def checked(findings: Iterable[Finding], files: Sequence[ConfigFile]) -> list[Finding]:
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
            finding = finding.model_copy(update={"repair": None})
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
    """Return the repair with as much of the line as it takes to mean one place, or None if the line does not tell
    which.
    """
    whole = list(re.finditer(rf"(?<![\w-]){re.escape(repair.old)}(?![\w-])", line.split(" #")[0]))
    if len(whole) != 1:
        return None
    start, end = whole[0].span()
    new = repair.new.replace("\\", "\\\\") if line[:start].endswith('"') else repair.new
    if line.count(repair.old) == 1:
        return repair.model_copy(update={"new": new})
    indent = len(line) - len(line.lstrip())
    stop = end + 1
    wider = {"old": line[indent:stop].rstrip("\r"), "new": (line[indent:start] + new + line[end:stop]).rstrip("\r")}
    return repair.model_copy(update=wider)
