"""Edits to uploaded text that keep everything else as it was, so that they make a small patch."""

import difflib
import re
from collections.abc import Sequence

from traces.documents.base import bad_input
from traces.documents.config import Config, Entry
from traces.documents.files import ConfigFile, Upload
from traces.documents.review import ConfigChange

OFFLINE = "offline"
_TAG = f"tags.{OFFLINE}"
_WRITTEN = (OFFLINE, f"'{OFFLINE}'", f'"{OFFLINE}"')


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


def takes_offline(change: ConfigChange) -> bool:
    requires_it = any((field.field, field.after) == (_TAG, "require") for field in change.fields)
    return change.kind == "destinations" and not change.rule and requires_it


def with_heirs(config: Config, destinations: Sequence[str]) -> list[str]:
    """These, and those that go offline with them. TPV has no way to keep a tag from those who inherit."""
    edited = {config.by_key["destinations", name].layers[-1] for name in destinations}
    already = offline(config)
    heirs = []
    for entry in config.destinations:
        deciding = [layer for layer in entry.layers if layer in edited or _TAG in config.definitions[layer].fields]
        if deciding and deciding[-1] in edited and entry.key not in already:
            heirs.append(entry.key)
    return list(dict.fromkeys([*destinations, *heirs]))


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
        has_tag = _TAG in definition.fields  # TPV refuses a tag that stands in two categories
        is_ready = upload in originals and line and (not has_tag or _remove_tag(lines, line - 1))
        if not (is_ready and _require(lines, line - 1)):
            how = f"move `{OFFLINE}` to" if has_tag else f"add `{OFFLINE}` under"
            advice = f"Edit the file by hand and {how} its `scheduling: require:`"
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


def _bare(line: str) -> str:
    return re.sub(r"\s+#.*", "", line).rstrip()


def _remove_tag(lines: list[str], entry: int) -> bool:
    sections = [
        number for number in _children(lines, entry) if re.fullmatch(r"\s*scheduling\s*:", _bare(lines[number]))
    ]
    categories = [number for section in sections for number in _children(lines, section)]
    return any(_remove_from(lines, category) for category in categories)


def _remove_from(lines: list[str], category: int) -> bool:
    """A category that held nothing else goes too."""
    text = _bare(lines[category])
    if flow := re.fullmatch(r"\s*\w+\s*:\s*\[(.*)\]", text):
        tags = [tag.strip() for tag in flow[1].split(",") if tag.strip()]
        kept = [tag for tag in tags if tag not in _WRITTEN]
        if not kept and tags:
            del lines[category]
        elif kept != tags:
            lines[category] = text[: flow.start(1)] + ", ".join(kept) + lines[category][flow.end(1) :]
        return kept != tags
    items = _children(lines, category) if re.fullmatch(r"\s*\w+\s*:", text) else []
    for item in items:
        if _bare(lines[item]).strip().removeprefix("-").strip() in _WRITTEN:
            del lines[item]
            if len(items) == 1:
                del lines[category]
            return True
    return False


def _require(lines: list[str], at: int) -> bool:
    path = ["scheduling", "require"]
    while True:
        rest = _bare(lines[at])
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
