"""Spreads chunks of work over several engine processes and keeps their order."""

import itertools
import os
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")
W = TypeVar("W")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(itertools.islice(iterator, size)), [])


def both(work: Callable[[T], R], first: T, second: T) -> tuple[R, R]:
    """Do the two at once. Neither is still at work when this returns or raises."""
    with ThreadPoolExecutor(1) as beside:
        other = beside.submit(work, first)
        result = work(second)
    return other.result(), result


def in_order(workers: Sequence[W], work: Callable[[W, T], R], items: Iterable[T]) -> Iterator[R]:
    return (result for _, (result,) in on_each_side([workers], work, items))


def on_each_side(
    sides: Sequence[Sequence[W]], work: Callable[[W, T], R], items: Iterable[T]
) -> Iterator[tuple[T, list[R]]]:
    """Return each item with its result from one worker of each side. Threads suffice, as they mostly wait.

    A few items are read ahead, so that no worker stands idle while the caller handles a result.
    """
    crews = [_Crew(workers, work) for workers in sides]
    pending: deque[tuple[T, list[Future[R]]]] = deque()
    rest = iter(items)
    try:
        while True:
            for item in itertools.islice(rest, 2 * len(sides[0]) + 1 - len(pending)):
                pending.append((item, [crew.threads.submit(crew.run, item) for crew in crews]))
            if not pending:
                return
            item, futures = pending.popleft()
            yield item, [future.result() for future in futures]
    finally:
        for crew in crews:
            crew.threads.shutdown(wait=False, cancel_futures=True)


class _Crew(Generic[W, T, R]):
    """Each worker serves one item at a time."""

    def __init__(self, workers: Sequence[W], work: Callable[[W, T], R]) -> None:
        self.threads = ThreadPoolExecutor(len(workers))
        self._work = work
        self._idle = queue.SimpleQueue[W]()
        for worker in workers:
            self._idle.put(worker)

    def run(self, item: T) -> R:
        worker = self._idle.get()
        try:
            return self._work(worker, item)
        finally:
            self._idle.put(worker)
