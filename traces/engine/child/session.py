"""The requests that a child with TPV answers."""

import gc
import signal
from collections import Counter
from collections.abc import Iterator
from typing import Any

# isort: off
from traces.engine.child.galaxy import modules  # noqa: F401  (before TPV, which imports what it registers)

# isort: on
from ruamel.yaml import YAML
from tpv.core import helpers

from traces.documents.base import RESOURCES, Document, InputError
from traces.documents.config import Loaded
from traces.documents.decision import Decision, Outline, Question
from traces.documents.files import Upload
from traces.engine import limits
from traces.engine.child import chance, fields, mapping, origins, output, outside, watcher
from traces.engine.child.galaxy import resubmissions, world
from traces.engine.child.galaxy.resubmissions import Call
from traces.engine.child.loading import TPV_VERSION, LoadedConfig
from traces.engine.child.mapping import Mapping
from traces.engine.child.recorder import Recorder
from traces.engine.child.speedups import evaluating, merging
from traces.engine.child.speedups.equal_jobs import EqualJobs
from traces.engine.child.speedups.mapper import FastMapper, mapper_for
from traces.engine.child.speedups.yaml_reader import quick_yaml
from traces.engine.child.tracing import build_trace
from traces.engine.child.watcher import WatchedMapper, Watcher


class Session:
    def __init__(self) -> None:
        origins.follow_merges()
        watcher.install_hooks()
        chance.watch_draws()
        outside.watch_the_outside()
        output.silence()
        signal.signal(signal.SIGALRM, mapping.on_alarm)
        helpers.concurrent_job_count_for_tool = world.concurrent_job_count_for_tool
        self._timeouts = 0

    def load(self, files: list[dict[str, str]], plain: bool, own_targets: list[str] | None) -> Iterator[Loaded]:
        self.plain, self.own_targets = plain, own_targets
        if not plain:
            gc.set_threshold(20_000)
            merging.install()
            evaluating.install()
        gc.disable()  # a load makes much and frees little
        try:
            self.loaded = LoadedConfig([Upload(**file) for file in files], YAML if plain else quick_yaml)
        except InputError as error:
            yield Loaded(problems=error.problems)
            return
        self.mapper: Any = WatchedMapper(self.loaded) if plain else mapper_for(self.loaded)
        self.equal_jobs = EqualJobs() if isinstance(self.mapper, FastMapper) else None
        gc.freeze()
        gc.enable()
        yield Loaded(tpv_version=TPV_VERSION)

    def describe(self) -> Iterator[Document]:
        gc.disable()
        yield self.loaded.describe(self.mapper)
        gc.enable()

    def dump(self) -> Iterator[Document]:
        yield self.loaded.dump()

    def map(self, shape: str, questions: list[str], skip_rules: list[str]) -> Iterator[Decision]:
        skipped, self._timeouts = frozenset(skip_rules), 0
        for text in questions:
            question = Question.model_validate_json(text)
            yield self._trace(question, skipped) if shape == "Trace" else self._decide(question, skipped, shape)

    def _run(self, question: Question, skipped: frozenset[str], *, record: bool = False) -> Mapping:
        """The job's last attempt, after all that Galaxy would have asked TPV before."""

        def earlier(call: Call) -> Mapping:
            whole = Question(job=question.job, edits=question.edits, without_rule=question.without_rule)
            return self._call(Watcher(whole, skipped), call)

        def last(call: Call) -> Mapping:
            if not record:
                return self._call(Watcher(question, skipped), call)
            recorder = Recorder(question, skipped, self.loaded)
            with recorder.recording():
                return self._call(recorder, call)

        call = resubmissions.last_call(question.job, earlier, self.own_targets)
        is_partial = question.only or question.stop_at_candidates  # it may end unplaced on purpose
        if is_partial and world.resource_request(question.job):
            return last(resubmissions.with_second_try(question.job, call, earlier).call)
        return resubmissions.with_second_try(question.job, call, last)

    def _call(self, watching: Watcher, call: Call) -> Mapping:
        hurried = self._timeouts >= limits.TIMEOUTS_BEFORE_HURRY
        run = Mapping(self.mapper, watching, call).run(limits.HURRIED_JOB_SECONDS if hurried else limits.JOB_SECONDS)
        self._timeouts += run.timed_out
        return run

    def _trace(self, question: Question, skipped: frozenset[str]) -> Decision:
        run = self._run(question, skipped, record=True)
        Watcher.current = run.watcher
        trace = build_trace(run)
        trace.plain = self.plain
        return trace

    def _decide(self, question: Question, skipped: frozenset[str], shape: str) -> Decision:
        key = self.equal_jobs and self.equal_jobs.key(question, skipped, shape)
        if self.equal_jobs and (known := self.equal_jobs.recall(key, question.job.seed)):
            answer: Decision = known.model_copy(update={"id": question.job.id})
            return answer
        run = self._run(question, skipped)
        answer = self._outline(run, skipped) if shape == "Outline" else Decision(**run.decision())
        is_one_call = question.job.attempt == 1 and not world.resource_request(question.job)
        is_its_own = run.world.job._id_was_read or run.timed_out or question.ask_every_candidate
        if self.equal_jobs and is_one_call and not is_its_own:
            drew = run.watcher.drew_in_rank or run.watcher.drew_elsewhere
            self.equal_jobs.keep(key, question.job.seed if drew else None, answer)
        return answer

    def _outline(self, run: Mapping, skipped: frozenset[str]) -> Outline:
        seen, question = run.watcher, run.watcher.question
        outline = Outline(
            **run.decision(),
            used=[layer.index for layer in origins.layers(seen.combined) if layer.index >= 0] if seen.combined else [],
            reached=_last_layers(seen.reached),
            matched=_last_layers(seen.matched),
        )
        if seen.entity is not None:
            tags = sorted((tag, name) for name, held in seen.entity.tpv_tags.__dict__.items() for tag in held or ())
            outline.asked = [fields.plain(seen.request.get(name)) for name in RESOURCES]
            outline.request = fields.text([outline.asked, tags])
        if question.ask_every_candidate:
            outline.caps = {name: fields.plain(cap) for name, cap in seen.request.items() if name.startswith("max_")}
            for name, pool in self.mapper.pools.items() if question.job.user and seen.entity else ():
                if pool.matches(seen.entity):
                    budget = pool.budget_for(seen.entity)._asdict()
                    outline.budgets[name] = {key: value for key, value in budget.items() if value is not None}
            rankings = list(run.other_rankings(question.seeds)) if outline.chance == "rank" and question.seeds else []
            for name in outline.candidates:
                if name == outline.destination_key:
                    outline.answers[name] = "scheduled"
                elif not run.timed_out:
                    outline.answers[name] = self._call(
                        Watcher(Question(job=question.job, only=name), skipped), run.call
                    ).outcome
            outline.odds = dict(Counter(_first_taker(ranking, outline) for ranking in rankings))
        return outline


def _first_taker(ranking: list[str], outline: Outline) -> str:
    """Where TPV ends when it tries the candidates in this order."""
    answers = [(name, outline.answers.get(name, "unplaced")) for name in ranking]
    for name, answer in answers:
        if answer not in ("unplaced", "deferred"):
            return name if answer == "scheduled" else answer
    return "deferred" if any(answer == "deferred" for _, answer in answers) else "unplaced"


def _last_layers(rules: list[Any]) -> list[int]:
    return [layers[-1].index for rule in rules if (layers := origins.layers(rule))]
