"""Roles, as a play lists them and as the repository holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from traces.engine.child.ansible import known_roles
from traces.engine.child.ansible.files import Files, join, spellings
from traces.engine.child.ansible.tasks import as_list
from traces.engine.child.templates.variable_files import Layer

_KEYWORDS = ("role", "name", "vars", "when", "tags", "become", "become_user", "environment", "delegate_to")


@dataclass(frozen=True)
class Role:
    name: str
    parameters: dict[str, Any]
    conditions: list[Any]
    variables: list[Layer]
    folder: str | None = None  # none for one that is installed from elsewhere
    defaults: list[Layer] = field(default_factory=list)


def listed_roles(listed: Any) -> Iterator[Role]:
    for entry in filter(None, as_list(listed)):
        written = entry if isinstance(entry, dict) else {"role": entry}
        yield Role(
            name=str(written.get("role") or written.get("name")),
            parameters={key: value for key, value in written.items() if key not in _KEYWORDS},
            conditions=as_list(written.get("when")),
            variables=[Layer(written["vars"])] if isinstance(written.get("vars"), dict) else [],
        )


@dataclass
class Roles:
    files: Files
    folders: list[str]

    def with_dependencies(self, roles: Iterator[Role], above: tuple[str, ...] = ()) -> Iterator[Role]:
        for role in roles:
            if role.name in above:
                continue
            if not (folder := self._folder_of(role.name)):
                yield role
                continue
            meta = self.files.yaml(*spellings(join(folder, "meta/main"))) or {}
            needed = listed_roles(meta.get("dependencies"))
            for dependency in self.with_dependencies(needed, (*above, role.name)):
                yield replace(dependency, conditions=[*role.conditions, *dependency.conditions])
            yield replace(
                role,
                folder=folder,
                defaults=self.files.variables(*spellings(join(folder, "defaults/main"))),
                variables=[*self.files.variables(*spellings(join(folder, "vars/main"))), *role.variables],
            )

    def _folder_of(self, name: str) -> str | None:
        """A known role is read from our table even where it is installed, so that a clone and a commit agree."""
        if known_roles.named(name):
            return None
        return self.files.first(join(folder, name) for folder in self.folders)
