"""From a tool's jobs to its figures, and to the memory that it should ask for."""

import math
from collections.abc import Collection, Sequence
from statistics import fmean, median

from traces.sizing import peaks
from traces.sizing.documents import AFTER_A_KILL, FEWEST_JOBS, HEADROOM, Formula, Point, Suggestion, ToolSizing

FITTED_SHARE = 0.75
# Sites make settings such as `-Xmx{int(mem)}G` of it.
LEAST_GB = 1
# A change that saves less than this, and rescues no job, is not worth a commit.
WORTH_SAVING = 0.15


def is_at_limit(point: Point) -> bool:
    return point.fate != "killed" and peaks.is_at_limit(point.peak_gb, point.granted_gb or point.mem)


def shared_peaks(points: Sequence[Point]) -> set[float]:
    own = (point for point in points if point.fate != "killed" and not is_at_limit(point))
    return peaks.shared_among((point.tool, point.peak_gb) for point in own if point.peak_gb)


def _is_shared(point: Point, shared: Collection[float]) -> bool:
    return point.peak_gb in shared and point.fate != "killed" and not is_at_limit(point)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _least_needed(point: Point) -> float:
    if point.fate != "killed":
        return point.peak_gb or 0
    return max(point.peak_gb or 0, point.granted_gb or 0) or point.mem or 0


def _without_strays(points: Sequence[Point]) -> list[Point]:
    usual = median([point.peak_gb for point in points if point.peak_gb] or [0])
    return [
        point
        for point in points
        if point.fate != "ok" or (point.peak_gb or 0) <= max(2 * (point.granted_gb or math.inf), 10 * usual)
    ]


def _need(point: Point) -> float:
    if point.fate == "killed":
        # A sampled peak can lie far below what it died of.
        return max(_least_needed(point) * AFTER_A_KILL, 0 if point.granted_gb else point.mem or 0)
    return _least_needed(point) * (1 if is_at_limit(point) else HEADROOM)


def _lacks(point: Point, mem: float) -> bool:
    if point.fate == "killed":
        return mem <= _least_needed(point) * 1.01
    return mem < _least_needed(point) and not peaks.is_at_limit(point.peak_gb, mem)


def figures(points: Sequence[Point], shared: Collection[float]) -> ToolSizing:
    own = [point for point in points if not _is_shared(point, shared)]
    amounts = [point.mem for point in points if point.mem is not None]
    unused = [
        (max(point.mem - point.peak_gb, 0), point.hours or 0)
        for point in own
        if point.mem is not None and point.peak_gb and point.fate != "killed"
    ]
    timed = [point for point in own if point.cores_used is not None]
    return ToolSizing(
        tool=points[0].tool,
        jobs=len(points),
        killed=sum(point.fate == "killed" for point in points),
        failed=sum(point.fate == "failed" for point in points),
        at_limit=sum(map(is_at_limit, points)),
        shared=len(points) - len(own),
        over=sum(_lacks(point, point.mem) for point in own if point.mem is not None),
        peak_gb=max((point.peak_gb for point in own if point.peak_gb is not None), default=None),
        mem_gb=(min(amounts), max(amounts)) if amounts else None,
        unused_gb=sum(gb for gb, _ in unused),
        unused_gb_hours=sum(gb * hours for gb, hours in unused),
        cores=_mean([point.cores for point in timed or points]),
        cores_used=_mean([point.cores_used for point in timed]),
    )


def sized(measured: Sequence[Point], shared: Collection[float], *, needs_whole_gb: bool = False) -> ToolSizing:
    """`measured` are one tool's, oldest first."""
    points = _without_strays(measured) or list(measured)
    tool = figures(points, shared)
    tool.jobs = len(measured)
    tool.strays = len(measured) - len(points)
    usable = [point for point in points if _least_needed(point) and not _is_shared(point, shared)]
    with_sizes = [point for point in usable if point.size_gb is not None]
    if len(with_sizes) >= FEWEST_JOBS and max(map(_need, with_sizes)) >= max(map(_need, usable)):
        usable = with_sizes
    doubtful = tool.at_limit + tool.shared
    if doubtful >= FEWEST_JOBS / 2 and doubtful > len(points) / 2:
        tool.withhold("doubtful")
    elif sum(point.fate != "failed" and not is_at_limit(point) for point in usable) < FEWEST_JOBS:
        tool.withhold("too_few")
    elif not any(point.mem or point.cores for point in usable):
        tool.withhold("sizes_unknown" if any(point.needs_size for point in usable) else "undecided")
    else:
        tool.suggestion = _suggestion(usable, needs_whole_gb)
        if not tool.over and _saves_little(tool.suggestion.formula, usable):
            tool.withhold("fits")
    return tool


def _fitted(points: Sequence[Point], needs_whole_gb: bool) -> Formula:
    from traces.sizing import fitting  # SciPy takes a second to import

    return fitting.formula(
        [(point.size_gb or 0, max(_need(point), LEAST_GB)) for point in points],
        is_whole=needs_whole_gb or all(point.mem is None or point.mem.is_integer() for point in points),
        has_sizes=all(point.size_gb is not None for point in points) and any(point.size_gb for point in points),
    )


def _suggestion(points: Sequence[Point], needs_whole_gb: bool) -> Suggestion:
    cut = int(len(points) * FITTED_SHARE)
    trial = _fitted(points[:cut], needs_whole_gb)
    later = [point for point in points[cut:] if trial.covers(point.size_gb or 0)]
    return Suggestion(
        formula=_fitted(points, needs_whole_gb),
        fitted_to=len(points),
        later=len(later),
        later_held=sum(not _lacks(point, trial.at(point.size_gb or 0)) for point in later),
    )


def _saves_little(formula: Formula, points: Sequence[Point]) -> bool:
    given = [(point.mem, formula.at(point.size_gb or 0)) for point in points if point.mem is not None]
    return bool(given) and sum(new for _, new in given) > (1 - WORTH_SAVING) * sum(old for old, _ in given)
