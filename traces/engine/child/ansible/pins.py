"""The version of TPV that a playbook installs."""

import re
from collections.abc import Iterator

from jinja2.utils import missing

from traces.documents.base import Location
from traces.documents.tpv import PIN_VARIABLES, Tpv, pinned
from traces.engine.child.ansible.tasks import as_list, if_known
from traces.engine.child.ansible.walk import Walk
from traces.engine.child.templates.scope import Scope

_REQUIREMENT = re.compile(r"total[-_]perspective[-_]vortex(?:\[\w+\])?(.*)", re.IGNORECASE)
_PACKAGES = "galaxy_additional_venv_packages"


def of(walk: Walk) -> Tpv | None:
    """What pip is told counts first, and the last such task most."""
    return next((pinned(version, _place(walk, version, file)) for version, file in _named(walk)), None)


def _named(walk: Walk) -> Iterator[tuple[str, str | None]]:
    for task in reversed(walk.installs):
        for turn in task.known_turns():
            scope = task.scope.plus(turn)
            for wanted in _requirements(scope, task.arguments.get("name")):
                yield wanted or _text(scope, task.arguments.get("version")) or "any version", task.file
    for scope in reversed(walk.scopes):
        for name in (_PACKAGES, *PIN_VARIABLES):
            layer = scope.layer_of(name)
            written = f"{{{{ {name} }}}}"
            found = _requirements(scope, written) if name == _PACKAGES else [_text(scope, written)]
            yield from ((version, layer.file) for version in found if layer and version)


def _text(scope: Scope, written: object) -> str:
    value = if_known(lambda: scope.expand(written)) if written is not None else None
    return "" if value is None or value is missing else if_known(lambda: str(value)) or ""


def _requirements(scope: Scope, written: object) -> list[str]:
    """Return what follows TPV's name in each."""

    def listed() -> list[str]:
        return [str(item) for item in as_list(scope.expand(written))]

    texts = (part for text in if_known(listed) or () for part in re.split(r"""['"]|,\s*(?=[A-Za-z])|\n""", text))
    found = filter(None, map(_REQUIREMENT.search, texts))
    return [requirement[1].strip().removeprefix("==").strip() for requirement in found]


def _place(walk: Walk, version: str, file: str | None) -> Location | None:
    """Find where the number stands, which may be a variable that the task only reads."""
    scopes = reversed(walk.scopes)
    holders = [layer.file for scope in scopes for name in PIN_VARIABLES if (layer := scope.layer_of(name))]
    for path in filter(None, (file, *holders)):
        upload = walk.files.read(path)
        for number, line in enumerate(upload.text.splitlines() if upload else (), 1):
            if upload and version in line.partition("#")[0] and re.search("tpv|vortex|version", line):
                return Location(file=upload.name, line=number)
    return Location(file=file) if file else None
