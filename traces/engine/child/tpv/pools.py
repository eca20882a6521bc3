"""TPV's resource pools, on the usage that the admin assumes."""

from collections.abc import Callable
from typing import Any

from tpv.core import resource_pool

from traces.documents.base import RESOURCES, Number
from traces.documents.job import Job
from traces.documents.trace import PoolStep
from traces.engine.child import fields
from traces.engine.child.galaxy.modules import JobMappingException
from traces.engine.child.tpv import origins


class _Store(resource_pool.InMemoryAllocationStore):
    def __init__(self, down: list[str]) -> None:
        """`down` are the pools for which Galaxy could not reach its store."""
        super().__init__()
        self.down = down

    def read(self, pool: str, user_id: int) -> Any:
        if pool in self.down:
            raise resource_pool.StoreUnavailable(pool)
        return super().read(pool, user_id)


def empty_store() -> Any:
    return resource_pool.InMemoryAllocationStore()


def store_for(job: Job) -> Any:
    """Return a private ledger that holds the assumed usage, under job ids that no job has."""
    live = job.usable_live()
    store = _Store(live.pools_down if live else [])
    if not job.user:
        return store
    unlimited = resource_pool.Budget()
    for pool, usage in job.facts.pools.items():
        usages = [(resource_pool.ResourceUsage(usage.cores, usage.mem, usage.gpus), resource_pool.NORMAL)]
        usages += [(resource_pool.ResourceUsage(), resource_pool.OVERSIZE)] * usage.oversize_jobs
        for number, (request, kind) in enumerate(usages, 1):
            admission = resource_pool.PoolAdmission(pool, request, kind, unlimited, len(usages), False, set())
            store.admit_many(job.user.id, -number, [admission])
    return store


def open_store(pools: dict[str, Any], unknown: Callable[[str], Any]) -> Any:
    """Return a ledger in which each amount that the user holds is what `unknown` gives for its name."""
    store = _Store([])
    for pool in pools:
        usage = resource_pool.ResourceUsage(*(unknown(f"pool:{pool}:{resource}") for resource in RESOURCES))
        ledger = store._data[store._key(pool, 1)] = {-1: (usage, resource_pool.NORMAL)}
        oversize_jobs = unknown(f"pool:{pool}:oversize_jobs")
        while len(ledger) <= pools[pool].oversize.max_concurrent and oversize_jobs >= len(ledger):
            ledger[-len(ledger) - 1] = (resource_pool.ResourceUsage(), resource_pool.OVERSIZE)
    return store


def budgets(mapper: Any, entity: Any) -> dict[str, dict[str, Number]]:
    return {name: _limits(pool.budget_for(entity)) for name, pool in mapper.pools.items() if pool.matches(entity)}


def steps(mapper: Any, entity: Any, job: Job) -> list[PoolStep]:
    return [_step(mapper, name, pool, entity, job) for name, pool in sorted(mapper.pools.items()) if not pool.abstract]


def _limits(budget: Any) -> dict[str, Number]:
    return {resource: limit for resource, limit in budget._asdict().items() if limit is not None}


def _step(mapper: Any, name: str, pool: Any, entity: Any, job: Job) -> PoolStep:
    last = origins.layers(pool)[-1].definition
    step = PoolStep(name=name, file=last.file, line=last.line, result="not_governed")
    if not pool.matches(entity):
        return step
    budget = pool.budget_for(entity)
    amounts = (float(fields.number(getattr(entity, resource)) or 0) for resource in RESOURCES)
    request = resource_pool.ResourceUsage(*amounts)
    step.budget = _limits(budget)
    step.request = request._asdict()
    if not job.user:
        step.result = "anonymous"
        return step
    if usage := job.facts.pools.get(name):
        step.in_use = usage.model_dump()
        step.is_recorded = bool(job.live)
    try:
        kind = mapper._classify_pool_request(name, request, budget, pool)
    except JobMappingException:
        step.result = "too_large"
        return step
    if name in mapper.resource_pools.store.down:
        step.result = "unavailable"
        return step
    ledger = mapper.resource_pools.store.read(name, job.user.id)
    assumed = {job_id: allocation for job_id, allocation in ledger.items() if job_id < 0}
    if resource_pool._decide(assumed, request, kind, budget, pool.oversize.max_concurrent, pool.oversize.reserve_pool):
        step.result = "fits" if kind == resource_pool.NORMAL else "oversize"
    else:
        step.result = "full"
    return step
