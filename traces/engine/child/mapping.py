"""Has TPV map one job under a time limit, and names the outcome."""

import copy
import gc
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from traces.documents.base import RESOURCES
from traces.documents.config import Definition
from traces.documents.decision import Outcome
from traces.documents.sentences import Message
from traces.engine import limits
from traces.engine.child import chance, fields, gaps
from traces.engine.child.galaxy.modules import JobMappingException, JobNotReadyException
from traces.engine.child.galaxy.resubmissions import Call
from traces.engine.child.galaxy.world import World
from traces.engine.child.tpv import entities, failures, recorded_code
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.watchers.decision import DecisionWatcher
from traces.engine.child.watchers.steps import StepWatcher
from traces.engine.messages import DoesNotCompile, Needs, NoFinalExpression, OutOfMemory, ResubmittedPastTpv, TooSlow


class OutOfTime(BaseException):
    """No Exception, so that `except Exception` in config code lets it through."""


class Mapping:
    """One run of TPV on one job."""

    def __init__(self, mapper: Mapper, call: Call, watcher: DecisionWatcher, steps: StepWatcher | None) -> None:
        self.mapper = mapper
        self.call = call
        self.watcher = watcher
        self.steps = steps
        self.job = watcher.question.job
        self.world = World(self.job)
        if call.earlier:
            self.world.resubmitted(call.earlier[-1].resubmitted_to[0], copy.deepcopy(call.earlier_params or {}))
        recording = watcher.question.recording
        if recording and recording.resubmitted:
            self.world.resubmitted(recording.resubmitted.environment, copy.deepcopy(recording.resubmitted.params))
        if call.dropped_request is not None or (recording and not recording.has_resource_request):
            self.world.resource_params = {}
        attempt = len(call.earlier) + 1
        self.recorded = recorded_code.for_question(watcher.question, attempt, steps) if mapper.has_steps else None
        self.bad_key: Definition | None = None  # the entry whose key TPV was trying when it crashed or was stopped
        self.outcome: Outcome = "scheduled"
        self.message: str | None = None
        self.destination: Any = None
        self.lack: gaps.Lack | None = None
        self.timed_out = False
        self.over_limit = False

    def run(self, seconds: float) -> "Mapping":
        gaps.noticed.clear()
        with self.mapper.edited(self.watcher.question.edits):
            self._map(seconds)
        if self.timed_out:  # even if a bare `except` swallowed the alarm
            self._stop(TooSlow(seconds=seconds, key=self.bad_key.key if self.bad_key else None))
        elif self.outcome == "scheduled" and self.call.leaves_to:
            self.outcome = "undecided"
            self.message = ResubmittedPastTpv(
                attempt=len(self.call.earlier) + 1,
                destination=fields.text(self.destination.id),
                environments=list(self.call.leaves_to),
            ).sentence
        self.watcher.drew_elsewhere |= self.watcher.drew()
        return self

    def _map(self, seconds: float) -> None:
        self.mapper.prepare(self.watcher, self.steps, self.recorded)
        chance.seed(self.job.seed)
        self.watcher.drew()
        try:
            with time_limit(seconds, self):
                self.destination = self.mapper.map(self.world)
        except MemoryError as error:
            error.__traceback__ = error.__context__ = None  # they hold the memory
            self._stop(OutOfMemory(gigabytes=limits.MEMORY_BYTES // 1024**3))
            gc.collect()
        except BaseException as error:
            if isinstance(error, OutOfTime | re.error | OverflowError | RecursionError):
                self.bad_key = self.mapper.loaded.entry_with_key(*failures.key_being_tried(error))
            self.outcome, self.message = self._name(error)

    def _stop(self, cause: Message) -> None:
        self.outcome = "error"
        self.message = cause.sentence
        self.lack = None
        self.over_limit = True

    def other_rankings(self, seeds: int) -> Iterator[list[str]]:
        """Run only the rank step again, which is all that changes when nothing else draws."""
        assert self.watcher.rank_again
        try:
            with time_limit(limits.JOB_SECONDS, self), self.mapper.edited(self.watcher.question.edits):
                for seed in range(seeds):
                    chance.seed(seed)
                    yield self.watcher.rank_again()
        except (Exception, OutOfTime):
            return  # the odds then rest on the seeds so far

    def _name(self, error: BaseException) -> tuple[Outcome, str | None]:
        if isinstance(error, recorded_code.Unanswered):
            self.lack = error.lack
            return "undecided", error.why.sentence
        if isinstance(error, gaps.NotOnThisTpv):
            return "undecided", f"On TPV {self.mapper.version}, {error} cannot be tried."
        if isinstance(error, JobNotReadyException):
            return "deferred", fields.text(error) or None
        if isinstance(error, JobMappingException):
            message = fields.text(error.failure_message)
            if failures.is_unplaced(error, message):
                return "unplaced", failures.without_counters(message, self.watcher.matched)
            return "refused", failures.without_entity_dump(message)
        crash = fields.text(f"{type(error).__name__}: {error}")
        self.lack = gaps.behind(error)
        if self.lack:
            needs = Needs(
                kind=self.lack.kind,
                name=fields.text(self.lack.name),
                in_words=self.lack.in_words,
                crash=None if self.lack.error else crash,
            )
            return "undecided", needs.sentence
        if self.bad_key and self.bad_key.faults:
            fault = self.bad_key.faults[0]
            return "error", DoesNotCompile(key=self.bad_key.key, field=fault.field, cause=fault.cause).sentence
        if failures.lacks_final_expression(error):
            return "error", NoFinalExpression().sentence
        return "error", crash

    def decision(self) -> dict[str, Any]:
        watcher = self.watcher
        known = {
            "id": self.job.id,
            "outcome": self.outcome,
            "message": self.message,
            "over_limit": self.over_limit,
            "candidates": [entities.id_of(candidate) for candidate in watcher.candidates],
            "ranking": [fields.text(entities.id_or(item, item)) for item in watcher.ranking],
            "chance": watcher.chance,
            "weights": watcher.weights,
        }
        if self.recorded:
            known |= self.recorded.facts(watcher.chance, watcher.last_tried)
        if self.outcome == "scheduled":
            made = self.destination
            known |= {name: fields.plain(entities.amount(watcher.final, name)) for name in RESOURCES}
            known |= {
                "ranked_by_tags": not entities.has_rank_code(watcher.after_rules),
                "destination": fields.text(made.id),
                "destination_key": watcher.last_tried,
                "runner": made.runner and fields.text(made.runner),
                "params": fields.plain(made.params or {}),
                "env": fields.plain(made.env or []),
                "resubmit": fields.plain(made.resubmit),
                "handler_tags": fields.plain(list(made.tags or [])),
            }
        return known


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
