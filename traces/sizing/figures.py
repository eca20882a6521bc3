"""What each of a tool's jobs needed, and the figures of them all."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from traces.documents.job import Job, Used
from traces.sizing import peaks
from traces.sizing.documents import Kind, ToolSizing
from traces.sizing.lookup import Given

# A killed job needed more than it had, and nothing tells how much more.
AFTER_A_KILL = 1.5


class Point(NamedTuple):
    """One job, in a form of which a worker can hold a million."""

    tool_id: str
    size_gb: float | None
    kind: Kind
    was_killed: bool | None
    peak_gb: float | None
    need_gb: float | None  # None if the job does not tell
    granted_gb: float | None
    hours: float | None
    cores_used: float | None
    granted_cores: float | None
    today: Given

    def lacks(self, mem: float) -> bool:
        """Return whether this memory is too little. Of a killed job, only what it had is known to be."""
        need = self.need_gb or 0
        return mem <= 1.01 * need / AFTER_A_KILL if self.kind == "killed" else mem < need


def point(job: Job, today: Given, shared: Collection[float]) -> Point:
    assert job.usage
    used = job.usage
    kind = peaks.kind_of(used, shared, today.mem)
    return Point(
        tool_id=job.tool.id,
        size_gb=peaks.size_of(job),
        kind=kind,
        was_killed=used.out_of_memory,
        peak_gb=used.mem_gb,
        need_gb=_need(used, kind, today.mem) or None,
        granted_gb=used.granted_mem_gb,
        hours=None if used.runtime_s is None else used.runtime_s / 3600,
        cores_used=used.cpu_s / used.runtime_s if used.cpu_s is not None and used.runtime_s else None,
        granted_cores=used.granted_cores,
        today=today,
    )


def _need(used: Used, kind: Kind, configured_gb: float | None) -> float | None:
    granted = used.granted_mem_gb or configured_gb
    match kind:
        case "killed":  # a sampled peak can lie far below what it died of
            return AFTER_A_KILL * max(granted or 0, used.mem_gb or 0)
        case "at_limit" | "above_grant":  # whatever the peak means, the job got through with its grant
            return granted
        case "ok":
            return used.mem_gb
    return None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def of(tool: str, points: Sequence[Point]) -> ToolSizing:
    kinds = Counter(point.kind for point in points)
    own = [point for point in points if point.kind not in ("shared", "above_grant")]
    own_peaks = [point.peak_gb for point in own if point.peak_gb is not None]
    amounts = [point.today.mem for point in points if point.today.mem is not None]
    unused = [
        (max(point.today.mem - point.peak_gb, 0), point.hours)
        for point in own
        if point.today.mem is not None and point.peak_gb and point.kind != "killed"
    ]
    unused_hours = [gb * hours for gb, hours in unused if hours is not None]
    timed = [point for point in own if point.cores_used is not None]
    return ToolSizing(
        tool=tool,
        ids=sorted({point.tool_id for point in points}),
        jobs=len(points),
        killed=kinds["killed"],
        kills_are_known=all(point.was_killed is not None for point in points),
        failed=kinds["failed"],
        strays=kinds["above_grant"],
        at_limit=kinds["at_limit"],
        shared=kinds["shared"],
        over=sum(point.lacks(point.today.mem) for point in points if point.today.mem),
        usual_gb=median(own_peaks) if own_peaks else None,
        peak_gb=max(own_peaks, default=None),
        mem_gb=(min(amounts), max(amounts)) if amounts else None,
        unused_gb=sum(gb for gb, _ in unused),
        unused_gb_hours=sum(unused_hours) if unused_hours else None,
        cores=_mean(point.today.cores for point in timed or points),
        cores_used=_mean(point.cores_used for point in timed),
    )
