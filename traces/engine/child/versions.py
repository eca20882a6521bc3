"""Puts another TPV in the place of the bundled one. That happens once the child is confined, so that its code is."""

import base64
import gc
import importlib
import sys
from collections.abc import Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from traces.documents.base import InputError, Problem
from traces.documents.config import Loaded, ParsedYaml
from traces.documents.tpv import Tpv
from traces.engine.child import chance, fields, output, outside, session, yaml_reader
from traces.engine.child.tpv import entry_point

_CHILD = Path(__file__).parent
# These hold on to TPV's classes, and are imported anew.
_BOUND_TO_TPV = ("tpv", "watchers", "session", "mapping", "exploring", "equal_jobs")


class _Remembered(MetaPathFinder, Loader):
    """Our own modules, whose files are unreadable by the time that they are needed again."""

    def __init__(self) -> None:
        self.code = {}
        for path in _CHILD.rglob("*.py"):
            parts = path.relative_to(_CHILD).with_suffix("").parts
            if parts[0] in _BOUND_TO_TPV:
                name = ".".join([str(__package__), *parts]).removesuffix(".__init__")
                self.code[name] = SourceFileLoader(name, str(path)).get_code(name), path

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.code:
            return None
        file = self.code[name][1]
        within: list[str] | None = [] if file.name == "__init__.py" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=within)

    def exec_module(self, module: ModuleType) -> None:
        exec(self.code[module.__name__][0] or "", vars(module))


# The fork server does these once for all its children. The first YAML makes ruamel compile its patterns.
_REMEMBERED = _Remembered()
yaml_reader.parse_and_pack("a: [b, 1, 1.5, true, null, max]")


class Session:
    def __init__(self) -> None:
        chance.watch_draws()
        outside.watch_the_outside()
        output.silence()
        self._session = session.Session()

    def __getattr__(self, action: str) -> Any:
        return getattr(self._session, action)

    def parse(self, text: str) -> Iterator[ParsedYaml]:
        gc.disable()  # until the load has ended
        yield ParsedYaml(packed=yaml_reader.parse_and_pack(text))

    def load(self, tpv: dict[str, Any], wheel: str | None, parsed: list[str], **config: Any) -> Iterator[Loaded]:
        yaml_reader.parsed_before.update(zip((file["text"] for file in config["files"]), parsed, strict=False))
        wanted = Tpv(**tpv)
        try:
            if wheel:
                self._switch(wanted, base64.b64decode(wheel))
        except InputError as error:
            yield Loaded(problems=error.problems)
        except Exception as error:
            message = f"TPV {wanted.label} cannot be run here: {type(error).__name__}: {fields.text(error)[:300]}."
            yield Loaded(problems=[Problem(message=message, needs="tpv", subject=wanted.version)])
        else:
            yield from self._session.load(**config)

    def _switch(self, tpv: Tpv, wheel: bytes) -> None:
        path = Path.cwd() / "tpv.zip"
        path.write_bytes(wheel)
        sys.path.insert(0, str(path))
        _forget("tpv")
        if not tpv.has_adapter:
            self._session.make_mapper = entry_point.mapper_for(tpv.version)
            return
        for name in _BOUND_TO_TPV:
            _forget(f"{__package__}.{name}")
            vars(sys.modules[str(__package__)]).pop(name, None)
        sys.meta_path.insert(0, _REMEMBERED)
        self._session = importlib.import_module(session.__name__).Session()


def _forget(package: str) -> None:
    for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
        del sys.modules[name]
