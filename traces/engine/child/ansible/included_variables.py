"""`include_vars`. Most bear on other things than TPV, so a doubt is told only if a variable of theirs is read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from jinja2.utils import missing

from traces.documents.base import InputError
from traces.documents.repository import Assumption
from traces.engine.child.ansible.files import join
from traces.engine.child.ansible.tasks import Task
from traces.engine.child.templates.scope import Later, Scope
from traces.engine.child.templates.variable_files import Layer

Tell = Callable[[Iterable[Assumption]], None]


def of(task: Task, scope: Scope, arguments: dict[str, str] | None, tell: Tell) -> Iterator[Layer]:
    """There are no `arguments` where they hang on what only a real run knows."""
    arguments = arguments or {}
    named = arguments.get("file") or arguments.get("dir")
    path = task.search.find("vars", named) if named else None
    if not path:
        yield from _not_found(task, named, tell)
        return
    layers = task.search.files.variables(path)
    if "name" in arguments:
        values = {name: value for layer in layers for name, value in layer.values.items()}
        layers = [Layer({arguments["name"]: values})]
    doubts = list(task.open_conditions(scope))
    for layer in layers:
        yield layer
        if doubts:
            yield _telling(layer, doubts, tell)


def _not_found(task: Task, named: str | None, tell: Tell) -> Iterator[Layer]:
    written = named or str(task.arguments.get("file") or task.arguments.get("dir"))
    doubts = [Assumption(kind="variables-missing", subject=written, detail=task.file)]
    possible: list[Layer] = []
    if not named:
        with suppress(InputError):
            possible = task.search.files.variables(join(task.search.folders[0], "vars"))
    if not possible:
        tell(doubts)
    for layer in possible:
        yield _telling(layer, doubts, tell)


def _telling(layer: Layer, doubts: list[Assumption], tell: Tell) -> Layer:
    """It has the same names, and leaves each to the layers below it."""

    def read(scope: Scope) -> Any:
        tell(doubts)
        return missing

    return Layer(dict.fromkeys(layer.values, Later(read)), layer.file)
