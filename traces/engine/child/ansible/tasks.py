"""One task, with the variables that hold for it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from traces.documents.repository import Assumption
from traces.engine.child.ansible.lookups import Lookups, Search
from traces.engine.child.templates import lacks
from traces.engine.child.templates.scope import Later, Scope

T = TypeVar("T")
EDITING = ("lineinfile", "blockinfile", "replace")
MODULES = (
    *EDITING,
    "group_by",
    "copy",
    "template",
    "pip",
    "set_fact",
    "include_vars",
    "include_tasks",
    "import_tasks",
    "include_role",
    "import_role",
)
_SPELLINGS = {prefix + name: name for name in MODULES for prefix in ("", "ansible.builtin.", "ansible.legacy.")}
_SPELLINGS["include"] = "include_tasks"
_KINDS = {"template": "templates", "include_vars": "vars"}
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


def module_of(written: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """Return the task's module and arguments, if it bears on the config. A lone argument is called `file`."""
    key = next((key for key in written if key in _SPELLINGS), None)
    if key is None:
        return None
    given = written[key]
    arguments = given if isinstance(given, dict) else _from_line(str(given or ""))
    more = written.get("args")
    return _SPELLINGS[key], (more if isinstance(more, dict) else {}) | arguments


def _from_line(line: str) -> dict[str, Any]:
    """Parse arguments such as `src=a.j2 dest={{ folder }}/a`."""
    expressions = iter(_EXPRESSION.findall(line))
    arguments = {}
    for word in _WORD.findall(_EXPRESSION.sub("\0", line)):
        name, _, value = word.partition("=") if "=" in word else ("file", "", word)
        arguments[name] = re.sub("\0", lambda _: next(expressions, ""), value.strip("'\""))
    return arguments


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def if_known(work: Callable[[], T]) -> T | None:
    """Return the result, or None if it depends on something that only a real run would know."""
    with lacks.noting(has_vault=False) as lacked:
        try:
            result = work()
        except Exception:  # anything that an expression can raise
            return None
    return None if lacked.undefined or lacked.steered_by else result


def settled(value: Any) -> Later:
    """Ansible does not treat a result as a template again."""
    return Later(lambda scope: copied(value))


def copied(value: Any) -> Any:
    """Copy a value for one scope, so that what a template appends to it does not outlast the template."""
    if type(value) is list:
        return [copied(item) for item in value]
    if type(value) is not dict:
        return value
    copy = {key: copied(item) for key, item in value.items()}
    if id(value) in lacks.paths:
        lacks.paths[id(copy)] = lacks.paths[id(value)][0], copy
    return copy


@dataclass
class Task:
    module: str
    arguments: dict[str, Any]
    written: dict[str, Any]
    conditions: list[Any]  # its own, and those of the blocks and roles around it
    scope: Scope
    search: Search
    file: str
    delegate: Any = None

    @property
    def kind(self) -> str:
        """Return the folder in which its module looks for files."""
        return _KINDS.get(self.module, "files")

    def turns(self) -> Iterator[dict[str, Any]]:
        """Return the loop's variable, for each time that the task runs."""
        key = next((key for key in map(str, self.written) if key == "loop" or key.startswith("with_")), None)
        if key is None:
            yield {}
            return
        items = lacks.for_use(self.scope.expand(self.written[key]))
        if key != "loop":
            items = Lookups(self.search, self.scope, self.kind).query(key.removeprefix("with_"), *as_list(items))
        name = (self.written.get("loop_control") or {}).get("loop_var", "item")
        yield from ({name: settled(item)} for item in items)

    def runs_on(self, host: str, scope: Scope) -> bool:
        return self.delegate is None or if_known(lambda: scope.expand(self.delegate)) == host

    def overwrites(self, scope: Scope) -> bool:
        force = if_known(lambda: scope.expand(self.arguments.get("force", True)))
        return str(force).lower() not in ("false", "no", "off", "0")

    def applies(self, scope: Scope) -> bool:
        return all(map(scope.holds, self.conditions))

    def known_turns(self) -> Iterator[dict[str, Any]]:
        """Return the turns without those that are known to be skipped."""
        for turn in if_known(lambda: list(self.turns())) or ():
            if self.may_apply(self.scope.plus(turn)):
                yield turn

    def verdicts(self, scope: Scope) -> Iterator[tuple[Any, bool | None]]:
        for condition in self.conditions:
            yield condition, if_known(lambda: scope.holds(condition))  # noqa: B023

    def open_conditions(self, scope: Scope) -> Iterator[Assumption]:
        for condition, verdict in self.verdicts(scope):
            if verdict is None:
                yield Assumption(kind="condition", subject=str(condition), detail=self.file)

    def may_apply(self, scope: Scope) -> bool:
        return all(verdict is not False for _, verdict in self.verdicts(scope))
