"""Hosts and groups, from inventories in INI or YAML."""

import ast
import re
import shlex
import string
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from traces.documents.base import bad_input
from traces.documents.files import Upload
from traces.engine.child.ansible.files import YAML_ENDINGS, Files, join
from traces.engine.child.templates.variable_files import Layer, read_yaml

_PASSED_OVER = ("~", ".bak", ".cfg", ".md", ".orig", ".py", ".retry", ".rst", ".sh", ".txt")
_RANGE = re.compile(r"\[(\w*):(\w+)(?::(\d+))?\]")
_YAML_GROUP = re.compile(r"^[\w-]+:\s*\n\s+(hosts|children|vars):", re.MULTILINE)
_SECTION = re.compile(r"\[([^:\]\s]+)(?::(vars|children))?\]\s*([#;].*)?")


@dataclass
class Group:
    hosts: list[str] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)


class Inventory:
    def __init__(self, files: Files, path: str | None) -> None:
        """Several sources have commas between them, as in ansible.cfg."""
        self.files = files
        self.groups: dict[str, Group] = defaultdict(Group, all=Group())
        self.hosts: dict[str, dict[str, Any]] = {}
        self.folders: list[str] = []
        self.layers = cache(self._layers)
        for source in filter(None, (path or "").split(",")):
            self.folders.append(source if files.kind(source) == "folder" else join(source, ".."))
            self._read(source)

    def _read(self, path: str) -> None:
        if file := self.files.read(path):
            if path.endswith(YAML_ENDINGS) or _YAML_GROUP.search(file.text):
                self._from_yaml(file)
            else:
                self._from_ini(file)
            return
        for name in self.files.names(path):
            if name not in ("group_vars", "host_vars") and not name.endswith(_PASSED_OVER):
                self._read(join(path, name))

    def add_host(self, group: str, pattern: str, values: dict[str, Any]) -> None:
        for host in _spelled_out(re.sub(r"^([^:]+|.*\].*):\d+$", r"\1", pattern)):
            self.hosts.setdefault(host, {}).update(values)
            self.groups[group].hosts.append(host)

    def _from_yaml(self, file: Upload) -> None:
        def add(name: str, written: Any) -> None:
            group = self.groups[name]
            written = _mapping(written)
            group.values.update(_mapping(written.get("vars")))
            for host, values in _mapping(written.get("hosts")).items():
                self.add_host(name, str(host), _mapping(values))
            for child, below in _mapping(written.get("children")).items():
                group.children.append(str(child))
                add(str(child), below)

        for name, written in _mapping(read_yaml(file.name, file.text)).items():
            add(str(name), written)

    def _from_ini(self, file: Upload) -> None:
        if file.text.startswith(("#!", "$ANSIBLE_VAULT")):  # a program, which is not run, or a vault
            return
        name = "ungrouped"
        part = None
        for number, line in enumerate(map(str.strip, file.text.splitlines()), 1):
            if not line or line[0] in "#;":
                continue
            if section := _SECTION.fullmatch(line):
                name = section[1]
                part = section[2]
                self.groups.setdefault(name, Group())
                continue
            try:
                self._ini_line(name, part, line)
            except ValueError as error:
                raise bad_input("This line of the inventory cannot be read.", file.name, number) from error

    def _ini_line(self, group: str, part: str | None, line: str) -> None:
        if part == "vars":
            key, value = line.split("=", 1)
            self.groups[group].values[key.strip()] = _literal(value.strip())
            return
        name, *pairs = shlex.split(line, comments=True)
        if part == "children":
            self.groups[group].children.append(name)
            self.groups.setdefault(name, Group())
        else:
            self.add_host(group, name, {key: _literal(value) for key, value in (pair.split("=", 1) for pair in pairs)})

    def members(self, group: str, above: tuple[str, ...] = ()) -> list[str]:
        if group == "all":
            return list(self.hosts)
        if group in above:
            raise bad_input(f"In the inventory, the group {group} is its own child.")
        own = self.groups[group]
        below = (host for child in own.children for host in self.members(child, (*above, group)))
        return list(dict.fromkeys([*own.hosts, *below]))

    def _depth(self, group: str) -> int:
        parents = (name for name, each in self.groups.items() if group in each.children and name != "all")
        return 1 + max(map(self._depth, parents), default=0)

    def groups_of(self, host: str) -> list[str]:
        """Return the host's groups without `all`. Later wins: children over parents, then by priority, then by name."""

        def rank(name: str) -> tuple[int, int, str]:
            return self._depth(name), int(self.groups[name].values.get("ansible_group_priority", 1)), name

        return sorted((name for name in list(self.groups) if name != "all" and host in self.members(name)), key=rank)

    def matching(self, pattern: str) -> list[str]:
        """Return the hosts that match a play's `hosts`."""
        terms = [term.strip() for term in re.split(r",|:(?![^\[]*\])", pattern) if term.strip()]
        plain = [term for term in terms if term[0] not in "!&"] or ["all"]
        hosts = list(dict.fromkeys(host for term in plain for host in self._term(term)))
        for term in terms:
            if term[0] in "!&":
                named = self._term(term[1:])
                hosts = [host for host in hosts if (host in named) == (term[0] == "&")]
        return hosts

    def _term(self, term: str) -> list[str]:
        if part := re.fullmatch(r"([^~].*)\[(-?\d+)(:(\d*))?\]", term):
            first = int(part[2])
            last = int(part[4] or -1) if part[3] else first
            return self._term(part[1])[first : last + 1 or None]

        def fits(name: str) -> bool:
            return bool(re.match(term[1:], name)) if term.startswith("~") else fnmatchcase(name, term)

        of_groups = [host for name in filter(fits, list(self.groups)) for host in self.members(name)]
        return [*of_groups, *filter(fits, self.hosts)]

    def _layers(self, host: str, playbook_folder: str) -> list[Layer]:
        groups = self.groups_of(host)
        folders = self.folders if playbook_folder in self.folders else [*self.folders, playbook_folder]

        def from_files(kind: str, names: list[str]) -> Iterator[Layer]:
            for folder in folders:
                for name in names:
                    stem = join(folder, kind, name)
                    yield from self.files.variables(stem, *(stem + ending for ending in YAML_ENDINGS))

        return [
            *(Layer(self.groups[name].values) for name in ("all", *groups)),
            *from_files("group_vars", ["all"]),
            *from_files("group_vars", groups),
            Layer(self.hosts[host]),
            *from_files("host_vars", [host]),
        ]


def _mapping(value: Any) -> dict[Any, Any]:
    if isinstance(value, str):  # a lone name
        return {value: None}
    return value if isinstance(value, dict) else {}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _spelled_out(pattern: str) -> Iterator[str]:
    """`node[01:03]` stands for three hosts."""
    if not (found := _RANGE.search(pattern)):
        yield pattern
        return
    first = found[1] or "0"
    step = int(found[3] or 1)
    if first.isdigit():
        parts = [str(number).zfill(len(first)) for number in range(int(first), int(found[2]) + 1, step)]
    else:
        letters = string.ascii_letters
        parts = list(letters[letters.index(first) : letters.index(found[2]) + 1 : step])
    for part in parts:
        yield from _spelled_out(pattern[: found.start()] + part + pattern[found.end() :])
