"""A TPV without an adapter, called as Galaxy calls it.

Its answer has no cores or memory, so three methods that every release since 2.0 has are listened to, if they exist.
"""

import copy
import importlib
import inspect
import logging
import pkgutil
import re
import tempfile
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

from pydantic import ValidationError

from traces.documents.base import RESOURCES, InputError, Number, Problem
from traces.documents.config import Config, Definition, Dump
from traces.documents.decision import Edit
from traces.documents.files import Upload
from traces.documents.job import Job
from traces.documents.keys import KeyIndex
from traces.engine.child import fields, gaps
from traces.engine.child.galaxy import modules, world
from traces.engine.child.galaxy.stand_in import StandIn
from traces.engine.child.tpv import origins
from traces.engine.child.tpv.as_written import AsWritten
from traces.engine.child.tpv.events import Entity, Listener, Ranking

_GALAXY_PASSES = ("app", "tool", "user", "job", "job_wrapper", "resource_params", "workflow_invocation_uuid")
_RULE = "map_tool_to_destination"
_MAPPER = "tpv.core.mapper:EntityToDestinationMapper"
_DUMP = "TPV {} is not one that Vortex UI can look into, so its merged config is not known."


class Watcher(Listener, Protocol):
    """A listener that also tells what it has heard, since an unknown TPV may not send every event."""

    final: Entity | None

    @property
    def skip_rules(self) -> Collection[str]: ...


def mapper_for(version: str) -> Callable[[list[Upload], bool], "EntryPoint"]:
    modules.register_idle_watcher()
    function = _galaxys_rule()
    return lambda files, plain: EntryPoint(function, files, version)


def _galaxys_rule() -> Callable[..., Any]:
    """Galaxy looks through the modules of the package that `rules_module` names."""
    rules = importlib.import_module("tpv.rules")
    for found in pkgutil.iter_modules(rules.__path__, "tpv.rules."):
        function: Callable[..., Any] | None = getattr(importlib.import_module(found.name), _RULE, None)
        if function:
            return function
    raise ImportError(f"tpv.rules has no {_RULE}")


def _listen(owner: str, name: str, hook: Callable[..., Any]) -> bool:
    module, _, class_name = owner.partition(":")
    with suppress(ImportError, AttributeError):
        holder = importlib.import_module(module)
        holder = getattr(holder, class_name) if class_name else holder
        original = getattr(holder, name)
        setattr(holder, name, lambda *args, **kwargs: hook(original, *args, **kwargs))
        return True
    return False


class EntryPoint:
    """In the place of `Mapper`."""

    shares_objects = False
    has_steps = False

    def __init__(self, function: Callable[..., Any], files: list[Upload], version: str) -> None:
        logging.getLogger("tpv.core.entities").setLevel(logging.CRITICAL)
        self.version = version
        self.loaded = self
        self._written = AsWritten(files, version)
        self.lines = self._written.lines
        self._keys = {
            kind: KeyIndex([entry.key for entry in self._written.config.of_kind(kind)])
            for kind in ("tools", "roles", "users")
        }
        self._function = function
        self._accepts = inspect.signature(function).parameters
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        self._paths = [str(folder / f"{number}.yml") for number in range(len(files))]
        for path, file in zip(self._paths, files, strict=True):
            Path(path).write_text(file.text, encoding="utf-8")
        self._listener: Watcher | None = None
        self._mapper: Any = None
        self._context: object = None
        self._new_store: Callable[[], object] | None = None
        self._layers: list[int] = []
        _listen(
            "tpv.core.helpers",
            "concurrent_job_count_for_tool",
            lambda _, *args, **kwargs: world.concurrent_job_count_for_tool(*args, **kwargs),
        )
        _listen(_MAPPER, "rank", self._rank)
        _listen(_MAPPER, "to_galaxy_destination", self._result)
        self._hears_rules = _listen("tpv.core.entities:Rule", "is_matching", self._rule)
        self._load(files)

    def _load(self, files: list[Upload]) -> None:
        """TPV loads its files at the first job, where a failure would pass for that job's."""
        gateway = importlib.import_module(self._function.__module__)
        if not (load := getattr(gateway, "load_destination_mapper", None)):
            return
        if "resource_pool_store" in inspect.signature(load).parameters:  # or TPV would try the site's own
            self._new_store = importlib.import_module("tpv.core.resource_pool").InMemoryAllocationStore
            load = partial(load, resource_pool_store=self._new_store())
        try:
            loaded = self._mapper = load(self._paths)
        except Exception as error:
            raise InputError(self._problem(error, self._file_at_fault(load, files))) from error
        self._context = getattr(loaded, "global_context", None)
        gateway.load_destination_mapper = lambda *args, **kwargs: loaded  # type: ignore[attr-defined]

    def _problem(self, error: Exception, file: str) -> Problem:
        """Pydantic quotes its input cut short, and half a secret would not be recognised and hidden."""
        said = f"{type(error).__name__}: {error}"
        if isinstance(error, ValidationError):
            said = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:10])
        code = (error.text or "").strip() if isinstance(error, SyntaxError) else ""
        line = next((number for number, text in enumerate(self.lines[file], 1) if code and code in text), None)
        return Problem(file=file, line=line, message=fields.text(f"TPV {self.version} cannot load it: {said}"))

    def _file_at_fault(self, load: Callable[..., Any], files: list[Upload]) -> str:
        for count, file in enumerate(files[:-1], 1):
            try:
                load(self._paths[:count])
            except Exception:
                return file.name
        return files[-1].name

    def describe(self) -> Config:
        return self._written.config

    def dump(self) -> Dump:
        return Dump(text=_DUMP.format(self.version) + "\n", data={"_note": _DUMP.format(self.version)})

    def entry_with_key(self, kind: str | None, key: str | None) -> Definition | None:
        return None

    def budgets(self, entity: Any) -> dict[str, dict[str, Number]]:
        return {}

    def edited(self, edits: list[Edit]) -> AbstractContextManager[None]:
        assert not edits, "its entities are not known"
        return nullcontext()

    def prepare(self, listener: Watcher, steps: object, recorded: object) -> None:
        self._listener = listener
        self._layers = self._layers_for(listener.question.job)
        # Before 3.1, what `execute` does to a job stays in this cache, and reaches later jobs.
        getattr(getattr(self._mapper, "inherit_matching_entities", None), "cache_clear", lambda: None)()
        if self._context:
            self._mapper.global_context = copy.deepcopy(self._context)
        if self._new_store and (pools := getattr(self._mapper, "resource_pools", None)):
            pools.store = self._new_store()
        listener.combined(self._stand_in(self._layers))

    def map(self, for_job: world.World) -> Any:
        assert self._listener
        question = self._listener.question
        if question.job.facts.context:
            raise gaps.NotOnThisTpv("an assumed context value")
        if question.job.facts.pools and self._new_store:
            raise gaps.NotOnThisTpv("an assumed load on a pool")
        if question.job.facts.rules and not self._hears_rules:
            raise gaps.NotOnThisTpv("an assumed result of a rule")
        if self._listener.skip_rules and not self._hears_rules:
            raise gaps.NotOnThisTpv("skipping a rule")
        offered = dict(zip(_GALAXY_PASSES, for_job.arguments, strict=False)) | {"tpv_config_files": self._paths}
        for_job.arguments[0].config = StandIn("app.config")  # which TPV hands to its file watcher
        made = self._function(**{name: value for name, value in offered.items() if name in self._accepts})
        if self._listener.final is None:  # this TPV has no such method any more
            self._listener.trying(fields.text(made.id))
            self._listener.finished(self._stand_in([], **dict.fromkeys(RESOURCES)))
            self._listener.matching_started(self._stand_in([]))
        return made

    def _layers_for(self, job: Job) -> list[int]:
        """Return the layers that the job is likely to meet."""
        config = self._written.config
        user = job.user
        names = {"tools": [job.tool.id], "roles": user.roles if user else [], "users": [user.email] if user else []}
        layers = []
        for kind, index in self._keys.items():
            keys = [key for name in names[kind] for key in index.possible(name) if _matches(key, name)]
            entries = filter(None, (config.by_key.get((kind, key)) for key in (config.default or "", *keys)))
            layers += [layer for entry in entries for layer in entry.layers]
        return list(dict.fromkeys(layers))

    def _stand_in(self, layers: list[int], **more: Any) -> Any:
        entity = SimpleNamespace(**{"tpv_tags": SimpleNamespace(), "rank": None, "id": ""} | more)
        for index in layers:
            origins.add(entity, origins.Layer(self._written.definitions[index], index))
        return entity

    def _rule(self, original: Callable[..., Any], rule: Any, *args: Any, **kwargs: Any) -> Any:
        assert self._listener
        name = fields.text(getattr(rule, "id", ""))
        condition = str(getattr(rule, "if_condition", getattr(rule, "match", "")))
        config = self._written.config
        of_destinations = [layer for entry in config.destinations for layer in entry.layers]
        for layers in (self._layers, of_destinations):
            for stack in self._written.rule_stacks(layers):
                last = self._written.definitions[stack[-1]]
                if last.rule == name if last.named else str(last.fields["if"].value) == condition:
                    return self._listener.test_rule(
                        self._stand_in(list(stack), id=name), partial(original, rule, *args, **kwargs)
                    )
        return self._listener.test_rule(self._stand_in([], id=name), partial(original, rule, *args, **kwargs))

    def _rank(self, original: Callable[..., Any], mapper: Any, entity: Any, destinations: Any, context: Any) -> Any:
        listener = self._listener
        assert listener
        self._mapper = mapper
        job = self._stand_in(self._layers, rank=getattr(entity, "rank", None))
        listener.matching_started(job)
        asked = {name: context.get(name) for name in RESOURCES if getattr(entity, name, None) is not None}
        listener.candidates_found(list(destinations), asked)
        question = listener.question
        if question.only or question.stop_at_candidates:
            return [destination for destination in destinations if destination.id == question.only]
        if listener.skips_rank_code(job):
            entity.rank = None

        def again() -> list[str]:
            return [found.id for found in original(mapper, entity, list(destinations), dict(context)) or []]

        return self._in_turn(
            listener.rank(Ranking(bool(job.rank), partial(original, mapper, entity, destinations, context), again))
        )

    def _in_turn(self, ranked: list[Any]) -> list[Any]:
        """TPV takes the destinations from this list one by one, and the last that it takes is the job's."""
        assert self._listener
        trying = self._listener.trying

        class Watched(list[Any]):
            def __iter__(self) -> Any:
                for destination in super().__iter__():
                    trying(fields.text(getattr(destination, "id", "")))
                    yield destination

        return Watched(ranked)

    def _result(self, original: Callable[..., Any], mapper: Any, destination: Any) -> Any:
        assert self._listener
        self._listener.finished(destination)
        return original(mapper, destination)


def _matches(key: str, name: str) -> bool:
    try:
        return bool(re.match(key, name))
    except re.error:
        return False
