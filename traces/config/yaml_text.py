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


def inline(value: Any) -> str:
    """Write a value as YAML on one line."""
    yaml = YAML()
    yaml.default_flow_style = isinstance(value, dict | list)
    yaml.width = 1_000_000
    written = io.StringIO()
    yaml.dump(value, written)
    return written.getvalue().removesuffix("\n...\n").strip()  # a bare scalar is given a document's end


_word = lru_cache(maxsize=1000)(inline)  # a trace's page tries dozens of edits with a few keys and tags


def _read(text: str) -> Any:
    if "{{" in text or "{%" in text or re.search(r"(^|[\s,\[])[&*]\w", text):
        raise NotMechanical
    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        return yaml.load(text)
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


def _key_column(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))


def _is_item(line: str) -> bool:
    return line.lstrip().startswith("- ")


def _bare(line: str) -> str:
    return re.sub(r"\s+#.*", "", line).rstrip()


class YamlText:
    """Lines are counted from 0. `at` is the line of a key, and `path` leads down from it."""

    def __init__(self, text: str) -> None:
        self.lines = text.replace("\r\n", "\n").split("\n")
        self._origins: list[int | None] = list(range(len(self.lines)))

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def moved(self, original: int) -> int | None:
        """Return where a line of the original text stands after the edits so far, unless it is gone."""
        return self._origins.index(original) if original in self._origins else None

    def holds_just(self, at: int, key: str) -> bool:
        """Return whether the line has this key with its whole value, and no template's expression or anchor."""
        line = self.lines[at]
        return bool(re.match(rf"[ -]*{key}: +[^\s|>&*#]", line)) and "{{" not in line and not self._goes_on(at)

    def set(self, at: int, path: Sequence[str], value: Any) -> None:
        """Set the value, or remove the key if the value is None."""
        inner, path = self._descend(at, path)
        if not path and value is None:
            self.remove(inner, staying=at)
        elif not path and self._value(inner)[:1] in ("", "|", ">"):
            self._cut(inner + 1, block_end(self.lines, inner + 1))
            self.lines[inner] = f"{self._key(inner)[0]} {inline(value)}"
        elif self._value(inner):
            self._update_inline(inner, path, lambda _: value)
        elif value is not None:
            self._add(inner, path[:-1], f"{_word(path[-1])}: {inline(value)}")

    def add_item(self, at: int, path: Sequence[str], item: str) -> None:
        at, path = self._descend(at, path)
        if self._value(at):
            self._update_inline(at, path, lambda items: [item, *(items or [])])
        else:
            self._add(at, path, f"- {_word(item)}")

    def add_after(self, at: int, key: str, value: Any) -> None:
        """Add a key beside the one on this line."""
        self._insert(at + 1, _key_column(self.lines[at]), [f"{key}: {inline(value)}"])

    def add_before(self, item: int, block: Sequence[str]) -> None:
        if not _is_item(self.lines[item]):
            raise NotMechanical
        self._insert(item, _indent(self.lines[item]), block)

    def append(self, at: int, key: str, block: Sequence[str]) -> None:
        """Add the block as the last of what stands under this key of the mapping at `at`."""
        inner, missing = self._descend(at, [key])
        end = block_end(self.lines, inner + 1)
        if self._value(inner) or any("{%" in line for line in self.lines[inner:end]):
            raise NotMechanical
        added = [f"{key}:", *(f"  {line}" for line in block)] if missing else block
        self._insert(end, self._depth_below(inner), added)

    def append_to_section(self, section: str, block: Sequence[str]) -> None:
        """Add the block after any loop or condition of a template that the section ends with."""
        starts = [number for number, line in enumerate(self.lines) if re.match(r"[\w'\"]", line)]
        names = {self._key(number)[0].strip("'\": "): number for number in starts}
        if not names.keys() <= _SECTIONS or (not names and str(self).strip("-\n ").startswith("{")):
            raise NotMechanical  # it is a Helm chart's values, a job_conf or JSON
        if section not in names:
            self._add(TOP, [], f"{section}:")
            self.append_to_section(section, block)
            return
        start = names[section]
        if self._value(start):
            raise NotMechanical
        end = next((number for number in starts if number > start), len(self.lines))
        while _BETWEEN_SECTIONS.fullmatch(self.lines[end - 1]):
            end -= 1
        self._insert(end, self._depth_below(start), block)

    def remove_item(self, at: int, path: Sequence[str], item: str) -> None:
        inner, path = self._descend(at, path)
        before = list(self.lines)
        if not path and self._value(inner) and _read(self._value(inner)) == [item]:
            self.remove(inner, staying=at)
        elif self._value(inner):
            self._update_inline(inner, path, lambda items: [other for other in items or [] if other != item] or None)
        elif not path:
            written = {_bare(self.lines[line]).strip(" -").strip("'\""): line for line in self._children(inner)}
            if item in written:
                self.remove(written[item], staying=at)
        if self.lines == before:
            raise NotMechanical

    def remove_rule(self, at: int) -> None:
        """Remove a rule, and leave its entry."""
        if not _is_item(self.lines[at]):
            raise NotMechanical
        self.remove(at, staying=self._parent(self._parent(at)))

    def is_templated(self, at: int) -> bool:
        return any(re.search(r"\{[{%#]", line) for line in self.lines[at : block_end(self.lines, at + 1)])

    def remove(self, at: int, staying: int = TOP) -> None:
        """Remove a key or an item, and the keys above it that would be left empty, up to `staying` or the section.

        That one is then written as `{}`, since TPV refuses a null where it expects a mapping.
        """
        first, parent = at, self._parent(at)
        while (is_alone := self._children(parent) == [first]) and parent != staying and _indent(self.lines[parent]):
            first, parent = parent, self._parent(parent)
        end = block_end(self.lines, at + 1)
        if any(re.search(r"\{%|(^|\s)&\w", line) for line in self.lines[first:end]):
            raise NotMechanical
        self._cut(first, end)
        if is_alone:
            self.lines[parent] = f"{_bare(self.lines[parent])} {{}}"

    def _parent(self, child: int) -> int:
        for line in range(child - 1, TOP, -1):
            if _bare(self.lines[line]).endswith(":") and child in self._children(line):
                return line
        raise NotMechanical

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
        if self._goes_on(at):
            raise NotMechanical
        new = inline(_updated(_read(old), path, update))
        self.lines[at] = line[:start] + line[start:].replace(old, new, 1)

    def _goes_on(self, at: int) -> bool:
        """Return whether the value on this line is continued below it."""
        following = next((line for line in self.lines[at + 1 :] if line.strip()[:1] not in ("", "#")), "")
        return _indent(following) > _key_column(self.lines[at])

    def _depth_below(self, at: int) -> int:
        if at == TOP:
            return 0
        children = self._children(at)
        return _indent(self.lines[children[0]]) if children else _indent(self.lines[at]) + 2

    def _add(self, at: int, path: Sequence[str], last: str) -> None:
        """Add the keys below the one at `at`, each one level deeper than the one before, and then the last line."""
        nested = [*(f"{_word(key)}:" for key in path), last]
        place = len(self.lines) - (self.lines[-1] == "") if at == TOP else at + 1
        self._insert(place, self._depth_below(at), ["  " * level + line for level, line in enumerate(nested)])

    def _insert(self, place: int, depth: int, block: Sequence[str]) -> None:
        self.lines[place:place] = [" " * depth + line for line in block]
        self._origins[place:place] = [None] * len(block)

    def _cut(self, start: int, end: int) -> None:
        del self.lines[start:end], self._origins[start:end]
