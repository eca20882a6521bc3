"""The way from a tool to the environment that takes its jobs."""

import random
from functools import cached_property
from typing import Literal

from traces.documents.base import Document, Location, Problem
from traces.documents.files import ConfigFile
from traces.documents.job import Job, Tool
from traces.documents.job_conf import EnvironmentKind, Fault, JobConf, applying

_REMEMBERED_TOOLS = 50_000
# The first line of the job_conf that we write for a config which the recorder has sent.
STAND_IN = "# Not Galaxy's own job_conf. It holds only what the recorder saw: the dispatcher, and its files in order.\n"


class Route(Location):
    """How the job_conf sent one job. The place is that of the entry, or of the default."""

    by: Literal["id", "class", "default"]
    name: str | None = None  # the id or class that matched
    target: str | None = None  # the environment or tag that is named
    choices: list[str] = []  # the environments that the target stands for
    environment: str | None = None
    environment_at: Location | None = None
    kind: EnvironmentKind | None = None  # none where no environment is reached
    elsewhere: bool = False  # to another TPV dispatcher than the one whose files are loaded
    assumed: str | None = None  # the dispatcher that was given the job, whatever the job_conf says
    faults: list[Fault] = []

    @property
    def past_tpv(self) -> bool:
        return self.kind != "tpv" and not self.assumed

    @property
    def other_dispatcher(self) -> str | None:
        return self.environment if self.elsewhere and not self.assumed else None


class Routing(Document):
    """A job_conf, with what it takes to follow it."""

    version: Literal[1] = 1
    job_conf: JobConf
    source: ConfigFile
    dispatcher: str  # the one whose files are the config
    forced: bool = False  # the admin named it, so it gets every job
    others: dict[str, list[ConfigFile]] = {}
    lacking: dict[str, list[Problem]] = {}  # dispatchers whose files we do not have

    @property
    def is_stand_in(self) -> bool:
        return self.source.text.startswith(STAND_IN)

    @property
    def other_files(self) -> list[ConfigFile]:
        return list({file.name: file for files in self.others.values() for file in files}.values())

    @cached_property
    def is_plain(self) -> bool:
        """Return whether every job goes to the dispatcher, with nothing to tell about it."""
        conf = self.job_conf
        if conf.tools or conf.faults or conf.targets.get(conf.default or "") != [self.dispatcher]:
            return False
        return conf.environments[self.dispatcher].kind == "tpv"

    def route(self, job: Job, seed: int | None = None) -> Route | None:
        """Return None for a job that takes the default to the dispatcher, as most do."""
        routes = self.routes(job.tool)
        if len(routes) == 1:
            return routes[0]
        return random.Random(job.seed if seed is None else seed).choice(routes)

    def routes(self, tool: Tool) -> list[Route | None]:
        """Return a route for each environment that Galaxy draws from."""
        key = (tool.id, tool.version, tool.type, tool.requires_galaxy_python_environment)
        if (routes := self._known.get(key)) is None:
            routes = self._routes(tool)
            if len(self._known) < _REMEMBERED_TOOLS:
                self._known[key] = routes
        return routes

    @cached_property
    def _known(self) -> dict[object, list[Route | None]]:
        return {}

    def _routes(self, tool: Tool) -> list[Route | None]:
        conf = self.job_conf
        mappings = conf.mappings_for(tool)
        mapping = applying(mappings)
        if mapping:
            target = mapping.target or conf.default
            route = Route(by=mapping.by, name=mapping.name, target=target, **dict(mapping.location))
        elif mappings:
            route = Route(by=mappings[0].by, name=mappings[0].name, **dict(mappings[0].location))
        else:
            route = Route(by="default", target=conf.default, **dict(conf.default_at))
        route.choices = conf.targets.get(route.target or "", [])
        lacks_default = route.target is None and bool(mapping or not mappings)
        if lacks_default or (self.forced and route.choices != [self.dispatcher]):
            route.assumed = self.dispatcher
        routes = [self._to(route, name) for name in route.choices] or [self._to(route, None)]
        if route.assumed:
            return [routes[0]]
        is_usual = route.by == "default" and route.choices == [self.dispatcher] and routes[0].kind == "tpv"
        return [None] if is_usual and not routes[0].faults else [*routes]

    def _to(self, start: Route, name: str | None) -> Route:
        route = start.but(environment=name)
        if name:
            environment = self.job_conf.environments[name]
            route.kind = environment.kind
            route.environment_at = environment.location
            route.elsewhere = environment.kind == "tpv" and name != self.dispatcher
            if self.forced and environment.kind != "tpv":
                start.assumed = route.assumed = self.dispatcher
        route.faults = [fault for fault in self.job_conf.faults if _bears_on(fault, route)]
        return route


def _bears_on(fault: Fault, route: Route) -> bool:
    if fault.kind in ("unknown-environment", "no-entry-applies"):
        return fault.subject == route.name
    return fault.environment in (None, route.assumed or route.environment)
