"""TPV with one config loaded, as the rest of the child sees it."""

import copy
import logging
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tpv.core.entities import Role
from tpv.core.mapper import EntityToDestinationMapper

from traces.documents.base import Number
from traces.documents.config import Config
from traces.documents.decision import Edit
from traces.documents.files import Upload
from traces.documents.job import Job
from traces.documents.trace import PoolStep
from traces.engine.child.galaxy.world import World
from traces.engine.child.tpv import hooks, supposing
from traces.engine.child.tpv.events import Entity, Listener, StepListener
from traces.engine.child.tpv.loading import LoadedConfig
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.recorded_code import RecordedCode
from traces.engine.child.tpv.series import SERIES, TPV_VERSION
from traces.engine.child.tpv.speedups import evaluating, merging, sharing
from traces.engine.child.yaml_reader import read_plainly, read_quickly

if SERIES.has_pools:
    from traces.engine.child.tpv import pools


class Mapper:
    """The hooks stay in place, so a child makes only one."""

    version = TPV_VERSION
    has_steps = True

    def __init__(self, files: list[Upload], plain: bool) -> None:
        # Config code logs through the loader's logger. These two only describe whole entities.
        for name in ("tpv.core.mapper", "tpv.core.entities"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        groups: list[hooks.Group] = ["always"] if plain else ["always", "quick"]
        hooks.install(*groups)
        self.loaded = LoadedConfig(files, read_plainly if plain else read_quickly)
        # Whether one job is sure to leave nothing behind for the next.
        self.shares_objects = not plain and sharing.is_safe(self.loaded.definitions)
        if self.shares_objects:
            hooks.install(*groups, "sharing")
        else:
            merging.copy_rules_too()
        self._code_runner = None if plain else evaluating.run_without_namespace
        self.size_tests: evaluating.SizeTests | None = None  # of a job whose answer may serve for others
        store = [pools.empty_store()] if SERIES.has_pools else []
        self.tpv: Any = EntityToDestinationMapper(self.loaded.loader, *store)

    @property
    def default_key(self) -> str | None:
        key: str | None = self.tpv.default_inherits
        return key

    def describe(self) -> Config:
        return self.loaded.describe(self.tpv)

    def edited(self, edits: list[Edit]) -> AbstractContextManager[None]:
        return supposing.edited(self.tpv, edits) if edits else nullcontext()

    def prepare(self, listener: Listener, steps: StepListener | None, recorded: RecordedCode | None = None) -> None:
        """One job must not leave anything behind for the next."""
        shared = self.tpv.config.global_config.context
        self.tpv.global_context = copy.deepcopy(shared) if shared else shared
        if SERIES.has_pools and self.tpv.pools:
            self.tpv.resource_pools.store = pools.store_for(listener.question.job)
        runner = self.size_tests.run if self.size_tests else self._code_runner
        now.start(listener, steps, recorded.in_place_of(runner) if recorded else runner)

    def map(self, world: World) -> Any:
        """Return Galaxy's destination for the job that was prepared, or whatever TPV raises."""
        try:
            return self.tpv.map_to_destination(*world.arguments)
        finally:
            now.steps = None

    def entries_for_role(self, role: str) -> list[Entity]:
        found: list[Entity] = self.tpv._find_entities_matching_id({}, self.tpv.config.roles, role, Role)
        return found

    def budgets(self, entity: Entity) -> dict[str, dict[str, Number]]:
        """Return the budget of each pool that governs the job."""
        return pools.budgets(self.tpv, entity) if SERIES.has_pools else {}

    def pool_steps(self, entity: Entity, job: Job) -> list[PoolStep]:
        return pools.steps(self.tpv, entity, job) if SERIES.has_pools else []
