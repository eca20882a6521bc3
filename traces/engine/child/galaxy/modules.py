"""Registers the few Galaxy modules that TPV and config code import."""

import importlib
import sys
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace
from typing import Any

import galaxy

from traces.documents import galaxy_tools
from traces.engine.child import gaps
from traces.engine.child.galaxy import model, world


class JobMappingException(Exception):
    def __init__(self, failure_message: str) -> None:
        super().__init__(failure_message)
        self.failure_message = failure_message


class JobNotReadyException(Exception):
    def __init__(self, job_state: str | None = None, message: str | None = None) -> None:
        super().__init__(message or "")
        self.job_state = job_state
        self.message = message


@dataclass(kw_only=True, eq=False)
class JobDestination:
    id: str | None = None
    url: str | None = None
    tags: list[str] | None = None
    runner: str | None = None
    legacy: bool = False
    converted: bool = False
    shell: str | None = None
    env: list[Any] = field(default_factory=list)
    resubmit: list[Any] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)


class _PartialModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        error = AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        raise error if name.startswith("_") else gaps.failure(error, "attribute", f"{self.__name__}.{name}")


def _register(name: str, *only_annotated: str, **members: object) -> None:
    module = sys.modules[name] = _PartialModule(name)
    vars(module).update({member: type(member, (), {}) for member in only_annotated}, **members)
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)


def import_without(name: str, *unneeded: str) -> None:
    """Config code that imports one of those itself still gets the real one."""
    for skipped in unneeded:
        vars(sys.modules.setdefault(skipped, _PartialModule(skipped))).update(rst_to_html=None)
    importlib.import_module(name)
    for skipped in unneeded:
        del sys.modules[skipped]


assert galaxy.__name__ in sys.modules
_register("galaxy.app", "UniverseApplication")
_register(
    "galaxy.tools",
    Tool=world.Tool,
    GALAXY_LIB_TOOLS_UNVERSIONED=list(galaxy_tools.ALWAYS_IN_GALAXY_PYTHON),
    __path__=[],
)
_register("galaxy.jobs", JobWrapper=world.JobWrapper, JobDestination=JobDestination, __path__=[])
_register("galaxy.jobs.mapper", JobMappingException=JobMappingException, JobNotReadyException=JobNotReadyException)
_register("galaxy.model", **model.CLASSES, JobState=model.JobState, __path__=[])
# An HTTP client and a documentation renderer, which take a fifth of the start-up and are never called.
import_without("galaxy.util", "galaxy.util.requests", "galaxy.util.rst_to_html")
_versions = importlib.import_module("galaxy.tool_util.version")
_parse_version = _versions.parse_version


def _parse_as_in_galaxy(version: object) -> object:
    """Galaxy pins a `packaging` that crashes on anything but text. Later ones take it for an old kind of version."""
    if not isinstance(version, str):
        raise TypeError(f"expected string or bytes-like object, got '{type(version).__name__}'")
    return _parse_version(version)


vars(_versions)["parse_version"] = _parse_as_in_galaxy


def register_idle_watcher() -> None:
    """TPV's entry point watches its files for changes."""
    idle = SimpleNamespace(watch_file=lambda *args, **kwargs: None, start=lambda: None)
    _register("galaxy.util.watcher", get_watcher=lambda *args, **kwargs: idle)
