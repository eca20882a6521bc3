"""What stands around a playbook: ansible.cfg, inventories, and the plays that it imports."""

import configparser
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from traces.documents.base import bad_input
from traces.documents.repository import INVENTORY_NAMES
from traces.engine.child.ansible.files import YAML_ENDINGS, Files, absolute, join
from traces.engine.child.ansible.roles import Roles

DEEPEST_IMPORT = 20


@dataclass
class Play:
    written: dict[str, Any]
    file: str  # as it was reached, since a link's own folder counts

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)


def _plays(files: Files, playbook: str, depth: int = 0) -> Iterator[Play]:
    written = files.yaml(playbook)
    if not isinstance(written, list) or depth > DEEPEST_IMPORT:
        cause = "It is no playbook" if files.kind(playbook) else "There is no such playbook"
        raise bad_input(f"{cause}.", playbook)
    for play in written:
        if not isinstance(play, dict):
            continue
        if imported := play.get("import_playbook") or play.get("ansible.builtin.import_playbook"):
            if files.kind(path := join(playbook, "..", str(imported))):  # or else it is a collection's
                for inner in _plays(files, path, depth + 1):
                    given = {**(inner.written.get("vars") or {}), **(play.get("vars") or {})}
                    yield Play(inner.written | {"vars": given}, inner.file)
        elif "hosts" in play:
            yield Play(play, playbook)


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


class Playbook:
    """A playbook's plays, with the settings of the nearest ansible.cfg at or above it."""

    def __init__(self, files: Files, name: str) -> None:
        """The name of a folder stands for a play on all hosts, where there is an inventory but no playbook."""
        self.files = files
        self.is_made_up = name.endswith("/")
        self.path = join(name, "playbook") if self.is_made_up else name
        self.plays = [Play({"hosts": "all"}, self.path)] if self.is_made_up else list(_plays(files, name))
        path = files.first(join(folder, "ansible.cfg") for folder in _folders_above(self.path))
        self._settings_folder = posixpath.dirname(path or self.path)
        self._parser = configparser.ConfigParser(inline_comment_prefixes=";", interpolation=None, strict=False)
        if path and (file := files.read(path)):
            try:
                self._parser.read_string(file.text)
            except configparser.Error as error:
                raise bad_input("It cannot be read.", file.name, getattr(error, "lineno", None)) from error

    def _paths(self, option: str, separator: str) -> list[str]:
        listed = self._parser.get("defaults", option, fallback="").split(separator)
        return [join(absolute(self._settings_folder), path.strip()) for path in listed if path.strip()]

    def roles_for(self, play: Play) -> Roles:
        return Roles(self.files, [join(play.folder, "roles"), *self._paths("roles_path", ":"), play.folder])

    @property
    def merges_mappings(self) -> bool:
        return self._parser.get("defaults", "hash_behaviour", fallback="") == "merge"

    @property
    def managed_note(self) -> str:
        return self._parser.get("defaults", "ansible_managed", fallback="Ansible managed")

    def inventories(self) -> list[str]:
        """The one that ansible.cfg names comes first. Admins switch to its neighbours with `-i`."""
        named = [path for path in self._paths("inventory", ",") if self.files.kind(path)]
        near = next(filter(None, map(self._inventories_in, _folders_above(self.path))), [])
        if not named:
            return near
        near += self._environments_beside(named[0])
        others = [path for path in dict.fromkeys(near) if not any(f"{own}/".startswith(f"{path}/") for own in named)]
        return [",".join(named), *(path for path in others if not path.startswith(tuple(f"{own}/" for own in named)))]

    def _environments_beside(self, named: str) -> list[str]:
        """Find the neighbouring environments, such as `envs/prod` beside `envs/staging`.

        An environment with its own playbooks has its own ansible.cfg.
        """
        is_folder = self.files.kind(named) == "folder"
        environment = named if is_folder else posixpath.dirname(named)
        above = posixpath.dirname(environment)
        if not above or environment in _folders_above(self.path):
            return []
        within = (
            set(self.files.names(named)) - {"group_vars", "host_vars"} if is_folder else {posixpath.basename(named)}
        )
        beside = [join(above, name) for name in self.files.names(above)]
        alike = [folder for folder in beside if within & set(self.files.names(folder))]
        return alike if is_folder else [join(folder, posixpath.basename(named)) for folder in alike]

    def _inventories_in(self, folder: str) -> list[str]:
        found = []
        for stem in (*INVENTORY_NAMES, "production", "staging"):
            for ending in ("", ".ini", *YAML_ENDINGS):
                path = join(folder, stem + ending)
                kind = self.files.kind(path)
                if kind == "file" and not (ending in YAML_ENDINGS and isinstance(self.files.yaml(path), list)):
                    found.append(path)
                elif kind == "folder" and stem in INVENTORY_NAMES:
                    found += self._environments_in(path)
        return found

    def _environments_in(self, folder: str) -> list[str]:
        paths = [join(folder, name) for name in self.files.names(folder) if name not in ("group_vars", "host_vars")]
        return [path for path in paths if self.files.kind(path) == "folder"] or [folder]
