"""The files that a host would have after a playbook's run."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2.utils import missing

from traces.documents.base import InputError, bad_input
from traces.documents.files import ConfigFile
from traces.documents.repository import VAULT_HEADER, Assumption
from traces.documents.yaml_lines import lines_by_key
from traces.engine.child.ansible.files import join
from traces.engine.child.ansible.lookups import Search
from traces.engine.child.ansible.tasks import Task
from traces.engine.child.ansible.walk import Walk
from traces.engine.child.templates import lacks, rendering, texts
from traces.engine.child.templates.scope import Scope

_JOB_CONFS = ("job_conf.yml", "job_conf.yaml", "job_conf.xml")
_DESTINATIONS = ("dest", "path", "destfile", "name")
_INLINE = ["galaxy_config", "galaxy", "job_config"]


@dataclass
class Copy:
    """One turn of a task that copies or renders."""

    task: Task
    scope: Scope
    dest: str
    is_presumed: bool
    below: str = ""  # the file's path within `dest`, if that is a folder

    def argument(self, name: str) -> str:
        try:
            return str(self.scope.expand(self.task.arguments.get(name, "")))
        except Exception as error:
            raise rendering.failure(self.task.file, error) from error


class Server:
    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.files = walk.files
        self.job_conf_folder = ""

    @cached_property
    def _copies(self) -> list[Copy]:
        """Try the last first, since it overwrites the others."""
        presumed = _turns_of(self.walk.presumed_copies, is_presumed=True)
        return [*presumed, *_turns_of(self.walk.copies)][::-1]

    @cached_property
    def _edits(self) -> list[Copy]:
        return list(_turns_of(self.walk.edits))

    def copy_to(self, path: str) -> Copy | None:
        path = posixpath.normpath(path)
        staged = self._staged(path)
        delegated = None
        seed = None  # the first that only fills a gap
        for copy in self._copies:
            for wanted in filter(None, (path, staged)):
                fitting = self._fitting(copy, wanted)
                if not (fitting and copy.task.may_apply(copy.scope)):
                    continue
                fitting.is_presumed |= wanted == staged and not self.walk.tpv_lint_scopes
                if not copy.task.runs_on(self.walk.host, copy.scope):
                    delegated = delegated or fitting
                elif copy.task.overwrites(copy.scope):
                    return fitting
                else:
                    seed = fitting
        return seed or delegated

    def _doubts_about(self, copy: Copy) -> Iterator[Assumption]:
        task = copy.task
        yield from task.open_conditions(copy.scope)
        if not task.runs_on(self.walk.host, copy.scope):
            yield Assumption(kind="delegated", subject=copy.dest, detail=task.file)
        if not task.overwrites(copy.scope):
            yield Assumption(kind="only-if-absent", subject=copy.dest, detail=task.file)
        for edit in self._edits:
            if edit.dest == copy.dest and edit.task.may_apply(edit.scope):
                yield Assumption(kind="edited-in-place", subject=copy.dest, detail=edit.task.file)

    def _staged(self, path: str) -> str | None:
        """Return where the lint role takes this file from."""
        scope = (self.walk.tpv_lint_scopes or self.walk.scopes)[-1]
        folder, name = posixpath.split(path)
        if folder == _path(scope, "{{ tpv_config_dir }}"):
            return f"{_path(scope, '{{ tpv_mutable_dir }}')}/{name}"
        return None

    def _fitting(self, copy: Copy, path: str) -> Copy | None:
        # Galaxy reads a relative path from its own folder.
        is_same = copy.dest == path or (not path.startswith("/") and copy.dest.endswith(f"/{path}"))
        if is_same:
            return Copy(copy.task, copy.scope, copy.dest, copy.is_presumed)
        if not path.startswith(f"{copy.dest}/") or "src" not in copy.task.arguments:
            return None
        below = path.removeprefix(f"{copy.dest}/")
        with suppress(InputError), lacks.noting():
            src = copy.argument("src")
            found = copy.task.search.find(copy.task.kind, src)
            if found is None:
                return None
            inner = join(found, below) if src.endswith("/") else join(found, "..", below)
            if f"{inner}/".startswith(f"{found}/") and self.files.kind(inner) == "file":
                return Copy(copy.task, copy.scope, path, copy.is_presumed, below=inner)
        return None

    def content(self, copy: Copy) -> ConfigFile:
        task = copy.task
        self.walk.assumptions += self._doubts_about(copy)
        name = posixpath.basename(copy.dest)
        if "content" in task.arguments:
            content = copy.scope.expand(task.arguments["content"])
            text = texts.to_json(content) if isinstance(content, dict | list) else str(content)
            written_in = self.files.read(task.file)
            return ConfigFile(name=name, text=text, upload=written_in and written_in.name, template_lines=[])
        src = copy.argument("src")
        path = copy.below or task.search.find(task.kind, src)
        if path is None:
            raise bad_input(f"It deploys {join(src)} as {copy.dest}, but the repository has no such file.", task.file)
        return self.made_from(path, name, copy.scope if task.module == "template" else None, task.search)

    def made_from(self, path: str, name: str, scope: Scope | None, search: Search) -> ConfigFile:
        """Read the file at this path. With a scope, it is rendered as a template."""
        if not (file := self.files.source(path)):
            raise bad_input("It is not a file.", path)
        if file.text.startswith(VAULT_HEADER):
            raise bad_input("The whole file is vault-encrypted, and TPV needs it.", file.name)
        if scope is None:
            return ConfigFile(name=name, text=file.text, upload=file.name)
        return rendering.render(file, scope, search.includes_of(path)).model_copy(update={"name": name})

    def job_conf(self) -> tuple[ConfigFile, bool] | None:
        """Return the job_conf, and whether the playbook itself deploys it. As in Galaxy, `job_config` beats a file."""
        scopes = self.walk.scopes[::-1]
        runs_galaxy_role = any(copy.dest and not copy.is_presumed for copy in self._copies) or len(scopes) > 1
        for scope in scopes:
            if inline := self._from_variable(scope, _INLINE):
                return inline, runs_galaxy_role
        named = (_path(scope, "{{ galaxy_config.galaxy.job_config_file | default('') }}") for scope in scopes)
        usual = (copy.dest for copy in self._copies if posixpath.basename(copy.dest) in _JOB_CONFS)
        for path in (*named, *usual):
            if path != "." and (copy := self.copy_to(path)):
                self.job_conf_folder = posixpath.dirname(copy.dest)
                return self.content(copy), not copy.is_presumed
        for scope in scopes:
            if inline := self._from_variable(scope, ["galaxy_job_config"]):
                return inline, runs_galaxy_role
        return None

    def _from_variable(self, scope: Scope, keys: list[str]) -> ConfigFile | None:
        try:
            with lacks.noting() as lacked:
                current: Any = scope.variable(keys[0])
            for key in keys[1:]:
                current = current.get(key) if isinstance(current, dict) else None
            current = lacks.for_use(current)
            if not current or current is missing or not isinstance(current, dict):
                return None
            lacks.notes.get().add(lacked)
            text = texts.to_nice_yaml(current)  # as the role writes it, which sorts the keys
        except Exception as error:
            layer = scope.layer_of(keys[0])
            raise rendering.failure(layer.file if layer and layer.file else keys[0], error) from error
        path, _ = lacks.paths.get(id(current), (".".join(keys), None))
        layer = scope.layer_of(path.partition(".")[0])
        file = self.files.read(layer.file) if layer and layer.file else None
        lines = lines_by_key(text, file.text, path.split(".")) if file else []
        return ConfigFile(name="job_conf.yml", text=text, upload=file and file.name, template_lines=lines)


def _path(scope: Scope, written: Any) -> str:
    """What is undefined is left out, here as in the job_conf, so that the two still agree."""
    with suppress(Exception), lacks.noting():
        return posixpath.normpath(str(scope.expand(written)))
    return "."


def _turns_of(tasks: list[Task], is_presumed: bool = False) -> Iterator[Copy]:
    for task in tasks:
        turns = []
        with suppress(Exception), lacks.noting():  # most tasks have nothing to do with TPV
            turns = list(task.turns())
        dest = next((task.arguments[name] for name in _DESTINATIONS if name in task.arguments), "")
        for turn in turns:
            scope = task.scope.plus(turn)
            yield Copy(task, scope, _path(scope, dest), is_presumed)
