"""Goes through a playbook for one host, and notes each task that puts a file on it."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from jinja2.utils import missing

from traces.documents.repository import Assumption
from traces.engine.child.ansible import included_variables, known_roles, lookups
from traces.engine.child.ansible.files import absolute, join, spellings
from traces.engine.child.ansible.inventory import Inventory
from traces.engine.child.ansible.lookups import Search
from traces.engine.child.ansible.project import Play, Playbook
from traces.engine.child.ansible.roles import Role, listed_roles
from traces.engine.child.ansible.tasks import EDITING, Task, as_list, copied, if_known, module_of, settled
from traces.engine.child.templates import lacks
from traces.engine.child.templates.scope import Later, Scope
from traces.engine.child.templates.variable_files import Layer

DEEPEST_INCLUDE = 20


@dataclass(frozen=True)
class _Around:
    """What a task takes from the roles, blocks and includes that it stands in."""

    file: str
    role: Role | None = None
    variables: tuple[Layer, ...] = ()
    parameters: tuple[Layer, ...] = ()
    conditions: tuple[Any, ...] = ()
    delegate: Any = None
    depth: int = 0


class _HostVariables(Mapping[str, Any]):
    """`hostvars`, and within it the variables of one host."""

    def __init__(self, names: list[str], get: Any) -> None:
        self._names = names
        self._get = cache(get)

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._get(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Walk:
    def __init__(self, playbook: Playbook, inventory: Inventory, host: str, given: Scope) -> None:
        """`given` are the admin's own variables, which stand where Ansible's `--extra-vars` do."""
        self.files = playbook.files
        self.playbook = playbook
        self.inventory = inventory
        self.host = host
        self.given = given
        self.copies: list[Task] = []
        self.edits: list[Task] = []
        self.installs: list[Task] = []
        # Those of the known roles as if each play had them, since another playbook may run the role.
        self.presumed_copies: list[Task] = []
        self.scopes: list[Scope] = []  # at each known role, and at the end of each play
        self.tpv_lint_scopes: list[Scope] = []
        self.assumptions: list[Assumption] = []
        self._included: tuple[Layer, ...] = ()
        self._facts: tuple[Layer, ...] = ()

    def through(self, play: Play) -> None:
        self._play = play
        self._roles = self.playbook.roles_for(play)
        self._of_play = [*self.inventory.layers(self.host, play.folder), _layer(play.written, play.file)]
        self._defaults = [known_roles.DEFAULTS]
        self._role_variables: list[Layer] = []
        around = _Around(play.file)
        listed = list(self._roles.with_dependencies(self._by_their_names(play.written.get("roles"), around)))
        self._defaults += (layer for role in listed for layer in role.defaults)
        self._role_variables = [layer for role in listed for layer in role.variables]
        for names in as_list(play.written.get("vars_files")):
            self._add_variable_file(as_list(names), around)
        self._tasks(play.written.get("pre_tasks"), around)
        for role in listed:
            self._role(role, around)
        self._tasks(play.written.get("tasks"), around)
        self._tasks(play.written.get("post_tasks"), around)
        self.scopes.insert(0, self._scope(around))
        presumed = (written for role in known_roles.ROLES for written in role.tasks)
        self.presumed_copies += filter(None, (self._task(written, around) for written in presumed))

    def _assume(self, kind: str, subject: object, file: str) -> None:
        self.assumptions.append(Assumption(kind=kind, subject=str(subject), detail=file))

    def _by_their_names(self, listed: Any, around: _Around) -> Iterator[Role]:
        for role in listed_roles(listed):
            name = if_known(partial(self._scope(around).expand, role.name))
            if name is None:
                self._assume("not-followed", role.name, around.file)
            else:
                yield replace(role, name=str(name))

    def _add_variable_file(self, names: list[Any], around: _Around) -> None:
        """Add the first of these files that exists."""
        scope = self._scope(around)
        for name in names:
            path = if_known(lambda: self._search(around).find("vars", str(scope.expand(name))))  # noqa: B023
            if path:
                self._of_play += self.files.variables(path, may_be_list=True)
                return
        self._assume("variables-missing", names[0], around.file)

    def _search(self, around: _Around) -> Search:
        role = [around.role.folder] if around.role and around.role.folder else []
        return Search(self.files, tuple(dict.fromkeys([*role, posixpath.dirname(around.file), self._play.folder])))

    def _scope(self, around: _Around) -> Scope:
        role = around.role
        layers = [
            Layer({"ansible_managed": self.playbook.managed_note} | lookups.functions(self._search(around))),
            *self._defaults,
            *(role.defaults if role else ()),
            *self._of_play,
            *self._role_variables,
            *(role.variables if role else ()),
            *around.variables,
            *self._included,
            *self._facts,
            *around.parameters,
            self._magic(self.host, role),
            *self.given.layers,
        ]
        return Scope(layers, self.given.typed, self.playbook.merges_mappings)

    def _magic(self, host: str, role: Role | None = None) -> Layer:
        inventory = self.inventory
        values = {
            "playbook_dir": absolute(self._play.folder),
            "group_names": Later(lambda scope: sorted(inventory.groups_of(host))),
            "groups": Later(lambda scope: {name: inventory.members(name) for name in list(inventory.groups)}),
            "hostvars": Later(lambda scope: _HostVariables(list(inventory.hosts), self._variables_of)),
        }
        if host:
            values |= {"inventory_hostname": host, "inventory_hostname_short": host.partition(".")[0]}
        if inventory.folders:
            values["inventory_dir"] = absolute(inventory.folders[0])
        if role and role.folder:
            values |= {"role_path": absolute(role.folder), "role_name": role.name}
        return Layer(values)

    def _variables_of(self, host: str) -> _HostVariables:
        layers = [*self.inventory.layers(host, self._play.folder), self._magic(host), *self.given.layers]
        scope = Scope(layers, self.given.typed, self.playbook.merges_mappings)
        return _HostVariables(list({name: None for layer in layers for name in layer.values}), scope.variable)

    def _role(self, role: Role, around: _Around, tasks_from: str = "main") -> None:
        around = replace(
            around,
            role=role,
            parameters=(*around.parameters, Layer(role.parameters, around.file)),
            conditions=(*around.conditions, *role.conditions),
        )
        if known := known_roles.named(role.name):
            self.scopes.append(self._scope(around))
            if known is known_roles.TPV_LINT:
                self.tpv_lint_scopes.append(self.scopes[-1])
            self._tasks(known.tasks, replace(around, conditions=(*around.conditions, known.when)))
        elif role.folder:
            self._tasks_in(self.files.first(spellings(join(role.folder, "tasks", tasks_from))), around)

    def _tasks_in(self, path: str | None, around: _Around) -> None:
        if path and around.depth < DEEPEST_INCLUDE:
            self._tasks(self.files.yaml(path), replace(around, file=path, depth=around.depth + 1))

    def _tasks(self, listed: Any, outer: _Around) -> None:
        for written in as_list(listed):
            if not isinstance(written, dict) or "never" in as_list(written.get("tags")):
                continue
            around = replace(
                outer,
                variables=(*outer.variables, _layer(written, outer.file)),
                conditions=(*outer.conditions, *as_list(written.get("when"))),
                delegate=written.get("delegate_to", outer.delegate),
            )
            self._tasks([*as_list(written.get("block")), *as_list(written.get("always"))], around)
            if task := self._task(written, around):
                self._follow(task, around)
            if isinstance(result := written.get("register"), str):
                self._facts += (Layer({result: settled(lacks.Unusable.unknown(result))}),)

    def _task(self, written: dict[str, Any], around: _Around) -> Task | None:
        if not (module := module_of(written)):
            return None
        conditions = list(dict.fromkeys(map(_hashable, (*around.conditions, *as_list(written.get("when"))))))
        scope = self._scope(around)
        return Task(*module, written, conditions, scope, self._search(around), around.file, around.delegate)

    def _follow(self, task: Task, around: _Around) -> None:
        if task.module in ("copy", "template"):
            self.copies.append(task)
        elif task.module in EDITING:
            self.edits.append(task)
        elif task.module == "group_by":
            self._assume("grouped", task.arguments.get("key"), task.file)
        elif task.module == "pip":
            self.installs.append(task)
        elif task.module == "set_fact":
            self._facts += (_facts_of(task),)
        else:
            for turn in task.known_turns():
                self._include(task, turn, around)

    def _include(self, task: Task, turn: dict[str, Any], around: _Around) -> None:
        scope = task.scope.plus(turn)
        named = if_known(lambda: {key: str(scope.expand(value)) for key, value in task.arguments.items()})
        if task.module == "include_vars":
            self._included += tuple(included_variables.of(task, scope, named, self.assumptions.extend))
            return
        if named is None:
            if not around.role:  # a role's own are nearly always one for each kind of system
                written = task.arguments.get("file") or task.arguments.get("name")
                self._assume("not-followed", written, task.file)
            return
        own = [_layer(task.written, task.file)] if task.module.startswith("include") else []
        around = replace(around, parameters=(*around.parameters, *own, Layer(turn)))
        if task.module.endswith("_tasks"):
            beside = Search(self.files, (posixpath.dirname(task.file), *task.search.folders))
            self._tasks_in(beside.find("tasks", named.get("file", "")), around)
            return
        for role in self._roles.with_dependencies(listed_roles([named.get("name")])):
            if task.module == "import_role" or named.get("public") == "True":
                self._defaults += role.defaults
                self._role_variables += role.variables
            tasks_from = named.get("tasks_from", "main") if role.name == named.get("name") else "main"
            self._role(role, around, tasks_from)


def _hashable(condition: Any) -> Any:
    return condition if isinstance(condition, str) else bool(condition)


def _layer(written: dict[str, Any], file: str) -> Layer:
    values = written.get("vars")
    return Layer(values if isinstance(values, dict) else {}, file)


def _facts_of(task: Task) -> Layer:
    """They are worked out only if something reads them."""
    written = {name: value for name, value in task.arguments.items() if name != "cacheable"}

    @cache
    def run() -> tuple[dict[str, Any], lacks.Notes]:
        facts: dict[str, Any] = {}
        with lacks.noting() as lacked:
            for turn in task.turns():
                scope = task.scope.plus({name: settled(value) for name, value in facts.items()} | turn)
                if task.applies(scope):
                    facts |= {name: scope.expand(value, name) for name, value in written.items()}
        return facts, lacked

    def fact(name: str) -> Later:
        def make(scope: Scope) -> Any:
            facts, lacked = run()
            lacks.notes.get().add(lacked)
            return copied(facts.get(name, missing))

        return Later(make)

    return Layer({name: fact(name) for name in written}, task.file)
