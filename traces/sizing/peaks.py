"""How far a recorded peak can be trusted."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from statistics import median
from typing import Protocol

from traces.documents.decision import Decision
from traces.documents.job import Job
from traces.sizing.documents import Kind

FEWEST_REPEATS = 5
NEIGHBOURS = 10
FAILED_STATES = ("error", "failed", "deleted", "stopped", "cancelled", "timeout")
# A job that finished with a peak of more than this many times its grant was not held to the grant, or filled a cache.
FAR_ABOVE = 1.5


class Use(Protocol):
    @property
    def mem_gb(self) -> float | None: ...
    @property
    def granted_mem_gb(self) -> float | None: ...
    @property
    def out_of_memory(self) -> bool | None: ...
    @property
    def state(self) -> str | None: ...


def is_at_limit(peak_gb: float | None, limit_gb: float | None) -> bool:
    """Return whether the peak equals the limit. The page cache fills any limit, so such a peak says little."""
    return bool(peak_gb and limit_gb and math.isclose(peak_gb, limit_gb, rel_tol=0.01))


def shared_in(uses: Iterable[tuple[str, Use]]) -> set[float]:
    """Find the peaks of a cgroup that jobs share. Each use comes with its tool.

    Rounded values repeat too, but no more often than their neighbours.
    """
    counts = Counter[float]()
    tools: dict[float, set[str]] = {}
    for tool, used in uses:
        if (peak := used.mem_gb) and kind_of(used) not in ("killed", "at_limit"):
            counts[peak] += 1
            tools.setdefault(peak, set()).add(tool)
    ordered = sorted(counts)
    shared = set()
    for place, peak in enumerate(ordered):
        if counts[peak] >= FEWEST_REPEATS and len(tools[peak]) > 1:
            beside = [*ordered[max(place - NEIGHBOURS, 0) : place], *ordered[place + 1 : place + 1 + NEIGHBOURS]]
            if counts[peak] >= FEWEST_REPEATS * median([counts[other] for other in beside] or [1]):
                shared.add(peak)
    return shared


def amount(decision: Decision, resource: str) -> float | None:
    """Return what a scheduled job gets, or None if the config sets nothing."""
    value = getattr(decision, resource)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def size_of(job: Job) -> float | None:
    return job.size_gb if job.knows_size else None


def kind_of(used: Use, shared: Collection[float] = (), configured_gb: float | None = None) -> Kind:
    """Say what a peak is worth. `configured_gb` stands in for an unknown grant, where the peak equals it."""
    if used.out_of_memory:
        return "killed"
    if used.state in FAILED_STATES:
        return "failed"
    if is_at_limit(used.mem_gb, used.granted_mem_gb or configured_gb):
        return "at_limit"
    if used.mem_gb in shared:
        return "shared"
    return "above_grant" if (used.mem_gb or 0) > FAR_ABOVE * (used.granted_mem_gb or math.inf) else "ok"
