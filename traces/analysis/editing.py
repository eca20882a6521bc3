"""Edits to uploaded text that keep everything else as it was, so that they make a small patch."""

import difflib
import re
from collections.abc import Sequence

from traces.documents.base import bad_input
from traces.documents.config import Config, Entry
from traces.documents.files import ConfigFile, Upload

OFFLINE = "offline"


def with_line_ends_of(original: str, edited: str) -> str:
    """A browser sends every line end as CRLF."""
    text = edited.replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)  # as git splits them, and unlike str.splitlines


def patch(before: Sequence[Upload], after: Sequence[Upload]) -> str:
    old, new = ({each.name: _lines(each.text) for each in side} for side in (before, after))
    output = []
    for name in old | new:
        source, target = f"a/{name}" if name in old else "/dev/null", f"b/{name}" if name in new else "/dev/null"
        for line in difflib.unified_diff(old.get(name, []), new.get(name, []), source, target):
            output.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(output)


def offline(config: Config) -> set[str]:
    return {entry.key for entry in config.destinations if OFFLINE in config.tags(entry).require}


def take_offline(
    config: Config, files: Sequence[ConfigFile], uploads: Sequence[Upload], destinations: Sequence[str]
) -> dict[str, str]:
    """Makes the destinations require `offline`, as the large sites do. Gives the new text of each upload edited."""
    originals, edited = {each.name: each.text for each in uploads}, dict[str, list[str]]()
    definitions = [config.last(_online(config, name)) for name in dict.fromkeys(destinations)]
    for definition in sorted(definitions, key=lambda each: -(each.line or 1)):  # so that earlier lines stay in place
        file = next(each for each in files if each.name == definition.file)
        line, upload = definition.line or 1, file.upload or ""
        line = file.template_lines[line - 1] if file.template_lines else line
        lines = edited.setdefault(upload, originals.get(upload, "").replace("\r\n", "\n").split("\n"))
        if not (upload in originals and line and _require(lines, line - 1)):
            advice = f"Edit the file by hand and add `{OFFLINE}` under its `scheduling: require:`"
            message = f"{definition.key} is written in a way that cannot be changed for you. {advice}."
            raise bad_input(message, definition.file, definition.line)
    return {name: with_line_ends_of(originals[name], "\n".join(lines)) for name, lines in edited.items()}


def _online(config: Config, destination: str) -> Entry:
    entry = config.by_key.get(("destinations", destination))
    if not entry or entry.abstract:
        raise bad_input(f"There is no destination {destination} that takes jobs.")
    if destination in offline(config):
        raise bad_input(f"{destination} is offline already.")
    return entry


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _children(lines: list[str], parent: int) -> list[int]:
    """The lines one level in. A list's items may stand at their key's own depth."""
    depth, found = _indent(lines[parent]), list[int]()
    for number in range(parent + 1, len(lines)):
        text = lines[number].strip()
        if not text or text.startswith(("#", "{%", "{#")):
            continue
        if _indent(lines[number]) < depth + (not text.startswith("- ")):
            break
        if not found or _indent(lines[number]) == _indent(lines[found[0]]):
            found.append(number)
    return found


def _require(lines: list[str], at: int) -> bool:
    path = ["scheduling", "require"]
    while True:
        rest = re.sub(r"\s+#.*", "", lines[at]).rstrip()
        if not path and re.search(r":\s*\[", rest):
            lines[at] = re.sub(
                r"\[(\s*\])?", lambda found: f"[{OFFLINE}]" if found[1] else f"[{OFFLINE}, ", lines[at], count=1
            )
            return True
        if not rest.endswith(":"):  # a flow mapping, an alias or an anchor, which others may share
            return False
        children = _children(lines, at)
        if any(lines[each].lstrip().startswith("<<") for each in children):
            return False
        child = next((each for each in children if path and re.match(rf"\s*{path[0]}\s*:", lines[each])), None)
        if child is None:
            depth = _indent(lines[children[0]]) if children else _indent(lines[at]) + 2
            added = [*(f"{key}:" for key in path), f"- {OFFLINE}"]
            lines[at + 1 : at + 1] = [" " * (depth + 2 * level) + text for level, text in enumerate(added)]
            return True
        at, path = child, path[1:]
