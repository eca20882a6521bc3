"""The requests that a child with TPV answers."""

import gc
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from traces.documents.answers import Exploration, Explored
from traces.documents.base import RESOURCES, Document, InputError
from traces.documents.config import Loaded
from traces.documents.decision import Decision, Outline, Question
from traces.documents.files import Upload
from traces.documents.job import Job
from traces.documents.trace import Trace
from traces.engine import limits
from traces.engine.child import fields, output
from traces.engine.child.equal_jobs import EqualJobs
from traces.engine.child.exploring import Explorer
from traces.engine.child.galaxy import database, resubmissions, world
from traces.engine.child.galaxy.parameters import Parameters
from traces.engine.child.galaxy.resubmissions import Call
from traces.engine.child.mapping import Mapping, on_alarm
from traces.engine.child.tpv import entities, hooks, origins
from traces.engine.child.tpv.events import Entity
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.tpv.recorded_code import Replayer, Reuser
from traces.engine.child.tpv.speedups.evaluating import SizeTests
from traces.engine.child.tracing import bare_trace, build_trace
from traces.engine.child.watchers.decision import DecisionWatcher
from traces.engine.child.watchers.steps import StepWatcher


class Session:
    def __init__(self) -> None:
        hooks.check()
        signal.signal(signal.SIGALRM, on_alarm)
        self._timeouts = 0
        self.make_mapper: Callable[[list[Upload], bool], Any] = Mapper

    def load(self, files: list[dict[str, str]], plain: bool, own_targets: list[str] | None) -> Iterator[Loaded]:
        self.plain = plain
        self.own_targets = own_targets
        if not plain:
            gc.set_threshold(200_000)
            database.remember_failed_queries()
        gc.disable()  # a load makes much and frees little
        try:
            self.mapper: Mapper = self.make_mapper([Upload(**file) for file in files], plain)
        except InputError as error:
            yield Loaded(problems=error.problems)
            return
        self.equal_jobs = EqualJobs() if self.mapper.shares_objects else None
        gc.freeze()
        gc.enable()
        yield Loaded(tpv_version=self.mapper.version)

    def describe(self) -> Iterator[Document]:
        gc.disable()
        yield self.mapper.describe()
        gc.enable()

    def dump(self) -> Iterator[Document]:
        yield self.mapper.loaded.dump()

    def map(self, shape: str, questions: list[str], skip_rules: list[str]) -> Iterator[Decision]:
        """`shape` is the name of the answers' document type."""
        skipped = frozenset(skip_rules)
        self._timeouts = 0
        for text in questions:
            question = Question.model_validate_json(text)
            if shape == Trace.__name__:
                yield self._trace(question, skipped)
            else:
                yield self._decide(question, skipped, as_outline=shape == Outline.__name__)

    def explore(self, asked: str) -> Iterator[Explored]:
        exploration = Exploration.model_validate_json(asked)
        skipped = frozenset(exploration.skip_rules)
        self._timeouts = 0

        def decide(job: Job) -> Decision:
            return self._decide(Question(job=job), skipped, as_outline=False)

        return Explorer(self.mapper, exploration, decide, self.own_targets).explore(exploration.tools)

    def _run(self, question: Question, skipped: frozenset[str], *, traced: bool = False) -> Mapping:
        """A recorded answer beats a skip, so for a job that has some, only what leaves it undecided is skipped."""
        needed = frozenset() if skipped and question.job.usable_live() else skipped
        while True:
            mapping = self._last_attempt(question, needed, traced)
            more = (mapping.watcher.last_code() & skipped) - needed if mapping.outcome == "undecided" else None
            if not more:
                return mapping
            needed |= more

    def _last_attempt(self, question: Question, skipped: frozenset[str], traced: bool) -> Mapping:
        """Map the job after all that Galaxy would have asked TPV before."""

        def earlier(call: Call) -> Mapping:
            whole = Question(job=question.job, edits=question.edits, without_rule=question.without_rule)
            return self._call(call, DecisionWatcher(whole, skipped))

        def last(call: Call, tries_blocks: bool = True) -> Mapping:
            watcher = DecisionWatcher(question, skipped)
            if not traced:
                return self._call(call, watcher, None, tries_blocks)
            steps = StepWatcher(self.mapper.loaded.lines, watcher.skip_rules, question.job.facts.rules)
            with output.captured(steps.note_output):
                return self._call(call, watcher, steps, tries_blocks)

        if question.recording:  # a block that waits for a live system here is still answered by the recording
            replay = last(Call())
            return last(Call(), tries_blocks=False) if replay.over_limit else replay
        call = resubmissions.last_call(question.job, earlier, self.own_targets)
        is_partial = question.only or question.stop_at_candidates  # it may end unplaced on purpose
        if is_partial and world.resource_request(question.job):
            return last(resubmissions.with_second_try(question.job, call, earlier).call)
        return resubmissions.with_second_try(question.job, call, last)

    def _call(
        self, call: Call, watcher: DecisionWatcher, steps: StepWatcher | None = None, tries_blocks: bool = True
    ) -> Mapping:
        hurried = self._timeouts >= limits.TIMEOUTS_BEFORE_HURRY
        seconds = limits.HURRIED_JOB_SECONDS if hurried else limits.JOB_SECONDS
        mapping = Mapping(self.mapper, call, watcher, steps)
        if isinstance(mapping.recorded, Replayer):
            mapping.recorded.tries_blocks = tries_blocks
        mapping.run(seconds)
        if mapping.timed_out:
            self._timeouts += 1
        return mapping

    def _trace(self, question: Question, skipped: frozenset[str]) -> Trace:
        mapping = self._run(question, skipped, traced=self.mapper.has_steps)
        trace = build_trace(mapping) if self.mapper.has_steps else bare_trace(mapping)
        trace.plain = self.plain
        return trace

    def _decide(self, question: Question, skipped: frozenset[str], as_outline: bool) -> Decision:
        job = question.job
        is_one_call = job.attempt == 1 and not world.resource_request(job)
        if not self.equal_jobs or not is_one_call or question.ask_every_candidate:
            return self._answer(self._run(question, skipped), skipped, as_outline)
        key = self.equal_jobs.key(question, skipped, as_outline)
        if known := self.equal_jobs.recall(key, job):
            return known.model_copy(update={"id": job.id})
        made = Parameters.made
        size = self.mapper.size_tests = SizeTests(job)
        mapping = self._run(question, skipped)
        self.mapper.size_tests = None
        answer = self._answer(mapping, skipped, as_outline)
        if not (mapping.world.job._id_was_read or mapping.timed_out):
            drew = mapping.watcher.drew_in_rank or mapping.watcher.drew_elsewhere
            read_data = Parameters.made != made or job.live is not None  # recorded answers hold for the one job
            self.equal_jobs.keep(key, size, answer, drew=drew, read_data=read_data)
        return answer

    def _answer(self, mapping: Mapping, skipped: frozenset[str], as_outline: bool) -> Decision:
        return self._outline(mapping, skipped) if as_outline else Decision(**mapping.decision())

    def _outline(self, mapping: Mapping, skipped: frozenset[str]) -> Outline:
        seen = mapping.watcher
        layers = origins.layers(seen.before_rules) if seen.before_rules else ()
        outline = Outline(
            **mapping.decision(),
            used=[layer.index for layer in layers if layer.index >= 0],
            reached=_last_layers(seen.reached),
            matched=_last_layers(seen.matched),
        )
        if seen.after_rules is not None:
            outline.asked = [fields.plain(seen.request.get(name)) for name in RESOURCES]
            outline.request = fields.text([outline.asked, entities.wanted_tag_pairs(seen.after_rules)])
        if isinstance(mapping.recorded, Reuser):
            outline.took_recorded_answers = mapping.recorded.has_answered
            outline.order_is_narrowed = mapping.recorded.has_narrowed
        if seen.question.ask_every_candidate:
            self._ask_every_candidate(outline, mapping, skipped)
        return outline

    def _ask_every_candidate(self, outline: Outline, mapping: Mapping, skipped: frozenset[str]) -> None:
        seen = mapping.watcher
        seeds = seen.question.seeds
        outline.caps = {name: fields.plain(cap) for name, cap in seen.request.items() if name.startswith("max_")}
        if mapping.job.user and seen.after_rules:
            outline.budgets = self.mapper.budgets(seen.after_rules)
        has_odds = outline.chance == "rank" and seeds and not outline.order_unknown
        rankings = list(mapping.other_rankings(seeds)) if has_odds else []
        really_skipped = seen.skip_rules if mapping.recorded else skipped
        for name in outline.candidates:
            if name == outline.destination_key:
                outline.answers[name] = "scheduled"
            elif not mapping.timed_out:
                alone = DecisionWatcher(Question(job=mapping.job, only=name), really_skipped)
                outline.answers[name] = self._call(mapping.call, alone).outcome
        outline.odds = dict(Counter(_first_taker(ranking, outline) for ranking in rankings))


def _first_taker(ranking: list[str], outline: Outline) -> str:
    """Return where TPV ends when it tries the candidates in this order."""
    answers = [(name, outline.answers.get(name, "unplaced")) for name in ranking]
    for name, answer in answers:
        if answer not in ("unplaced", "deferred"):
            return name if answer == "scheduled" else answer
    return "deferred" if any(answer == "deferred" for _, answer in answers) else "unplaced"


def _last_layers(rules: list[Entity]) -> list[int]:
    return [layers[-1].index for rule in rules if (layers := origins.layers(rule))]
