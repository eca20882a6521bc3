"""The engines on which a review's jobs are mapped, before and after the change."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from traces.documents.decision import Outline, Question
from traces.engine import parallel
from traces.engine.client import Engine

Pair = tuple[Engine, Engine]
Answered = tuple[list[Question], list[list[Outline]]]


class Sides:
    """Maps jobs on both engines. No thread is still asking them once a call has returned or failed."""

    def __init__(self, pair: Pair, skip_rules: Sequence[str]) -> None:
        self.pair = pair
        self.skip_rules = skip_rules
        # Two revisions with the same files share an engine, and causes are tried while chunks are mapped.
        self._in_use = {engine: threading.Lock() for engine in pair}

    def outlines(self, engine: Engine, questions: list[Question]) -> list[Outline]:
        with self._in_use[engine]:
            return list(engine.outline(questions, self.skip_rules))

    def ask(self, side: int, questions: list[Question]) -> list[Outline]:
        return self.outlines(self.pair[side], questions)

    def ask_both(self, chunks: Iterable[list[Question]]) -> Iterator[Answered]:
        for questions in chunks:
            yield questions, list(parallel.both(partial(self.outlines, questions=questions), *self.pair))


class _ParallelSides(Sides):
    def __init__(self, pairs: list[Pair], skip_rules: Sequence[str], processes: int) -> None:
        super().__init__(pairs[0], skip_rules)
        self._pairs = pairs
        self._in_use = {engine: threading.Lock() for pair in pairs for engine in pair}
        # One process means one at a time, as each side needs its own.
        self._turns = threading.Semaphore(processes)

    def outlines(self, engine: Engine, questions: list[Question]) -> list[Outline]:
        with self._in_use[engine], self._turns:
            return list(engine.outline(questions, self.skip_rules))

    def ask_both(self, chunks: Iterable[list[Question]]) -> Iterator[Answered]:
        return parallel.on_each_side(list(zip(*self._pairs, strict=True)), self.outlines, chunks)


@contextmanager
def in_parallel(first: Pair, skip_rules: Sequence[str], *, pairs: int, processes: int) -> Iterator[Sides]:
    """Start copies of the engines up to that many pairs, of which at most `processes` engines work at once."""
    with ExitStack() as stack:
        before, after = first
        copies = [(stack.enter_context(before.twin()), stack.enter_context(after.twin())) for _ in range(pairs - 1)]
        yield _ParallelSides([first, *copies], skip_rules, processes)
