"""The requests of the child that reads playbooks and renders templates."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from typing import Any

from pydantic import validate_call

from traces.documents.base import InputError, bad_input
from traces.documents.files import FromPlaybook, Upload
from traces.documents.repository import Assumption, Choice
from traces.engine.child.ansible import known_roles, pins
from traces.engine.child.ansible.files import YAML_ENDINGS, Files, join
from traces.engine.child.ansible.inventory import Inventory
from traces.engine.child.ansible.lookups import Search
from traces.engine.child.ansible.project import Play, Playbook
from traces.engine.child.ansible.roles import listed_roles
from traces.engine.child.ansible.server import Server
from traces.engine.child.ansible.tasks import as_list, if_known
from traces.engine.child.ansible.walk import Walk
from traces.engine.child.templates import lacks, rendering
from traces.engine.child.templates.scope import Scope
from traces.engine.child.templates.variable_files import Layer, read_variables

_HINT = re.compile(
    r"galaxyproject[._-]galaxy\b|ansible-galaxy\b|job_conf|job_rules|tpv|perspective|vortex", re.IGNORECASE
)
Action = Callable[..., FromPlaybook]


def _no_lookups(*args: Any, **kwargs: Any) -> None:
    raise ValueError("lookups need the playbook. Give the whole repository, or use a variable in its place")


_WITHOUT_PLAYBOOK = Layer({"ansible_managed": "Ansible managed"} | dict.fromkeys(("lookup", "query", "q"), _no_lookups))


def _answering(action: Action) -> Callable[..., Iterator[FromPlaybook]]:
    action = validate_call(action)  # the arguments arrive as JSON

    @wraps(action)
    def answer(session: "Session", **arguments: Any) -> Iterator[FromPlaybook]:
        with lacks.noting(session.has_vault) as notes:
            try:
                message = action(session, **arguments)
            except InputError as error:
                message = FromPlaybook(problems=error.problems)
            except Exception as error:  # a playbook in a shape that Ansible would refuse too
                message = FromPlaybook(problems=rendering.failure(session.playbook, error).problems)
            message.vaulted = sorted(notes.vaulted(message.file.text if message.file else ""))
            message.undefined = notes.problems()
        if session.server:
            message.assumptions = session.server.walk.assumptions
        yield message

    return answer


class Session:
    def __init__(self, converse: Callable[[bytes], bytes]) -> None:
        self.files = Files(converse)
        self.given = Scope([])
        self.server: Server | None = None
        self.playbook = ""
        self._inventory = cache(lambda path: Inventory(self.files, path))

    @property
    def has_vault(self) -> bool:
        scopes = self.server.walk.scopes if self.server else [self.given]
        return any(scope.has_vault for scope in scopes)

    @property
    def _server(self) -> Server:
        assert self.server
        return self.server

    @_answering
    def start(self, variable_files: list[Upload], variables: dict[str, str]) -> FromPlaybook:
        """Start anew, so that the parent hears of every file that is needed from here on."""
        self.files.forget()
        self._inventory.cache_clear()
        self.server = None
        self.given = Scope([read_variables(file.name, file.text) for file in variable_files], variables)
        return FromPlaybook()

    @_answering
    def render(self, template: Upload) -> FromPlaybook:
        """Render a template that was given without its playbook."""
        scope = Scope([_WITHOUT_PLAYBOOK, *self.given.layers], self.given.typed)
        return FromPlaybook(file=rendering.render(template, scope, self.files.read))

    @_answering
    def candidates(self, playbooks: list[str], wanted: Choice, only_likely: bool) -> FromPlaybook:
        """Return each playbook with each host that it could give a TPV config."""
        if wanted.playbook:
            return FromPlaybook(choices=list(self._candidates(wanted, wanted.playbook, only_likely)))
        found: list[Choice] = []
        for name in playbooks:
            with suppress(InputError):
                found += self._candidates(wanted, name, only_likely)
        return FromPlaybook(choices=found)

    def _candidates(self, wanted: Choice, name: str, only_likely: bool) -> Iterator[Choice]:
        playbook = Playbook(self.files, name)
        plays = [play for play in playbook.plays if not only_likely or self._is_likely(play, playbook)]
        if wanted.inventory:
            inventories = [wanted.inventory]
        elif plays:
            inventories = playbook.inventories()
        else:
            return
        found = []
        for path in inventories:
            inventory = self._inventory(path)
            hosts = dict.fromkeys(host for play in plays for host in inventory.matching(self._pattern(play)))
            found += [Choice(playbook=name, inventory=path, host=host) for host in hosts]
        if plays and not any(self._inventory(path).hosts for path in inventories):
            named = [wanted.host] if wanted.host else self._with_host_vars(name)
            found = [Choice(playbook=name, host=host) for host in named] or [Choice(playbook=name)]
        yield from (choice for choice in found if wanted.host in (None, choice.host))

    def _with_host_vars(self, playbook: str) -> list[str]:
        names = self.files.names(join(playbook, "..", "host_vars"))
        return [posixpath.splitext(name)[0] if name.endswith(YAML_ENDINGS) else name for name in names]

    def _is_likely(self, play: Play, playbook: Playbook) -> bool:
        if _HINT.search(str({key: value for key, value in play.written.items() if key not in ("name", "hosts")})):
            return True
        for role in playbook.roles_for(play).with_dependencies(listed_roles(play.written.get("roles"))):
            tasks = self.files.matching(join(role.folder, "tasks", "*")) if role.folder else []
            if known_roles.named(role.name) or any(_HINT.search(str(self.files.read(path))) for path in tasks):
                return True
        return False

    def _pattern(self, play: Play) -> str:
        """All hosts, if only Ansible's command line says which."""
        scope = Scope([Layer(play.written.get("vars") or {}), *self.given.layers], self.given.typed)
        return if_known(lambda: ",".join(map(str, as_list(scope.expand(play.written["hosts"]))))) or "all"

    @_answering
    def open(self, choice: Choice) -> FromPlaybook:
        self.server = None
        self.playbook = choice.playbook or ""
        host = choice.host or ""
        playbook = Playbook(self.files, self.playbook)
        inventory = self._inventory(choice.inventory) if choice.inventory else self._made_up(playbook, host)
        plays = [play for play in playbook.plays if host in inventory.matching(self._pattern(play))]
        if not plays:
            raise bad_input(f"No play is for the host {host}.", self.playbook)
        walk = Walk(playbook, inventory, host, self.given)
        if not choice.inventory:
            walk.assumptions.append(Assumption(kind="no-inventory", subject=", ".join(inventory.groups_of(host))))
        if playbook.is_made_up:
            walk.assumptions.append(Assumption(kind="no-playbook"))
        for play in plays:
            walk.through(play)
        self.server = Server(walk)
        return FromPlaybook()

    @_answering
    def tpv(self) -> FromPlaybook:
        return FromPlaybook(tpv=pins.of(self._server.walk))

    def _made_up(self, playbook: Playbook, host: str) -> Inventory:
        inventory = Inventory(self.files, None)
        likely = [play for play in playbook.plays if self._is_likely(play, playbook)] or playbook.plays
        for group in re.findall(r"(?<![!\w.-])[\w.-]+", ",".join(map(self._pattern, likely))):
            inventory.add_host(group, host, {})
        return inventory

    @_answering
    def job_conf(self) -> FromPlaybook:
        found = self._server.job_conf()
        return FromPlaybook(file=found[0], is_deployed=found[1]) if found else FromPlaybook()

    @_answering
    def file_at(self, path: str, with_content: bool) -> FromPlaybook:
        server = self._server
        copy = server.copy_to(path) or server.copy_to(posixpath.join(server.job_conf_folder, path))
        if copy is None:
            return FromPlaybook()
        return FromPlaybook(file=server.content(copy) if with_content else None, is_deployed=not copy.is_presumed)

    @_answering
    def made_from(self, path: str) -> FromPlaybook:
        """Read a file that no task is known to deploy."""
        scope = self._server.walk.scopes[-1] if path.endswith(".j2") else None
        name = posixpath.basename(path).removesuffix(".j2")
        search = Search(self.files, (join(self._server.walk.playbook.path, ".."),))
        return FromPlaybook(file=self._server.made_from(path, name, scope, search))
