"""Has TPV map one job under a time limit, and names the outcome."""

import copy
import gc
import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from galaxy.jobs.mapper import JobMappingException, JobNotReadyException
from tpv.core import entities, resource_pool
from tpv.core.loader import TPVConfigLoader

from traces.documents.base import RESOURCES
from traces.documents.code import fault_sentence
from traces.documents.config import Definition
from traces.documents.decision import Outcome
from traces.documents.job import Job
from traces.engine import limits
from traces.engine.child import chance, fields, gaps, origins, supposing
from traces.engine.child.galaxy.resubmissions import Call
from traces.engine.child.galaxy.world import World
from traces.engine.child.hooks import around
from traces.engine.child.watcher import Watcher

_NEEDS = {
    "parameter": "the tool parameter '{}', which the job does not give",
    "untyped": "the type of the tool parameter '{}', which Galaxy stores as text",
    "left_out": "the value of {}, which the import did not keep",
    "invented": "the real value of {}, which the job does not give",
    "database": "the rows of Galaxy's table {}, which are not known here",
    "attribute": "{}, which only a running Galaxy has",
    "module": "the Python module {}, which is not installed here",
    "live": "{}, which cannot be reached from here",
}
_ABSTRACT = re.compile(r"(This entity is abstract and cannot be mapped : )id='(.*?)' abstract=.*", re.DOTALL)


class OutOfTime(BaseException):
    """No Exception, so that `except Exception` in config code lets it through."""


class Mapping:
    """One run of TPV on one job."""

    def __init__(self, mapper: Any, watcher: Watcher, call: Call) -> None:
        self.mapper, self.watcher, self.job = mapper, watcher, watcher.question.job
        self.call, self.world = call, World(self.job)
        if call.earlier:
            self.world.resubmitted(call.earlier[-1].resubmitted_to[0], copy.deepcopy(call.earlier_params or {}))
        if call.dropped_request is not None:
            self.world.resource_params = {}
        self.bad_key: Definition | None = None  # the entry whose key TPV was trying when it crashed or was stopped
        self.outcome: Outcome = "scheduled"
        self.message: str | None = None
        self.destination: Any = None
        self.lack: gaps.Lack | None = None
        self.timed_out = False

    def run(self, seconds: float) -> "Mapping":
        gaps.noticed.clear()
        Watcher.current = self.watcher
        if self.watcher.question.edits or self.job.facts.context:
            with self._supposing():
                self._map(seconds)
        else:
            self._map(seconds)
        if self.timed_out:  # even if a bare `except` swallowed the alarm
            self.outcome, self.lack = "error", None
            culprit = f"Matching the key `{self.bad_key.key}`" if self.bad_key else "The config's code"
            self.message = f"{culprit} ran for more than {seconds:g} s and was stopped."
        elif self.outcome == "scheduled" and self.call.leaves_to:
            self.outcome = "undecided"
            self.message = (
                f"Attempt {len(self.call.earlier) + 1} runs on `{self.destination.id}`, which resubmits it to "
                f"`{'` or `'.join(self.call.leaves_to)}`. The job_conf does not lead that back to this dispatcher."
            )
        self.watcher.drew_elsewhere |= self.watcher.drew()
        return self

    def _map(self, seconds: float) -> None:
        mapper, world, shared = self.mapper, self.world, self.mapper.config.global_config.context
        # One job must not leave anything behind for the next.
        mapper.global_context = copy.deepcopy(shared) if shared else shared
        if mapper.pools:
            mapper.resource_pools.store = _store(self.job)
        chance.seed(self.job.seed)
        self.watcher.drew()
        try:
            with time_limit(seconds, self):
                self.destination = mapper.map_to_destination(*world.arguments)
        except MemoryError as error:
            error.__traceback__ = error.__context__ = None  # they hold the memory
            self.outcome = "error"
            self.message = f"The config's code ran out of memory ({limits.MEMORY_BYTES // 1024**3} GB) and was stopped."
            gc.collect()
        except BaseException as error:
            self.bad_key = self._key_behind(error)
            self.outcome, self.message = self._name(error)

    def _key_behind(self, error: BaseException) -> Definition | None:
        """Read off the traceback, since watching each of a thousand keys would slow every job."""
        if not isinstance(error, OutOfTime | re.error | OverflowError | RecursionError):
            return None
        key = kind = None
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if gaps.is_config_code(frame):
                return None
            if Path(frame.f_code.co_filename).name == "mapper.py":
                key, kind = frame.f_locals.get("key", key), frame.f_locals.get("entity_field", kind)
        definition: Definition | None = self.mapper.loaded.entry_with_key(kind, key)
        return definition

    def other_rankings(self, seeds: int) -> Iterator[list[str]]:
        """Runs only the rank step again, which is all that changes when nothing else draws."""
        watcher, duplicate = self.watcher, entities.copy.deepcopy  # type: ignore[attr-defined]
        try:
            with time_limit(limits.JOB_SECONDS, self), self._supposing():
                for seed in range(seeds):
                    chance.seed(seed)
                    ranked = watcher.entity.rank_destinations(duplicate(watcher.candidates), dict(watcher.rank_context))
                    yield [each.id for each in ranked or []]
        except (Exception, OutOfTime):
            return  # the odds then rest on the seeds so far

    def _name(self, error: BaseException) -> tuple[Outcome, str | None]:
        if isinstance(error, JobNotReadyException):
            return "deferred", fields.text(error) or None
        if isinstance(error, JobMappingException):
            message = fields.text(error.failure_message)
            if message.startswith("No destinations are available") and self.watcher.entity is not None:
                return "unplaced", self._without_counters(message)
            return "refused", _ABSTRACT.sub(r"\1\2", message)
        self.lack = gaps.behind(error)
        if self.lack:
            is_in_words = self.lack.kind == "parameter" and self.lack.name.startswith("the ")
            needs = "{}, which the job does not give" if is_in_words else _NEEDS[self.lack.kind]
            message = f"The config's code needs {needs.format(fields.text(self.lack.name))}."
            if not self.lack.error:
                message += fields.text(f" Without it, the code crashes with {type(error).__name__}: {error}")
            return "undecided", message
        if self.bad_key and self.bad_key.faults:
            return "error", fault_sentence(self.bad_key, self.bad_key.faults[0])
        if isinstance(error, AssertionError | IndexError) and _arose_in(error, "__compile_code_block"):
            return "error", "The code does not end in an expression that gives its value."
        return "error", fields.text(f"{type(error).__name__}: {error}")

    def _without_counters(self, message: str) -> str:
        names = {
            rule.id: layers[-1].definition.place for rule in self.watcher.matched if (layers := origins.layers(rule))
        }
        return re.sub(r"tpv_rule_\d+", lambda found: names.get(found[0], found[0]), message)

    def decision(self) -> dict[str, Any]:
        watcher = self.watcher
        known = {
            "id": self.job.id,
            "outcome": self.outcome,
            "message": self.message,
            "candidates": [each.id for each in watcher.candidates],
            "ranking": [fields.text(getattr(each, "id", each)) for each in watcher.ranking],
            "chance": watcher.chance,
            "weights": watcher.weights,
        }
        if self.outcome == "scheduled":
            made, final = self.destination, watcher.final
            known |= {name: fields.plain(getattr(final, name)) for name in RESOURCES}
            known |= {"destination": fields.text(made.id), "runner": made.runner and fields.text(made.runner)}
            known |= {"params": fields.plain(made.params), "env": fields.plain(made.env)}
            known |= {"resubmit": fields.plain(made.resubmit), "handler_tags": fields.plain(list(made.tags or []))}
            known["destination_key"] = watcher.last_tried
        return known

    @contextmanager
    def _supposing(self) -> Iterator[None]:
        assumed = self.job.facts.context

        def with_facts(original: Any, loader: Any, code: str, context: dict[str, Any], **how: bool) -> Any:
            return original(loader, code, context | assumed, **how)

        with ExitStack() as stack:
            if assumed:
                stack.enter_context(around(TPVConfigLoader, "eval_code_block", with_facts))
            if edits := self.watcher.question.edits:
                stack.enter_context(supposing.edited(self.mapper, edits))
            yield


def _arose_in(error: BaseException, function: str) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_code.co_name == function


def _store(job: Job) -> Any:
    """A private ledger that holds the usage that the admin assumes, under job ids that no job has."""
    store, unlimited = resource_pool.InMemoryAllocationStore(), resource_pool.Budget()
    for pool, usage in job.facts.pools.items() if job.user else ():
        assert job.user
        held = [(resource_pool.ResourceUsage(usage.cores, usage.mem, usage.gpus), resource_pool.NORMAL)]
        held += [(resource_pool.ResourceUsage(), resource_pool.OVERSIZE)] * usage.oversize_jobs
        for number, (request, kind) in enumerate(held, 1):
            admission = resource_pool.PoolAdmission(pool, request, kind, unlimited, len(held), False, set())
            store.admit_many(job.user.id, -number, [admission])
    return store


_timed: Mapping | None = None


@contextmanager
def time_limit(seconds: float, mapping: Mapping | None = None) -> Iterator[None]:
    global _timed
    _timed = mapping
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.25)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def on_alarm(*details: object) -> None:
    if _timed:
        _timed.timed_out = True
    raise OutOfTime
