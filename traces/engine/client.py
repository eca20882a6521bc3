"""TPV with one config loaded, as the rest of the program sees it."""

import base64
import math
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import Any, Self, TypeVar

from traces.documents.answers import Answer, Exploration, Explored, Fork, Tree, Unfollowed
from traces.documents.base import Document, InputError, Problem, bad_input
from traces.documents.conditions import Test
from traces.documents.config import Config, Dump, Loaded, ParsedYaml
from traces.documents.decision import Decision, Outline, Question
from traces.documents.files import ConfigFile
from traces.documents.job import Job
from traces.documents.routing import Route, Routing
from traces.documents.tpv import Tpv
from traces.documents.trace import Trace
from traces.engine import cache, limits, parallel, routed, wheels
from traces.engine.messages import EngineLost, OtherDispatcher
from traces.engine.process import Child, ChildKilled, ChildLost, ChildTooSlow

A = TypeVar("A", bound=Decision)
D = TypeVar("D", bound=Document)
_LONG_FILE = 30_000  # characters


class ConfigRefused(InputError):
    """TPV itself does not load the files."""


class Engine(AbstractContextManager["Engine"]):
    """Starts its child at once and waits for it on first use, so that several engines can start side by side."""

    def __init__(
        self,
        files: Sequence[ConfigFile],
        *,
        plain: bool = False,
        routing: Routing | None = None,
        tpv: Tpv | None = None,
    ) -> None:
        """With `routing`, the job_conf decides first which jobs these files get."""
        self.files = files
        self.plain = plain
        self.routing = routing
        self.tpv = tpv or Tpv()
        self._others: dict[str, Engine] = {}
        self._starting = threading.Lock()
        self._loading = threading.Lock()
        self._describing = threading.RLock()
        self._config: Config | None = None
        # Why another dispatcher cannot decide, as far as that has been found out.
        self.lacking: dict[str, list[Problem]] = dict(routing.lacking) if routing else {}
        self._next_try: dict[str, float] = {}  # for those that ran out of time, which may be the machine's fault
        self._own_targets = routing.job_conf.targets_for(routing.dispatcher) if routing else None
        self.child = Child("tpv")
        self.tpv_version = ""
        self._loaded = False
        self._closed = False

    def twin(self) -> "Engine":
        """Return another process with the same config."""
        return Engine(self.files, plain=self.plain, routing=self.routing, tpv=self.tpv)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the engine for good: a thread that is still asking must not take this for a crash and start another
        child.
        """
        self._closed = True
        self.child.close()
        for other in list(self._others.values()):
            other.close()

    def load(self) -> Self:
        with self._loading:
            if not (self._closed or self.child.alive):
                self.child.close()
                self.child = Child("tpv")
                self._loaded = False
            if self._closed:
                self.child.close()
                raise ChildKilled("closed the engine")
            if not self._loaded:
                self._load()
        return self

    def _load(self) -> None:
        wheel = None if self.tpv.is_bundled else base64.b64encode(wheels.obtain(self.tpv)).decode()
        parsed = self._parsed_files() if self.tpv.has_adapter and not self.plain else []
        config = {"files": self._texts, "plain": self.plain, "own_targets": self._own_targets}
        loaded = _request(self.child, Loaded, "load", tpv=self.tpv, wheel=wheel, parsed=parsed, **config)
        if loaded.problems:
            self.child.close()
            raise ConfigRefused(*loaded.problems)
        self.tpv_version = loaded.tpv_version
        self._loaded = True

    @property
    def _texts(self) -> list[dict[str, str]]:
        return [{"name": file.name, "text": file.text} for file in self.files]

    def _parsed_files(self) -> list[str]:
        """Have the files parsed, each long one by a child of its own. No such child has run an upload's code yet."""
        texts = [file.text for file in self.files]
        with ThreadPoolExecutor(parallel.cores()) as beside:
            apart = {text: beside.submit(_parsed, text) for text in texts if len(text) > _LONG_FILE}
            here = {text: _parsed(text, self.child) for text in texts if text not in apart}
        return [here[text] if text in here else apart[text].result() for text in texts]

    def _load_ahead(self) -> None:
        with suppress(Exception):  # whoever needs the child next meets the error again
            self.load()

    @property
    def config(self) -> Config:
        # In Python 3.11 a cached_property has one lock for all instances, so engines would load one after the other.
        with self._describing:
            self._config = self._config or self._describe()
            return self._config

    def _describe(self) -> Config:
        made_from = (self._texts, self.tpv.identity, self.plain)
        config = cache.remembered(Config, made_from, lambda: _request(self.load().child, Config, "describe"))
        if not self._loaded:
            threading.Thread(target=self._load_ahead, daemon=True).start()
        if self.routing:
            conf = self.routing.job_conf
            config.mapped_ids = [mapping.name for mapping in conf.tools if mapping.by == "id"]
            config.static_environments = [name for name, each in conf.environments.items() if each.kind == "static"]
            config.others = [other.config for other in map(self.dispatcher, self.other_dispatchers) if other]
        return config

    @property
    def other_dispatchers(self) -> list[str]:
        return [*self.routing.others, *self.routing.lacking] if self.routing else []

    def dispatcher(self, name: str) -> "Engine | None":
        """Return the engine with this dispatcher's files, started on first use. None if they are lacking or do not
        load.
        """
        if not self.routing or name == self.routing.dispatcher:
            return self
        is_given_up = name in self.lacking and time.monotonic() < self._next_try.get(name, math.inf)
        if is_given_up or name not in self.routing.others:
            return None
        with self._starting:
            if self._closed:
                raise ChildKilled("closed the engine")
            if name not in self._others:
                self._others[name] = Engine(self.routing.others[name], plain=self.plain, tpv=self.tpv)
                self._others[name]._own_targets = self.routing.job_conf.targets_for(name)
            try:
                other = self._others[name].load()
            except InputError as error:
                self.lacking[name] = error.problems
                pause = 0 if self._next_try.pop(name, None) is None else limits.RELOAD_PAUSE_SECONDS
                if isinstance(error.__cause__, ChildTooSlow):
                    self._next_try[name] = time.monotonic() + pause
                return None
            if self.lacking.pop(name, None):
                self._next_try.pop(name, None)
                self._config = None  # it was described without that dispatcher
            return other

    def deciding(self, job: Job) -> "Engine | None":
        """Return the engine whose files decide this job. None if it never reaches any."""
        return self._engine_on(self.routing.route(job) if self.routing else None)

    def _engine_on(self, route: Route | None) -> "Engine | None":
        if route and route.past_tpv:
            return None
        return self.dispatcher(route.other_dispatcher) if route and route.other_dispatcher else self

    @property
    def destination_names(self) -> list[str]:
        """Return everywhere that a job can land, also past the loaded dispatcher."""
        names = [entry.key for entry in self.config.destinations]
        if self.routing and not self.routing.forced:
            conf = self.routing.job_conf
            for name in conf.reachable:
                other = self.dispatcher(name) if conf.environments[name].kind == "tpv" else None
                names += [entry.key for entry in other.config.destinations] if other else [name]
        return list(dict.fromkeys(names))

    def dump(self) -> Dump:
        return _request(self.load().child, Dump, "dump")

    def decide(self, questions: Sequence[Question | Job], skip_rules: Sequence[str] = ()) -> Iterator[Decision]:
        return self._answers(Decision, questions, skip_rules)

    def outline(self, questions: Sequence[Question | Job], skip_rules: Sequence[str] = ()) -> Iterator[Outline]:
        return self._answers(Outline, questions, skip_rules)

    def trace(self, job: Job | Question, skip_rules: Sequence[str] = ()) -> Trace:
        (trace,) = self._answers(Trace, [job], skip_rules)
        trace.tpv = self.tpv
        return trace

    def explore(
        self, asked: Exploration, tested_ids: set[str], matched_rules: set[int] | None = None
    ) -> Iterator[tuple[list[int], Tree]]:
        """Yield each tree with the places of its tools. It is that of these files, whatever the job_conf says.

        `tested_ids` gets the texts with which code compares a tool's id, and `matched_rules` the
        definitions of the rules that match on any path.
        """
        left = set(range(len(asked.tools)))
        tests: list[Test] = []
        nodes: list[Tree] = []
        try:
            self.load().child.send("explore", asked=asked.model_dump_json())
            while left:
                explored = self.child.receive(Explored, limits.EXPLORE_SECONDS, limits.CONFIG_BYTES)
                tests += explored.tests
                tested_ids.update(explored.ids)
                if matched_rules is not None:
                    matched_rules.update(explored.rules)
                for node in explored.nodes:
                    nodes.append(
                        Fork(tests[node[0]], nodes[node[1]], nodes[node[2]]) if isinstance(node, tuple) else node
                    )
                places = [place for place in explored.tools if place in left]
                tree = nodes[explored.root]
                left -= set(places)
                yield places, tree
        except ChildKilled:
            raise
        except (ChildLost, IndexError):
            self.child.close()
            yield sorted(left), Answer(outcome="undecided", unfollowed=Unfollowed(why="stopped"))
        except BaseException:
            if left:
                self.child.close()  # or the unread answers would be taken for the next request's
            raise

    def replay(self, shape: type[A], recorded: Sequence[Question]) -> Iterator[A]:
        """Replay on this engine's own files, since a record shows that the job_conf sent its job there."""
        return self._from_tpv(shape, list(recorded), ())

    def _answers(self, shape: type[A], asked: Sequence[Question | Job], skip_rules: Sequence[str]) -> Iterator[A]:
        questions = [job if isinstance(job, Question) else Question(job=job) for job in asked]
        if not self.routing or self.routing.is_plain:
            answers = self._from_tpv(shape, questions, skip_rules)
        else:
            answers = self._routed(self.routing, shape, questions, skip_rules)
        if any(question.job.live and question.job.live.dispatcher for question in questions):
            return self._only_of_known_dispatchers(questions, answers)
        return answers

    def _only_of_known_dispatchers(self, questions: list[Question], answers: Generator[A, None, None]) -> Iterator[A]:
        known = self.routing.job_conf.environments if self.routing else {}
        with closing(answers):
            for question, answer in zip(questions, answers, strict=True):
                job = question.job
                if job.live and job.live.dispatcher and job.live.dispatcher not in known:
                    why = OtherDispatcher(dispatcher=job.live.dispatcher)
                    fields = {"id": job.id, "job": job, "tpv_version": self.tpv_version}
                    yield type(answer).model_validate(fields | {"outcome": "undecided", "message": why})
                else:
                    yield answer

    def _routed(
        self, routing: Routing, shape: type[A], questions: list[Question], skip_rules: Sequence[str]
    ) -> Generator[A, None, None]:
        self.load()  # a config that does not load must not pass because no job needs it
        routes = [routing.route(question.job) for question in questions]
        engines = [self._engine_on(route) for route in routes]
        shares: dict[Engine, list[Question]] = {}
        for engine, question in zip(engines, questions, strict=True):
            if engine:
                shares.setdefault(engine, []).append(question)
        answers = {engine: engine._from_tpv(shape, share, skip_rules) for engine, share in shares.items()}
        try:
            for question, route, engine in zip(questions, routes, engines, strict=True):
                if engine:
                    answer = next(answers[engine])
                else:
                    assert route
                    answer = self._without_tpv(routing, shape, question, route)
                if route:
                    routed.note_route(answer, route)
                if engine is not self and isinstance(answer, Outline):
                    # They index another merged config.
                    answer.used = []
                    answer.reached = []
                    answer.matched = []
                yield answer
        finally:
            for unfinished in answers.values():
                unfinished.close()

    def _without_tpv(self, routing: Routing, shape: type[A], question: Question, route: Route) -> A:
        if route.other_dispatcher:
            fields = routed.without_files(route, self.lacking.get(route.other_dispatcher, []))
        else:
            fields = routed.past_tpv(routing, route, question)
        known = {"id": question.job.id, "job": question.job, "tpv_version": self.tpv_version, "plain": self.plain}
        return shape.model_validate(known | fields | {"at": route.location, "chance_at": route.location})

    def _from_tpv(
        self, shape: type[A], questions: list[Question], skip_rules: Sequence[str]
    ) -> Generator[A, None, None]:
        texts = [question.text for question in questions]
        done = 0
        retried = -1
        while done < len(questions):
            self.load()
            try:
                self.child.send("map", shape=shape.__name__, questions=texts[done:], skip_rules=list(skip_rules))
                while done < len(questions):
                    pause = 0.004 if len(questions) - done > 40 else 0
                    answer = self.child.receive(shape, limits.JOB_SECONDS + limits.GRACE_SECONDS, pause=pause)
                    done += 1
                    yield answer
            except ChildLost as lost:
                if isinstance(lost, ChildKilled) and retried != done:
                    retried = done
                    continue
                done += 1
                yield self._lost_answer(shape, questions[done - 1].job, lost, skip_rules)
            except BaseException:
                if done < len(questions):
                    self.child.close()  # or the unread answers would be taken for the next request's
                raise

    def _lost_answer(self, shape: type[A], job: Job, lost: ChildLost, skip_rules: Sequence[str]) -> A:
        known = {"job": job, "tpv_version": self.tpv_version, "plain": self.plain, "skipped_rules": list(skip_rules)}
        known |= {"id": job.id, "files": [file.name for file in self.files]}
        ending = {
            "outcome": "error",
            "message": EngineLost(cause=str(lost)),
            "over_limit": isinstance(lost, ChildTooSlow),
        }
        return shape.model_validate(known | ending)


def _request(child: Child, shape: type[D], action: str, **arguments: Any) -> D:
    try:
        child.send(action, **arguments)
        return child.receive(shape, limits.LOAD_SECONDS, limits.CONFIG_BYTES)
    except ChildKilled:
        raise
    except ChildLost as lost:
        raise bad_input(f"Loading the config {lost}.") from lost


def _parsed(text: str, child: Child | None = None) -> str:
    def parse() -> ParsedYaml:
        with nullcontext(child) if child else closing(Child("tpv")) as parser:
            return _request(parser, ParsedYaml, "parse", text=text)

    return cache.remembered(ParsedYaml, text, parse).packed if len(text) <= limits.LONGEST_PARSED_AHEAD else ""
