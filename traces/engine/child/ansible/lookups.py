"""Ansible's lookups, as far as they read the repository."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from jinja2.utils import missing

from traces.documents.files import Upload
from traces.engine.child.ansible.files import Files, absolute, join
from traces.engine.child.templates import lacks, rendering
from traces.engine.child.templates.scope import Later, Scope
from traces.engine.child.templates.structures import flatten


@dataclass(frozen=True)
class Search:
    """Where a task looks for a relative path: in its role, beside its file, and beside its playbook."""

    files: Files
    folders: tuple[str, ...]

    def paths(self, kind: str, name: str) -> Iterator[str]:
        for folder in self.folders:
            if name.split("/")[0] != kind:
                yield join(folder, kind, name)
            yield join(folder, name)

    def find(self, kind: str, name: str) -> str | None:
        return self.files.first(self.paths(kind, name))

    def read(self, kind: str, name: str) -> Upload | None:
        return self.files.read(*self.paths(kind, name))

    def includes_of(self, template: str) -> rendering.Finder:
        within = Search(self.files, (*self.folders, join(template, "..")))
        return lambda name: within.read("templates", name)


class Lookups:
    def __init__(self, search: Search, scope: Scope, kind: str = "files") -> None:
        self.search = search
        self.scope = scope
        self.kind = kind  # first_found looks where its task's module would

    def query(self, name: str, *terms: Any, errors: str = "strict", **options: Any) -> list[Any]:
        plugin: Callable[..., list[Any]] | None = getattr(self, f"_{name.removeprefix('ansible.builtin.')}", None)
        if name.startswith("_") or not plugin:
            raise ValueError(f"the lookup {name} needs more than the repository. Use a variable in its place")
        try:
            return plugin(list(terms), **options)
        except FileNotFoundError:
            if errors == "strict":
                raise
            return []

    def lookup(self, name: str, *terms: Any, wantlist: bool = False, **options: Any) -> Any:
        found = self.query(name, *terms, **options)
        if wantlist or not found:
            return found if wantlist or options.get("errors", "strict") == "strict" else None
        if all(isinstance(item, str) for item in found):
            return ",".join(found)
        return found[0] if len(found) == 1 else found

    def _needed(self, kind: str, name: Any) -> Upload:
        if not (file := self.search.read(kind, str(name))):
            raise FileNotFoundError(f"it looks up {name}, which is not in the repository")
        lacks.notes.get().texts[file.name] = file.text
        return file

    def _file(self, terms: list[Any], rstrip: bool = True, lstrip: bool = False) -> list[str]:
        texts: list[str] = []
        for file in (self._needed("files", term) for term in terms):
            text = file.text.rstrip() if rstrip else file.text
            if text.startswith("$ANSIBLE_VAULT"):
                texts.append(lacks.Placeholder.of(file.name))
            else:
                texts.append(text.lstrip() if lstrip else text)
        return texts

    def _template(self, terms: list[Any], template_vars: dict[str, Any] | None = None) -> list[str]:
        scope = self.scope.plus(template_vars or {})
        templates = (self._needed("templates", term) for term in terms)
        return [rendering.text_of(template, scope, self.search.includes_of(template.name)) for template in templates]

    def _first_found(self, terms: list[Any], **options: Any) -> list[str]:
        wanted = []
        for term in flatten(terms) or [{}]:
            options |= term if isinstance(term, dict) else {}
            names = flatten([options.get("files", [])]) if isinstance(term, dict) else [term]
            folders = flatten([options.get("paths", [])]) or ["."]
            wanted += [f"{folder}/{name}".removeprefix("./") for folder in folders for name in names]
        for name in wanted:
            if path := self.search.find(self.kind, name):
                return [absolute(path)]
        if options.get("skip"):
            return []
        raise FileNotFoundError(f"none of {', '.join(wanted)} is in the repository")

    def _fileglob(self, terms: list[Any]) -> list[str]:
        found: list[str] = []
        for term in flatten(terms):
            matches = map(self.search.files.matching, self.search.paths("files", str(term)))
            found += map(absolute, next(filter(None, matches), []))
        return found

    def _vars(self, terms: list[Any], default: Any = missing) -> list[Any]:
        values = {str(term): self.scope.variable(str(term)) for term in terms}
        values = {name: default if value is missing else value for name, value in values.items()}
        return [lacks.Noted(name=name) if value is missing else value for name, value in values.items()]

    def _items(self, terms: list[Any]) -> list[Any]:
        return [item for term in terms for item in (term if isinstance(term, list) else [term])]

    def _list(self, terms: list[Any]) -> list[Any]:
        return terms

    def _dict(self, terms: list[Any]) -> list[Any]:
        return [{"key": key, "value": value} for term in terms for key, value in term.items()]


def functions(search: Search) -> dict[str, Later]:
    query = Later(lambda scope: Lookups(search, scope).query)
    return {"lookup": Later(lambda scope: Lookups(search, scope).lookup), "query": query, "q": query}
