"""Holds findings against the files' text: a `# noqa` on the line, a repair that must fit, a file that is a URL's."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from traces.documents.base import Location
from traces.documents.files import ConfigFile
from traces.documents.findings import Finding, Repair

_NOQA = re.compile(r"#\s*noqa(?::\s*([\w\-, ]+))?")
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore")


def checked(findings: Iterable[Finding], files: Sequence[ConfigFile]) -> list[Finding]:
    texts = {file.name: file.text for file in files}
    from_urls = {file.name for file in files if file.url}
    lines_of = cache(lambda name: texts.get(name, "").split("\n"))

    def text_at(at: Location) -> str:
        return "".join(lines_of(at.file)[at.line - 1 : at.line]) if at.line else ""

    def repair_of(finding: Finding) -> Repair | None:
        repair = None if finding.file in from_urls else finding.repair
        return _fitted(repair, text_at(repair)) if repair and repair.old else repair

    return [each.but(repair=repair_of(each)) for each in findings if not _is_silenced(each, text_at(each))]


def _is_silenced(finding: Finding, line: str) -> bool:
    if finding.code == "T103" and _TYPE_IGNORE.search(line):
        return True
    noqa = _NOQA.search(line)
    return bool(noqa and (not noqa[1] or finding.code in re.findall(r"[\w-]+", noqa[1])))


def _fitted(repair: Repair, line: str) -> Repair | None:
    """Widen the repair until it means one place in the line. Return None if the line does not tell which."""
    whole = list(re.finditer(rf"(?<![\w-]){re.escape(repair.old)}(?![\w-])", line.split(" #")[0]))
    if len(whole) != 1:
        return None
    start, end = whole[0].span()
    new = repair.new.replace("\\", "\\\\") if line[:start].endswith('"') else repair.new
    if line.count(repair.old) == 1:
        return repair.but(new=new)
    indent = len(line) - len(line.lstrip())
    stop = end + 1
    return repair.but(old=line[indent:stop].rstrip("\r"), new=(line[indent:start] + new + line[end:stop]).rstrip("\r"))
