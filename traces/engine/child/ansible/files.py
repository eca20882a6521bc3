"""The repository, as the parent hands it out on demand."""

import posixpath
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from traces.documents.base import InputError
from traces.documents.files import FromPlaybook, Upload
from traces.documents.repository import PathAnswer, PathKind, PathQuestion
from traces.engine.child.templates.variable_files import Layer, read_variables, read_yaml

# Where the repository lies, for `playbook_dir` and the like.
ROOT = "/repository"
YAML_ENDINGS = (".yml", ".yaml", ".json")


def join(*parts: str) -> str:
    """Join the parts into a path from the repository's top.

    A path that leads outside the repository stays absolute, and is never found.
    """
    path = posixpath.normpath(posixpath.join(ROOT, *parts))
    return "" if path == ROOT else path.removeprefix(f"{ROOT}/")


def absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(ROOT, path))


class Files:
    def __init__(self, converse: Callable[[bytes], bytes]) -> None:
        @cache
        def ask(about: Any, path: str) -> PathAnswer:
            question = FromPlaybook(question=PathQuestion(about=about, path=path))
            answer = PathAnswer.model_validate_json(converse(question.model_dump_json().encode()))
            if answer.problems:
                raise InputError(*answer.problems)
            return answer

        self._ask = ask

    def forget(self) -> None:
        self._ask.cache_clear()

    def kind(self, path: str) -> PathKind | None:
        return self._ask("kind", path).kind

    def names(self, folder: str) -> list[str]:
        return self._ask("names", folder).names

    def read(self, path: str) -> Upload | None:
        answer = self._ask("text", path)
        return Upload(name=answer.path, text=answer.text) if answer.path and answer.kind == "file" else None

    def first(self, paths: Iterable[str]) -> str | None:
        return next((path for path in paths if self.kind(path)), None)

    def yaml(self, path: str) -> Any:
        file = self.read(path)
        return read_yaml(file.name, file.text) if file else None

    def matching(self, pattern: str) -> list[str]:
        folder, name = posixpath.split(pattern)
        paths = (join(folder, found) for found in self.names(folder) if fnmatchcase(found, name))
        return [path for path in paths if self.kind(path) == "file"]

    def variables(self, path: str, *, may_be_list: bool = False) -> list[Layer]:
        """Read the variables of a file, or of all in a folder."""
        if file := self.read(path):
            return [read_variables(file.name, file.text, may_be_list=may_be_list)]
        names = (name for name in self.names(path) if posixpath.splitext(name)[1] in ("", *YAML_ENDINGS))
        return [layer for name in names if not name.endswith("~") for layer in self.variables(join(path, name))]

    def variables_named(self, stem: str) -> list[Layer]:
        """Read the variables of a group or host. Only the first of its spellings that exists is read."""
        found = self.first(stem + ending for ending in ("", *YAML_ENDINGS))
        return self.variables(found) if found else []
