"""The repository, as the parent hands it out on demand."""

import posixpath
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

from pydantic_core import to_json

from traces.documents.base import InputError
from traces.documents.files import Upload
from traces.documents.repository import PathAnswer, PathKind
from traces.engine.child.templates.variable_files import Layer, read_variables, read_yaml

# Where the repository lies, for `playbook_dir` and the like.
ROOT = "/repository"
YAML_ENDINGS = (".yml", ".yaml", ".json")


@lru_cache(maxsize=8192)
def join(*parts: str) -> str:
    """Join the parts into a path from the repository's top.

    A path that leads outside the repository stays absolute, and is never found.
    """
    path = posixpath.normpath(posixpath.join(ROOT, *parts))
    return "" if path == ROOT else path.removeprefix(f"{ROOT}/")


def absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(ROOT, path))


def spellings(stem: str) -> list[str]:
    """List the names that a role's file may have, in the order in which Ansible tries them."""
    return [stem + ending for ending in (*YAML_ENDINGS, "")]


def _as_file(answer: PathAnswer) -> Upload | None:
    return Upload(name=answer.path, text=answer.text) if answer.kind == "file" else None


class Files:
    """A method that takes several paths is about the first of them that exists."""

    def __init__(self, converse: Callable[[bytes], bytes]) -> None:
        self._converse = converse
        self._ask = cache(self._ask_parent)

    def _ask_parent(self, about: str, *paths: str) -> PathAnswer:
        question = to_json({"question": {"about": about, "paths": paths}})
        answer = PathAnswer.model_validate_json(self._converse(question))
        if answer.problems:
            raise InputError(*answer.problems)
        return answer

    def forget(self) -> None:
        self._ask.cache_clear()

    def kind(self, path: str) -> PathKind | None:
        return self._ask("kind", path).kind

    def first(self, paths: Iterable[str]) -> str | None:
        return self._ask("kind", *paths).asked

    def names(self, folder: str) -> list[str]:
        return self._ask("names", folder).names

    def read(self, *paths: str) -> Upload | None:
        return _as_file(self._ask("text", *paths))

    def source(self, path: str) -> Upload | None:
        """Read a file to deploy. It is asked for each time, so that the playbook can stay open when only it changes."""
        return _as_file(self._ask_parent("source", path))

    def yaml(self, *paths: str) -> Any:
        file = self.read(*paths)
        return read_yaml(file.name, file.text) if file else None

    def matching(self, pattern: str) -> list[str]:
        folder, name = posixpath.split(pattern)
        paths = (join(folder, found) for found in self.names(folder) if fnmatchcase(found, name))
        return [path for path in paths if self.kind(path) == "file"]

    def variables(self, *paths: str, may_be_list: bool = False) -> list[Layer]:
        """Read the variables of a file, or of all in a folder."""
        found = self._ask("text", *paths)
        if found.asked is None:
            return []
        if found.kind == "file":
            return [read_variables(found.path, found.text, may_be_list=may_be_list)]
        names = (name for name in self.names(found.asked) if posixpath.splitext(name)[1] in ("", *YAML_ENDINGS))
        return [layer for name in names if not name.endswith("~") for layer in self.variables(join(found.asked, name))]
