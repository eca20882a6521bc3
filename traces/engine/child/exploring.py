"""Works out the trees of tools, and holds each doubtful path against a run of TPV on its example."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from traces.documents.answers import MOST_ATTEMPTS, Answer, Exploration, Explored, Unfollowed
from traces.documents.conditions import ABSENT, Test
from traces.documents.decision import Decision, Question
from traces.documents.job import Job, Tool
from traces.engine import limits
from traces.engine.child.mapping import OutOfTime, time_limit
from traces.engine.child.paths import open_job
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.search import Search
from traces.engine.child.tpv import origins
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.tpv.open_mapping import OpenMapping
from traces.engine.child.watchers.decision import DecisionWatcher
from traces.engine.regions import example_job

_LAST_RESUBMISSION = re.compile(r"\battempt\s*<(=?)\s*(\d+)")


class _Watcher(DecisionWatcher):
    def __init__(
        self, skip_rules: frozenset[str], have_matched: set[int], question: Question, test: Callable[[Any, Any], bool]
    ) -> None:
        super().__init__(question, skip_rules)
        self._have_matched = have_matched
        self._test = test

    def test_rule(self, rule: Any, run: Callable[[], bool]) -> bool:
        if matches := super().test_rule(rule, lambda: self._test(rule, run)):
            self._have_matched.update(layer.index for layer in origins.layers(rule))
        return matches


class Explorer:
    def __init__(
        self, mapper: Mapper, asked: Exploration, decide: Callable[[Job], Decision], own_targets: list[str] | None
    ) -> None:
        self._have_matched: set[int] = set()
        self._mapping = OpenMapping(mapper, asked, partial(_Watcher, frozenset(asked.skip_rules), self._have_matched))
        self._decide = decide
        self._own_targets = own_targets
        self._search = Search(self._answer_on_path, asked.most_paths)

    def explore(self, tools: list[Tool]) -> Iterator[Explored]:
        with_equal_entries: dict[object, dict[int, Tool]] = defaultdict(dict)
        for place, tool in enumerate(tools):
            path.start_tool(tool)
            with_equal_entries[self._within_time(lambda: self._mapping.entry_key(path.tool)) or place][place] = tool
        for equal in with_equal_entries.values():
            self._timeouts = 0
            for explored in self._search.explore(equal):
                explored.rules = sorted(self._have_matched)
                self._have_matched.clear()
                yield explored

    def _within_time(self, work: Callable[[], Any]) -> Any:
        try:
            with time_limit(limits.JOB_SECONDS):
                return work()
        except (OutOfTime, MemoryError, SystemExit, KeyboardInterrupt):
            return False

    def _answer_on_path(self) -> Answer | None:
        answer: Answer | None = self._within_time(self._last_attempt)
        if answer is None:
            return None
        if not answer:
            path.give_up("stopped")
            self._timeouts += 1
            if self._timeouts >= limits.TIMEOUTS_BEFORE_HURRY:
                self._search.untried = Answer(outcome="undecided", unfollowed=path.unfollowed)
            return Answer(outcome="error", unfollowed=path.unfollowed)
        reads_parameters = any(subject.startswith(("param:", "input:")) for subject in path.region)
        falls_through = any(grant.passes_on for grant in answer.gets)
        if path.unfollowed or reads_parameters or falls_through or answer.outcome in ("error", "undecided"):
            answer = self._checked(answer)
        if answer and answer.unfollowed and len(path.unfollowed_blocks) > 1:
            others = (at for at in path.unfollowed_blocks.values() if at.place != answer.unfollowed.place)
            return answer.but(also_unfollowed=list(others))
        return answer

    def _last_attempt(self) -> Answer | None:
        earlier = None
        for attempt in range(1, MOST_ATTEMPTS + 1):
            answer, resubmit, params = self._mapping.run(earlier)
            handlers = [handler for handler in resubmit if handler.get("environment")]
            targets = [str(handler["environment"]) for handler in handlers]
            comes_back = targets and (self._own_targets is None or set(targets) <= set(self._own_targets))
            is_like_the_last = not targets or earlier == (targets[0], params)
            if (
                is_like_the_last
                or not (comes_back and open_job.reads_attempt())
                or path.decide(Test("attempt", "at_most", attempt))
            ):
                return answer
            if not any(_may_resubmit(handler, attempt) for handler in handlers):
                return None
            earlier = targets[0], params
        path.unfollowed = Unfollowed(why="attempts")
        return answer

    def _checked(self, answer: Answer) -> Answer | None:
        """A crash may be due to a symbol, and an example may not be the job that its conditions mean."""
        example = example_job(path.tool, path.region)
        if answer.outcome == "error" and example.params and path.code in path.unfollowed_blocks:
            # The parameter that was made up for that code may be one that no real job has.
            return Answer(outcome="undecided", asks=answer.asks, request=answer.request, unfollowed=path.unfollowed)
        real = self._decide(example)
        lacks_parameter = any(values.example is ABSENT for values in path.region.values())
        if real.outcome == "undecided" and answer.outcome == "error" and lacks_parameter:
            # A tool has the parameters that its rules rely on, but a job that was described or imported may not.
            return Answer(outcome="undecided", message=real.message) if path.tries_missing else None
        if (real.outcome, real.candidates) != (answer.outcome, answer.candidates):
            answer = self._mapping.of_example(real)
        message = real.message if answer.outcome == "error" else answer.message
        return answer.but(message=message, unfollowed=path.unfollowed)


def _may_resubmit(handler: dict[str, Any], attempt: int) -> bool:
    condition = str(handler.get("condition"))
    last = _LAST_RESUBMISSION.search(condition)
    return not last or " or " in condition or attempt < int(last[2]) + len(last[1])
