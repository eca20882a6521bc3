"""Renders templates that were given without their playbook."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from traces.documents.base import InputError
from traces.documents.files import Rendered, Upload
from traces.engine.child.templates import lacks, rendering
from traces.engine.child.templates.scope import Scope
from traces.engine.child.templates.variable_files import Layer, read_variables


def _no_lookups(*args: Any, **kwargs: Any) -> None:
    raise ValueError("lookups need the playbook. Give the whole repository, or use a variable in its place")


_BUILT_IN = Layer({"ansible_managed": "Ansible managed"} | dict.fromkeys(("lookup", "query", "q"), _no_lookups))


class Session:
    def render(
        self,
        wanted: list[str],
        uploads: list[dict[str, str]],
        variable_files: list[dict[str, str]],
        variables: dict[str, str],
    ) -> Iterator[Rendered]:
        templates = {upload["name"]: Upload(name=upload["name"], text=upload["text"]) for upload in uploads}

        def find(name: str) -> Upload | None:
            found = [path for path in templates if f"/{path}".endswith(f"/{PurePosixPath(name)}")]
            return templates[found[0]] if len(found) == 1 else None

        try:
            scope = Scope(
                [_BUILT_IN, *(read_variables(file["name"], file["text"]) for file in variable_files)], variables
            )
            with lacks.noting(scope.has_vault) as notes:
                files = {name: rendering.render(templates[name], scope, find) for name in wanted}
        except InputError as error:
            yield Rendered(problems=error.problems)
        else:
            vaulted = notes.vaulted("\n".join(file.text for file in files.values()))
            yield Rendered(files=files, vaulted=sorted(vaulted), problems=notes.problems())
