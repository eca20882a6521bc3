"""Finds the playbooks in a repository by their look, which needs no sandbox."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from traces.documents.base import InputError
from traces.documents.repository import INVENTORY_NAMES
from traces.sources.config.repository.reader import Reader

DEEPEST = 4
_HAS_A_PLAY = re.compile(
    r"""^[ \[-]{0,6}(\{.*)?["']?(hosts|(ansible\.builtin\.)?import_playbook)["']?:""", re.MULTILINE
)
_HOLD_NO_PLAYBOOK = {
    *("ansible_collections", "collections", "defaults", "files", "group_vars", "handlers", "host_vars"),
    *("molecule", "node_modules", "roles", "tasks", "templates", "tests", "vars", "venv"),
}


def is_playbook(text: str) -> bool:
    first = re.search(r"^(?!---|\s*#|%)\s*(\S)", text, re.MULTILINE)
    return bool(first and first[1] in "-[" and _HAS_A_PLAY.search(text))


def find(reader: Reader, folder: str) -> list[str]:
    """Where there is an inventory with variables but no playbook, the folder stands for one."""
    if found := list(_below(reader, folder, 0)):
        return found
    stems = {name.partition(".")[0] for name in reader.names(folder)}
    return [f"{folder or '.'}/"] if "group_vars" in stems and stems & set(INVENTORY_NAMES) else []


def _below(reader: Reader, folder: str, depth: int) -> Iterator[str]:
    for name in reader.names(folder):
        if reader.is_exhausted:
            return
        path = posixpath.join(folder, name)
        if name.endswith((".yml", ".yaml")):
            with suppress(InputError):  # reported if it is chosen by name
                upload = reader.read(path)
                if upload and is_playbook(upload.text):
                    yield path
        elif name not in _HOLD_NO_PLAYBOOK and depth < DEEPEST and reader.resolve(path) == (path, "folder"):
            yield from _below(reader, path, depth + 1)
