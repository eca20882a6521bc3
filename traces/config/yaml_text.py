"""Changes to YAML that touch only the lines concerned. The text may be a Jinja template, which no YAML reader takes."""

import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from traces.documents.yaml_lines import block_end

TOP = -1  # stands for a line above the first, whose children are the file's sections
_KEY = re.compile(r"""\s*(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<plain>[^\s#].*?))\s*:(?=\s|$)""")
_SECTIONS = {"global", "tools", "users", "roles", "destinations", "pools"}
_BETWEEN_SECTIONS = re.compile(r"\s*|#.*|\.\.\.|\{%-? *(if|for) .*")
# Takes the value that is there, or None, and gives the one to be.
Update = Callable[[Any], Any]


class NotMechanical(Exception):
    """The edit meets an anchor that others may share, a template's expression, or a value that spans lines."""


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.default_flow_style = True
    yaml.width = 1_000_000
    return yaml


def inline(value: Any) -> str:
    """Write a value as YAML on one line. Texts are cached, since a trace's page tries dozens of edits with a few."""
    return _written_word(value) if type(value) is str else _written(value)


def _written(value: Any) -> str:
    written = io.StringIO()
    _yaml().dump({"v": value}, written)  # a bare scalar would be given a document's end
    return written.getvalue().strip().removeprefix("{v: ").removesuffix("}")


_written_word = lru_cache(maxsize=1000)(_written)


def _read(text: str) -> Any:
    if "{{" in text or "{%" in text or re.search(r"(^|[\s,\[])[&*]\w", text):
        raise NotMechanical
    try:
        return _yaml().load(text)
    except YAMLError as error:
        raise NotMechanical from error


def _updated(current: Any, path: Sequence[str], update: Update) -> Any:
    if not path:
        return update(current)
    if not isinstance(current, dict | None):
        raise NotMechanical
    mapping = current if current is not None else {}
    mapping[path[0]] = _updated(mapping.get(path[0]), path[1:], update)
    if mapping[path[0]] is None:
        del mapping[path[0]]
    return mapping


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_item(line: str) -> bool:
    return line.lstrip().startswith("- ")


def _bare(line: str) -> str:
    return re.sub(r"\s+#.*", "", line).rstrip()


class YamlText:
    """Lines are counted from 0. `at` is the line of a key, and `path` leads down from it."""

    def __init__(self, text: str) -> None:
        self.lines = text.replace("\r\n", "\n").split("\n")

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def set(self, at: int, path: Sequence[str], value: Any) -> None:
        """Set the value, or remove the key if the value is None."""
        at, path = self._descend(at, path)
        if not path and (value is None or not self._value(at) or self._value(at)[0] in "|>"):
            self._replace_block(at, value)
        elif self._value(at):
            self._update_inline(at, path, lambda _: value)
        elif value is not None:
            self._add(at, [*(f"{inline(key)}:" for key in path[:-1]), f"{inline(path[-1])}: {inline(value)}"])

    def add_item(self, at: int, path: Sequence[str], item: str) -> None:
        at, path = self._descend(at, path)
        if self._value(at):
            self._update_inline(at, path, lambda items: [item, *(items or [])])
        else:
            self._add(at, [*(f"{inline(key)}:" for key in path), f"- {inline(item)}"])

    def append(self, at: int, key: str, block: Sequence[str]) -> None:
        """Add the block as the last of what stands under this key of the mapping at `at`."""
        inner, missing = self._descend(at, [key])
        if self._value(inner):
            raise NotMechanical
        children = self._children(inner)
        depth = _indent(self.lines[children[0]]) if children else _indent(self.lines[inner]) + 2
        added = [f"{key}:", *(f"  {line}" for line in block)] if missing else block
        end = block_end(self.lines, inner + 1)
        if any("{%" in line for line in self.lines[inner:end]):
            raise NotMechanical
        self.lines[end:end] = [" " * depth + line for line in added]

    def append_to_section(self, section: str, block: Sequence[str]) -> None:
        """Add the block after any loop or condition of a template that the section ends with."""
        starts = [number for number, line in enumerate(self.lines) if re.match(r"[\w'\"]", line)]
        names = {self._key(number)[0].strip("'\": "): number for number in starts}
        if not names.keys() <= _SECTIONS or (not names and str(self).strip("-\n ").startswith("{")):
            raise NotMechanical  # it is a Helm chart's values, a job_conf or JSON
        if section not in names:
            self._add(TOP, [f"{section}:"])
            self.append_to_section(section, block)
            return
        start = names[section]
        if self._value(start):
            raise NotMechanical
        end = next((number for number in starts if number > start), len(self.lines))
        while _BETWEEN_SECTIONS.fullmatch(self.lines[end - 1]):
            end -= 1
        children = self._children(start)
        depth = _indent(self.lines[children[0]]) if children else 2
        self.lines[end:end] = [" " * depth + line for line in block]

    def remove_item(self, at: int, path: Sequence[str], item: str) -> None:
        """Remove an item from a list, and the list too if it held nothing else."""
        at, path = self._descend(at, path)
        before = list(self.lines)
        if not path and self._value(at) and _read(self._value(at)) == [item]:
            del self.lines[at]
        elif self._value(at):
            self._update_inline(at, path, lambda items: [other for other in items or [] if other != item] or None)
        elif not path:
            written = {_bare(self.lines[line]).strip(" -").strip("'\""): line for line in self._children(at)}
            if item in written:
                self.remove_block(written[item])
        if self.lines == before:
            raise NotMechanical

    def remove_if_empty(self, at: int, path: Sequence[str]) -> None:
        """Remove a key with nothing below it. It reads as null, which TPV refuses where it expects a mapping."""
        inner, missing = self._descend(at, path)
        if missing or self._value(inner) or self._children(inner):
            return
        self._replace_block(inner, {} if self._children(at) == [inner] else None)

    def remove_block(self, at: int) -> None:
        """Remove an item of a list, and the list's key if it was the only one."""
        parent = self._parent(at)
        if parent is None or not _is_item(self.lines[at]):
            raise NotMechanical
        start = parent if self._children(parent) == [at] else at
        end = block_end(self.lines, at + 1)
        if any("{%" in line or re.search(r"\s&\w", line) for line in self.lines[start:end]):
            raise NotMechanical
        del self.lines[start:end]

    def delete(self, at: int) -> None:
        """Delete a key or an item, and the keys above it that would be left empty. A section stays, as `{}`."""
        parent = self._parent(at)
        end = block_end(self.lines, at + 1)
        # A variable may have another value on another host, or tomorrow.
        if parent is None or any(re.search(r"\{[{%#]|(^|\s)&\w", line) for line in self.lines[at:end]):
            raise NotMechanical
        is_alone = self._children(parent) == [at]
        if is_alone and _indent(self.lines[parent]):
            self.delete(parent)
            return
        del self.lines[at:end]
        if is_alone:
            self.lines[parent] = f"{_bare(self.lines[parent])} {{}}"

    def _parent(self, child: int) -> int | None:
        keys_above = (line for line in range(child - 1, TOP, -1) if _bare(self.lines[line]).endswith(":"))
        return next((line for line in keys_above if child in self._children(line)), None)

    def _children(self, parent: int) -> list[int]:
        """Return the lines one level in. A list's items may stand at their key's own depth."""
        depth = _indent(self.lines[parent]) if parent != TOP else -1
        found = list[int]()
        for number in range(parent + 1, len(self.lines)):
            line = self.lines[number]
            text = line.strip()
            if not text or text.startswith(("#", "{%", "{#", "---")):
                continue
            if _indent(line) < depth + (not _is_item(line)):
                break
            first = self.lines[found[0]] if found else line
            if _indent(line) == _indent(first) and _is_item(line) == _is_item(first):
                found.append(number)
        return found

    def _key(self, at: int) -> re.Match[str]:
        if not (key := _KEY.match(self.lines[at])):
            raise NotMechanical
        return key

    def _value(self, at: int) -> str:
        """Return what follows the key on its own line."""
        return _bare(self.lines[at][self._key(at).end() :]).strip() if at != TOP else ""

    def _descend(self, at: int, path: Sequence[str]) -> tuple[int, Sequence[str]]:
        """Descend as far as the path is written in block style, with what is left of it."""
        while path and not self._value(at):
            keys = {line: self._key(line) for line in self._children(at)}
            names = {key[key.lastgroup or 0]: line for line, key in keys.items()}
            if "<<" in names or any(name.startswith("{") for name in names):
                raise NotMechanical
            if path[0] not in names:
                break
            at = names[path[0]]
            path = path[1:]
        return at, path

    def _update_inline(self, at: int, path: Sequence[str], update: Update) -> None:
        old = self._value(at)
        line = self.lines[at]
        start = self._key(at).end()
        if block_end(self.lines, at + 1) > at + 1:
            raise NotMechanical
        new = inline(_updated(_read(old), path, update))
        self.lines[at] = line[:start] + line[start:].replace(old, new, 1)

    def _replace_block(self, at: int, value: Any) -> None:
        kept = [] if value is None else [f"{self._key(at)[0]} {inline(value)}"]
        self.lines[at : block_end(self.lines, at + 1)] = kept

    def _add(self, at: int, nested: list[str]) -> None:
        """Add the lines below the key at `at`, each one level deeper than the one before."""
        children = self._children(at)
        if at == TOP:
            depth = 0
            place = len(self.lines) - (self.lines[-1] == "")
        else:
            depth = _indent(self.lines[children[0]]) if children else _indent(self.lines[at]) + 2
            place = at + 1
        self.lines[place:place] = [" " * (depth + 2 * level) + text for level, text in enumerate(nested)]
