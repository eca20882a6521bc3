"""Finds the round amounts that ask for the least memory in all, while only a given share of first tries fails."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from traces.sizing.documents import Band, Limit

MOST_BANDS = 4
FEWEST_IN_A_BAND = 15
# Each further band must save this share of the memory to be worth reading.
WORTH_A_BAND = 0.04
# One band may fail this many times as often as the whole, so that the largest inputs do not pay for all the others.
WORST_BAND = 3
# The next job is never quite like a past one, so each need counts as uncertain by about this share.
BLUR = 0.05
AMOUNTS = sorted({1, 2, 3, *(step * 2**power for step in (4, 5, 6, 7) for power in range(11))})
SIZES = [float(f"{digit}e{power}") for power in range(-3, 7) for digit in (1, 2, 5)]
_SLOPES = (0.1, 0.2, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100)

# What a job costs and how likely it fails depend only on its need divided by its memory. Both are looked up by the
# logarithm of that ratio, in steps of this many to a doubling.
_STEPS = 24
_RATIOS = 2 ** (np.arange(-12 * _STEPS, 12 * _STEPS + 1) / _STEPS)
_FAILS = 1 / (1 + _RATIOS ** (-1 / BLUR))
_ASKS = 1 + np.sum([2 ** (tries + 1) / (1 + (_RATIOS / 2**tries) ** (-1 / BLUR)) for tries in range(12)], axis=0)


class Needs(NamedTuple):
    """What the jobs needed, with one number for each job in each field."""

    sizes_gb: Sequence[float]
    gb: Sequence[float]
    hours: Sequence[float]
    weights: Sequence[float]


class Fit(NamedTuple):
    bands: list[Band]
    cost: float  # the mean GB-hours of a job, reruns included
    failing: float  # the share of first tries


def asked_in_all(mem: float, need: float) -> float:
    """Return the memory of all tries together, if a killed job is run again with twice as much."""
    reruns = math.ceil(math.log2(need / mem)) if need > mem else 0
    return float(mem * (2 ** (reruns + 1) - 1))


def size_above(size_gb: float) -> float:
    return next((size for size in SIZES if size > size_gb), SIZES[-1])


class Fitter:
    def __init__(self, needs: Needs, limits: Sequence[Limit] = (), end_gb: float = math.inf) -> None:
        """The bands reach to the next round size above the largest input, but not beyond `end_gb`."""
        sizes, amounts, hours, weights = np.array(needs, dtype=float)
        weights = weights / weights.sum()
        self._all_sizes = np.sort(sizes)
        self.reach = min(size_above(sizes.max()), end_gb)
        self._limits = limits
        # Jobs that are nearly alike are priced together.
        edges = sorted({*SIZES, *(size * 1.15**step for size in SIZES for step in range(1, 7))})
        steps = np.round(np.log2(np.maximum(amounts, 0.01)) * _STEPS).astype(int)
        keys = np.searchsorted(edges, sizes, "right") * 10_000 + steps
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        self._steps = steps[first]
        self._weights = np.bincount(group, weights)
        self._hours = np.bincount(group, weights * hours)
        self._sizes = np.bincount(group, sizes) / np.bincount(group)

    def best(self, share: float) -> Fit | None:
        """Return bands or a formula, whichever is cheaper for its length. None if the limits leave no amount."""
        inner = [size for size in SIZES if self._all_sizes[0] < size <= self._all_sizes[-1]]
        banded = self.banded([0, *inner, self.reach], share, MOST_BANDS, WORTH_A_BAND)
        if not banded or len(banded.bands) == 1 or not (line := self._line(share)):
            return banded
        is_cheaper = line.cost < banded.cost * (1 + WORTH_A_BAND) ** (len(banded.bands) - 2)
        return line if is_cheaper and line.failing <= max(share, banded.failing) else banded

    def banded(self, edges: Sequence[float], share: float, most_bands: int, worth_a_band: float = 0) -> Fit | None:
        """Choose among these edges, and give each band an amount that is more than the one before."""
        floors = (math.ceil(limit.least_gb) for limit in self._limits if limit.least_gb)
        ceilings = (math.floor(limit.most_gb) or limit.most_gb for limit in self._limits if limit.most_gb)
        amounts = sorted({*AMOUNTS, *floors, *ceilings})
        mem = np.array(amounts)
        cells = np.searchsorted(edges, self._sizes, "right")
        # These are indexed by a band's first edge, its last edge and its amount.
        costs, fails, weights = (
            _between(np.cumsum([part[:, cells == cell].sum(axis=1) for cell in range(len(edges))], axis=0))
            for part in (*self._priced(mem[:, None]), self._weights[None])
        )
        jobs = _between(np.searchsorted(self._all_sizes, edges)[:, None])
        allowed = np.broadcast_to(jobs >= min(FEWEST_IN_A_BAND, len(self._all_sizes)), costs.shape).copy()
        for limit in self._limits:
            meets = np.outer(np.array(edges) < limit.end, np.array(edges) > limit.from_gb)
            allowed &= ~(meets[:, :, None] & ~limit.allows(mem))
        unavoidable = np.where(allowed, fails, np.inf).min(axis=2, keepdims=True)
        allowed &= fails <= unavoidable + WORST_BAND * share * weights

        def cheapest(price: float) -> Fit | None:
            found = _cheapest_bands(np.where(allowed, costs + price * fails, np.inf), most_bands, worth_a_band)
            bands = [Band(from_gb=edges[start], to_gb=edges[end], mem=amounts[at]) for start, end, at in found]
            return Fit(bands, sum(costs[at] for at in found), sum(fails[at] for at in found)) if found else None

        return self._within(share, cheapest)

    @cached_property
    def _lines(self) -> list[tuple[float, float, float, float]]:
        """Return the base, slope, cost and failures of each straight line that the limits allow."""
        lines = [(base, slope) for base in AMOUNTS[:24] for slope in _SLOPES if self._is_allowed(base, slope)]
        bases, slopes = np.array(lines).reshape(-1, 2).T[:, :, None]
        costs, fails = (part.sum(axis=1) for part in self._priced(np.floor(bases + slopes * self._sizes)))
        priced = zip(lines, costs.tolist(), fails.tolist(), strict=True)
        return [(*line, cost, failing) for line, cost, failing in priced]

    def _line(self, share: float) -> Fit | None:
        def cheapest(price: float) -> Fit:
            base, slope, cost, failing = min(self._lines, key=lambda line: line[2] + price * line[3])
            formula = f"int({base:g} + {slope:g} * input_size)".replace("+ 1 * ", "+ ")
            return Fit([Band(to_gb=self.reach, mem=formula)], cost, failing)

        return self._within(share, cheapest) if self._lines else None

    def _is_allowed(self, base: float, slope: float) -> bool:
        return all(
            limit.allows(int(base + slope * min(size, self.reach)))
            for limit in self._limits
            if limit.from_gb < self.reach
            for size in (limit.from_gb, limit.end)
        )

    def _priced(self, mem: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cost and the failures of each group of jobs, with a row for each row of amounts."""
        steps = self._steps - np.round(np.log2(mem) * _STEPS).astype(int)
        ratios = np.clip(steps + len(_RATIOS) // 2, 0, len(_RATIOS) - 1)
        return _ASKS[ratios] * mem * self._hours, _FAILS[ratios] * self._weights

    def _within(self, share: float, cheapest: Callable[[float], Fit | None]) -> Fit | None:
        """Raise the price of a failure until few enough fail, or until a higher one would rescue hardly any more."""
        low, high = 1e-6, 1e9
        if not (best := cheapest(high)):
            return None
        # Even the highest peak so far is passed by one later job in as many as were seen.
        wanted = max(share - 1 / len(self._all_sizes), 1.1 * best.failing + 0.002)
        for _ in range(14):
            price = math.sqrt(low * high)
            found = cheapest(price)
            if found and found.failing <= wanted:
                best, high = found, price
            else:
                low = price
        return best


def _between(running_totals: np.ndarray) -> np.ndarray:
    return np.asarray(running_totals[None, :] - running_totals[:, None])


def _cheapest_bands(prices: np.ndarray, most_bands: int, worth_a_band: float) -> list[tuple[int, int, int]]:
    """Return the first edge, last edge and amount of each band, as indexes into `prices`."""
    totals = [prices[0]]  # for each number of bands, the least price by the last one's end and amount
    for _ in range(most_bands - 1):
        lower = np.full_like(totals[-1], np.inf)
        lower[:, 1:] = np.minimum.accumulate(totals[-1], axis=1)[:, :-1]
        totals.append((lower[:, None] + prices).min(axis=0))
    count = int(np.argmin([total[-1].min() * (1 + worth_a_band) ** more for more, total in enumerate(totals)]))
    end, amount = len(prices) - 1, int(totals[count][-1].argmin())
    if totals[count][end, amount] == np.inf:
        return []
    found = []
    for total in reversed(totals[:count]):
        start = int((total[:, :amount].min(axis=1) + prices[:, end, amount]).argmin())
        found.append((start, end, amount))
        end, amount = start, int(total[start, :amount].argmin())
    return [(0, end, amount), *reversed(found)]
