"""From a tool's jobs to the memory and cores that it should ask for."""

import ast
import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles

from traces.sizing import fitting, lines
from traces.sizing.documents import (
    FEWEST_JOBS,
    MAY_FAIL,
    STRICTER,
    Band,
    Suggestion,
    ToolSizing,
    Trade,
    Withheld,
    band_at,
    mem_at,
)
from traces.sizing.figures import Point
from traces.table.amounts import at_size

FITTED_SHARE = 0.75
# A job's weight halves this many times from the newest to the oldest.
HALVINGS = 3
OLDER_VERSION = 1 / 3  # the weight of a job that is not of the newest version
# A stricter share is taken only for up to this many times the memory. Past that lie the few peaks that are far out.
PRICE_OF_STRICTNESS = 1.2
# The entry's own bands may cost this many times the memory of free ones, since that change is easier to read.
PRICE_OF_OWN_BANDS = 1.15
# A change that saves less than this, and rescues no jobs, is not worth a commit.
WORTH_SAVING = 0.15
# A guess that a limit holds to less than this many times today's memory is no step up.
LEAST_STEP = 1.2
# The fit leaves room above a need. A grant that a job got through with has that room in it already.
WITHIN_THE_GRANT = 0.8
# An average hides bursts, so a job keeps this many times the cores that it used.
CORES_FOR_BURSTS = 1.5
_CORES = (1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64)


@dataclass
class Suggester:
    tool: ToolSizing
    points: Sequence[Point]  # oldest first
    may_fail: float | None = None
    editable: Sequence[Band] = ()  # the bands whose numbers can be changed where they stand
    # Jobs that get another amount than an ordinary one are left out, unless the suggestion would set theirs too.
    fits_all: bool = False
    lowers_cores: bool = True

    def suggest(self) -> Suggestion | Withheld:
        if not self.tool.line:
            return "undecided"
        found = self._memory()
        return found if isinstance(found, Suggestion) else self._cores_alone() or found

    def _cores_alone(self) -> Suggestion | None:
        """Suggest only fewer cores, since CPU time tells of idle ones even where the peaks tell nothing."""
        points = [point for point in self.points if not point.today.fails and self._is_ordinary(point)]
        largest = max((point.size_gb for point in points if point.size_gb is not None), default=None)
        if largest is not None:
            points = [point for point in points if point.size_gb is not None]
        elif not self._is_flat:
            return None
        reach = math.inf if largest is None else fitting.size_above(largest)
        same = [band.but(cores=None, to_gb=_finite(min(band.end, reach))) for band in self.tool.line if band.mem]
        fewer = [band for band in self._with_cores(self._placed(lines.joined(same)), points) if band.cores]
        return Suggestion(bands=fewer, basis="cores", fitted_to=len(points), largest_gb=largest) if fewer else None

    def _memory(self) -> Suggestion | Withheld:
        tool = self.tool
        running = [point for point in self.points if point.need_gb and not point.today.fails]
        ordinary = [point for point in running if self.fits_all or self._is_ordinary(point)]
        sized = [point for point in ordinary if point.size_gb is not None]
        has_sizes = 2 * len(sized) >= len(ordinary) or not self._is_flat
        usable = sized if has_sizes else [point._replace(size_gb=None) for point in ordinary]
        doubtful = tool.at_limit + tool.shared + tool.strays
        is_doubtful = doubtful > max(FEWEST_JOBS, tool.jobs) / 2
        killed = [point for point in usable if point.kind == "killed" and self._would_die_again(point)]
        if not is_doubtful and _are_enough(usable):
            return self._with_a_guess(self._fitted(usable), killed, self._start_of_the_rare(usable))
        if killed:
            return self._guessed(killed)
        if is_doubtful:
            return "doubtful"
        return "sizes_unknown" if _are_enough(ordinary) else "overridden" if _are_enough(running) else "too_few"

    @property
    def _is_flat(self) -> bool:
        line = self.tool.line
        return len({band.mem for band in line}) == 1 and not isinstance(line[0].mem, str)

    def _is_ordinary(self, point: Point) -> bool:
        usual = mem_at(self.tool.line, point.size_gb or 0)
        return usual is None or point.today.mem is None or math.isclose(usual, point.today.mem, rel_tol=0.01)

    def _would_die_again(self, point: Point) -> bool:
        today = mem_at(self.tool.line, point.size_gb or 0)
        return bool(today and today <= 1.01 * (point.granted_gb or math.inf))

    def _guessed(self, killed: Sequence[Point]) -> Suggestion | Withheld:
        """Double the memory of each band in which a job was killed."""
        bands = []
        for band in self.tool.line:
            sizes = [point.size_gb or 0 for point in killed if point.size_gb is None or band.covers(point.size_gb)]
            if not (sizes and band.mem):
                continue
            if isinstance(band.mem, str) and any(limit.most_gb and limit.meets(band) for limit in self.tool.limits):
                # A formula outgrows any limit, so only the sizes up to those that died get more.
                band = band.but(to_gb=min(band.end, fitting.size_above(max(sizes))))
            most = min((limit.most_gb for limit in self.tool.limits if limit.most_gb and limit.meets(band)), default=0)
            today = at_size(band.mem, band.end) or 0
            if not most or most >= 2 * today:
                twice = (
                    ast.unparse(ast.parse(f"2 * ({band.mem})")) if isinstance(band.mem, str) else round(2 * today, 1)
                )
                bands.append(band.but(mem=twice, cores=None))
            elif math.floor(most) >= LEAST_STEP * today:
                bands.append(band.but(mem=math.floor(most), cores=None))
        if not bands:
            return "strands" if any(limit.when for limit in self.tool.limits) else "overridden"
        return Suggestion(bands=self._placed(bands), basis="guess", fitted_to=len(killed))

    def _with_a_guess(self, fitted: Suggestion | Withheld, killed: list[Point], start: float) -> Suggestion | Withheld:
        """Add a guess for the sizes from `start` on, which are too rare for a fit."""
        guess = self._guessed([point for point in killed if (point.size_gb or 0) >= start])
        if not isinstance(guess, Suggestion):
            return fitted
        if not isinstance(fitted, Suggestion):
            return guess
        start = guess.bands[0].from_gb
        below = [band.but(to_gb=min(band.end, start)) for band in fitted.bands if band.from_gb < start]
        return fitted.but(bands=[*below, *guess.bands], guessed_from_gb=start)

    def _fitted(self, points: Sequence[Point]) -> Suggestion | Withheld:
        if not (found := self._fit(points)):
            return "strands"
        share, (bands, _, failing) = found
        suggestion = Suggestion(
            bands=list(filter(self._changes_something, self._with_cores(bands, points))),
            fitted_to=len(points),
            largest_gb=max((point.size_gb for point in points if point.size_gb is not None), default=None),
            may_fail=share,
            failing=failing,
            share_is_set=self.may_fail is not None,
        )
        cut = int(len(points) * FITTED_SHARE)
        whole = self._trade(bands, points)
        # The newer half has its say too, since a tool may have only lately begun to fail or to use less.
        is_a_gain = _is_a_gain(whole, share) or _is_a_gain(self._trade(bands, points[len(points) // 2 :]), share)
        if suggestion.bands and is_a_gain:
            trial = self._fit(points[:cut])
            suggestion.trade = trial and self._trade(trial[1].bands, points[cut:])
            return suggestion
        return "fits" if whole and whole.killed[0] <= share * whole.jobs else "no_better"

    def _changes_something(self, band: Band) -> bool:
        return bool(band.cores) or {today.mem for today in self.tool.line if today.meets(band)} != {band.mem}

    def _fit(self, points: Sequence[Point]) -> tuple[float, fitting.Fit] | None:
        """Return the share that may fail, and the fit for it."""
        end = self._start_of_the_rare(points)
        points = [point for point in points if (point.size_gb or 0) < end]
        fitter = fitting.Fitter(_needs(points), self.tool.limits, end)
        share = self.may_fail or MAY_FAIL
        if not (fit := fitter.best(share)):
            return None
        if self.may_fail is None and not self.tool.reruns.get_more and fit.failing <= share:
            stricter = ((lower, fitter.best(lower)) for lower in STRICTER)
            most = fit.cost * PRICE_OF_STRICTNESS
            met = ((lower, own) for lower, own in stricter if own and own.cost <= most and own.failing <= lower)
            share, fit = next(met, (share, fit))
        if points[0].size_gb is None:
            return share, fit._replace(bands=self._placed([fit.bands[0].but(to_gb=None)]))
        sizes = [point.size_gb or 0 for point in points]
        start = band_at(self.tool.line, min(sizes))
        if self.editable and (own := self._on_own_bands(fitter, share, min(sizes), max(sizes))):
            is_as_good = own.cost <= fit.cost * PRICE_OF_OWN_BANDS and own.failing <= max(share, fit.failing)
            fit = own if is_as_good else fit
        bands = [fit.bands[0].but(from_gb=start.from_gb if start and _is_round(start.from_gb) else 0), *fit.bands[1:]]
        return share, fit._replace(bands=self._placed(lines.joined([*bands, self._beyond(bands[-1])])))

    def _start_of_the_rare(self, points: Sequence[Point]) -> float:
        """Return the size from which today's bands hold too few jobs for a fit to say anything of them."""
        largest = heapq.nlargest(fitting.FEWEST_IN_A_BAND, (point.size_gb or 0 for point in points))
        band = band_at(self.tool.line, largest[-1])
        end = band.end if band else math.inf
        return end if _is_round(end) else fitting.size_above(end)

    def _on_own_bands(self, fitter: fitting.Fitter, share: float, least: float, most: float) -> fitting.Fit | None:
        inner = [band.from_gb for band in self.tool.line if least < band.from_gb <= most]
        top = band_at(self.tool.line, most)
        end = top.end if top and top.end <= 2 * fitter.reach else fitter.reach
        return fitter.banded([0, *inner, end], share, len(inner) + 1)

    def _beyond(self, top: Band) -> Band:
        """Return the band above the inputs that were seen, up to where jobs get as much today as the largest will."""
        amount = at_size(top.mem, top.end) or 0
        line, limits = self.tool.line, self.tool.limits
        marks = sorted({top.end, *fitting.SIZES, *(sizes.from_gb for sizes in (*line, *limits))})
        ends = (
            size
            for size in marks
            if size >= top.end and _is_round(size)
            if (mem_at(line, size) or math.inf) >= amount
            or any(limit.covers(size) and not limit.allows(amount) for limit in limits)
        )
        return Band(from_gb=top.end, to_gb=next(ends, None), mem=amount)

    def _placed(self, bands: Sequence[Band]) -> list[Band]:
        """If the bands lie on those of the entry's own rules, say where each of those is to be changed."""
        edges = {band.from_gb for band in self.tool.line}
        if not all(band.from_gb in edges for band in bands):
            return [band.but(at=None, rule=None) for band in bands]
        placed = []
        for band in bands:
            for today in filter(band.meets, self.tool.line):
                is_own = today in self.editable and today.end <= band.end
                place = {"at": today.at, "rule": today.rule} if is_own else {"at": None, "rule": None}
                placed.append(band.but(from_gb=today.from_gb, to_gb=_finite(min(band.end, today.end)), **place))
        return lines.joined(placed)

    def _with_cores(self, bands: Sequence[Band], points: Sequence[Point]) -> list[Band]:
        found = []
        for band in bands:
            inside = [point for point in points if band.covers(point.size_gb or 0)]
            today = [at_size(each.cores, each.from_gb) or 0 for each in self.tool.line if each.meets(band)]
            if self.lowers_cores and (cores := _fewer_cores(inside, min(today, default=0))):
                # An entry's own cores also hold for its rules, and so for other sizes.
                band = band.but(cores=cores, at=band.at if band.rule else None)
            found.append(band)
        return lines.joined(found)

    def _trade(self, bands: Sequence[Band], points: Sequence[Point]) -> Trade | None:
        known = [point for point in points if point.today.mem]
        if not known:
            return None
        needs = [point.need_gb or 0 for point in known]
        today = [point.today.mem for point in known]
        suggested = [mem_at(bands, point.size_gb or 0) or point.today.mem for point in known]
        hours = _hours(known)
        (old_cost, old_kills), (new_cost, new_kills) = (_cost(mem, needs, hours) for mem in (today, suggested))
        return Trade(
            jobs=len(known),
            unit="GB-hours" if any(point.hours for point in known) else "GB",
            asked=(old_cost, new_cost),
            killed=(old_kills, new_kills),
        )


def _is_round(size_gb: float) -> bool:
    """Return whether an admin would write this size. The one at which a formula reaches its cap seldom is such."""
    return float(f"{size_gb:.4g}") == size_gb


def _finite(size_gb: float) -> float | None:
    return None if size_gb == math.inf else size_gb


def _are_enough(points: Sequence[Point]) -> bool:
    return sum(point.kind == "ok" for point in points) >= FEWEST_JOBS


def _hours(points: Sequence[Point]) -> list[float]:
    usual = median([point.hours for point in points if point.hours] or [1])
    return [point.hours or usual for point in points]


def _needs(points: Sequence[Point]) -> fitting.Needs:
    newest = list(dict.fromkeys(point.tool_id for point in points))[-1]
    return fitting.Needs(
        sizes_gb=[point.size_gb or 0 for point in points],
        gb=[(point.need_gb or 0) * (1 if point.kind in ("ok", "killed") else WITHIN_THE_GRANT) for point in points],
        hours=_hours(points),
        weights=[
            2 ** (HALVINGS * place / len(points)) * (1 if point.tool_id == newest else OLDER_VERSION)
            for place, point in enumerate(points)
        ],
    )


def _cost(amounts: Sequence[float], needs: Sequence[float], hours: Sequence[float]) -> tuple[float, int]:
    """Return what the jobs ask for in all, and how many are killed."""
    jobs = list(zip(amounts, needs, hours, strict=True))
    asked = sum(fitting.asked_in_all(mem, need) * time for mem, need, time in jobs)
    return asked, sum(mem < need for mem, need, _ in jobs)


def _is_a_gain(trade: Trade | None, share: float) -> bool:
    if not trade:  # the config sets no memory today
        return True
    before, after = trade.killed
    return trade.change <= -WORTH_SAVING or (before > share * trade.jobs and after < 0.75 * before)


def _fewer_cores(points: Sequence[Point], today: float) -> int | None:
    """Return the cores that are ample for 19 jobs in 20, if they are at most half of today's.

    A job that ran for under a minute, or on fewer cores than it would get today, does not tell.
    """
    used = [
        point.cores_used
        for point in points
        if point.cores_used and (point.hours or 0) >= 1 / 60 and point.kind not in ("killed", "failed")
        if (point.granted_cores or today) >= today
    ]
    if len(used) < FEWEST_JOBS:
        return None
    busy = quantiles(used, n=20)[-1]
    ample = (cores for cores in _CORES if cores >= busy * CORES_FOR_BURSTS or busy <= 1.05)
    return next((cores for cores in ample if cores <= today / 2), None)
