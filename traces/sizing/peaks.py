"""How far a recorded peak can be trusted."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import median
from typing import Literal

from traces.documents.decision import Decision, Outline
from traces.documents.job import Job, Used, tool_family
from traces.replay.undecided import needs_size
from traces.sizing.documents import Point

FEWEST_REPEATS = 5
NEIGHBOURS = 10
FAILED_STATES = ("error", "failed", "deleted", "stopped", "cancelled", "timeout")


def is_at_limit(peak_gb: float | None, limit_gb: float | None) -> bool:
    """The page cache fills whatever a job is given, so such a peak says only that it needed no more."""
    return bool(peak_gb and limit_gb and math.isclose(peak_gb, limit_gb, rel_tol=0.01))


def shared_among(peaks: Iterable[tuple[str, float]]) -> set[float]:
    """Find the peaks of a cgroup that jobs share.
    Rounded values repeat too, but no more often than their neighbours.
    """
    counts = Counter[float]()
    tools: dict[float, set[str]] = {}
    for tool, peak in peaks:
        counts[peak] += 1
        if len(tools.setdefault(peak, set())) < 2:
            tools[peak].add(tool)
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


def fate_of(used: Used) -> Literal["ok", "failed", "killed"]:
    if used.out_of_memory:
        return "killed"
    return "failed" if used.state in FAILED_STATES else "ok"


def size_of(job: Job) -> float | None:
    return job.size_gb if job.knows_size else None


def point(tool: str, size_gb: float | None, used: Used) -> Point:
    return Point(
        tool=tool,
        size_gb=size_gb,
        peak_gb=used.mem_gb,
        hours=None if used.runtime_s is None else used.runtime_s / 3600,
        cores_used=used.cpu_s / used.runtime_s if used.cpu_s is not None and used.runtime_s else None,
        granted_gb=used.granted_mem_gb,
        fate=fate_of(used),
    )


def mapped_point(job: Job, outline: Outline) -> Point:
    assert job.usage
    found = point(tool_family(job.tool.id), size_of(job), job.usage)
    return found._replace(mem=amount(outline, "mem"), cores=amount(outline, "cores"), needs_size=needs_size(outline))
