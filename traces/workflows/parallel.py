"""Spreads chunks of work over several engine processes and keeps their order."""

import itertools
import os
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
W = TypeVar("W")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(itertools.islice(iterator, size)), [])


def in_order(workers: Sequence[W], work: Callable[[W, T], R], items: Iterable[T]) -> Iterator[R]:
    """Each worker serves one item at a time, and only a few items are read ahead. Threads suffice, as they wait."""
    idle: queue.SimpleQueue[W] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(item: T) -> R:
        worker = idle.get()
        try:
            return work(worker, item)
        finally:
            idle.put(worker)

    pool, pending = ThreadPoolExecutor(len(workers)), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(run, item))
            if len(pending) > 2 * len(workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
