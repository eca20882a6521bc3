"""Geometry for a tool's plots: what each job used against its input size, under what a config gives."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from traces.sizing import lines
from traces.sizing.documents import Band
from traces.table.amounts import at_size

WIDTH = 640
LEFT = 46
BOTTOM = 250
TOP = 10
UNKNOWN_WIDTH = 40  # of the strip for jobs whose input size is not known
# Jobs that fall in one square of this many pixels are one point.
CELL = 5
LINE_POINTS = 40  # between which a formula is drawn
# Values that spread further than this get a logarithmic axis.
SPREAD = 25
SMALLEST = 0.001  # that an axis tells apart, so that its labels need no exponent


@dataclass
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float, up_to: float = 0) -> "Axis":
        positive = [max(value, SMALLEST) for value in values if value > 0] or [1]
        high = max(*positive, up_to)
        if high > SPREAD * median(positive) / 2 and high > SPREAD * min(positive):
            low = 10.0 ** math.floor(math.log10(max(min(positive), high / 10**5)))
            return cls(low, _nice(high), start, end)
        step = _nice(high / 5)
        return cls(0, math.ceil(high * 1.02 / step) * step, start, end)

    @property
    def is_logarithmic(self) -> bool:
        return self.low > 0

    def place(self, value: float) -> float:
        if self.is_logarithmic:
            share = math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        else:
            share = value / self.high
        return self.start + (self.end - self.start) * share

    def spaced(self, count: int) -> list[float]:
        shares = (step / (count - 1) for step in range(count))
        if self.is_logarithmic:
            return [float(f"{self.low * (self.high / self.low) ** share:.4g}") for share in shares]
        return [float(f"{self.high * share:.4g}") for share in shares]

    @property
    def ticks(self) -> list[tuple[str, str]]:
        if self.is_logarithmic:
            values = [self.low * 10**power for power in range(int(math.log10(self.high / self.low) + 1e-9) + 1)]
        else:
            step = _nice(self.high / 6)
            values = [step * number for number in range(int(self.high / step + 1e-9) + 1)]
        return [(f"{self.place(value):.1f}", f"{value:,.6g}") for value in values]


def _nice(value: float) -> float:
    """Return the next of 1, 2, 5, 10 and so on."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value)


class Sample(NamedTuple):
    size_gb: float | None
    amount: float  # what the job used
    kind: str  # how it ended
    jobs: int = 1  # how many it stands for
    job: int = 0


@dataclass
class Dot:
    x: str
    y: str
    sample: Sample

    @property
    def crowd(self) -> int:
        """Return a number from 1 to 4, for its shade."""
        return min(len(str(self.sample.jobs * 5)), 4)


@dataclass
class Line:
    side: str
    points: str
    band: Band
    amount: object


@dataclass
class Plot:
    x: Axis
    y: Axis
    dots: list[Dot] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    has_unknown_sizes: bool = False


def plots(samples: Mapping[str, Sequence[Sample]], sides: Mapping[str, Sequence[Band]]) -> dict[str, Plot]:
    """Return a plot for each resource, all over the same sizes."""
    x = _size_axis([sample.size_gb for some in samples.values() for sample in some])
    return {resource: _plot(x, some, sides, resource) for resource, some in samples.items()}


def _size_axis(sizes: Sequence[float | None]) -> Axis:
    known = [size for size in sizes if size is not None]
    start = LEFT + (UNKNOWN_WIDTH if len(known) < len(sizes) else 0)
    return Axis.over(known, start + 4, WIDTH - 16)


def _plot(x: Axis, samples: Sequence[Sample], sides: Mapping[str, Sequence[Band]], resource: str) -> Plot:
    unseen = dict.fromkeys(["cores"] if resource == "mem" else ["mem", "at", "rule"])
    joined = {side: lines.joined(band.but(**unseen) for band in bands) for side, bands in sides.items()}
    courses = [(side, band, _course(x, band, resource)) for side, bands in joined.items() for band in bands]
    given = (amount for _, _, course in courses for _, amount in course)
    y = Axis.over([sample.amount for sample in samples], BOTTOM, TOP, up_to=max(given, default=0))
    found = Plot(x, y, _dots(x, y, samples), has_unknown_sizes=x.start > LEFT + UNKNOWN_WIDTH)
    for side, band, course in courses:
        if course:
            points = " ".join(f"{x.place(size):.1f},{y.place(amount):.1f}" for size, amount in course)
            found.lines.append(Line(side, points, band, getattr(band, resource)))
    return found


def _course(x: Axis, band: Band, resource: str) -> list[tuple[float, float]]:
    """Return the band's amount at sizes along the axis."""
    start, end = max(band.from_gb, x.low), min(band.end, x.high)
    formula = getattr(band, resource)
    between = [size for size in x.spaced(LINE_POINTS) if start < size < end and isinstance(formula, str)]
    amounts = ((size, at_size(formula, size)) for size in (start, *between, end) if start < end)
    return [(size, amount) for size, amount in amounts if amount is not None]


def _dots(x: Axis, y: Axis, samples: Iterable[Sample]) -> list[Dot]:
    """Make one dot of the jobs in each cell. The failed come last, and so lie on top."""
    cells: dict[tuple[str, int, int], tuple[float, float, Sample]] = {}
    jobs = Counter[tuple[str, int, int]]()
    for number, sample in enumerate(samples):
        across = LEFT + 6 + number % (UNKNOWN_WIDTH - 14) if sample.size_gb is None else x.place(sample.size_gb)
        up = y.place(sample.amount)
        cell = (sample.kind, int(across / CELL), int(up / CELL))
        cells.setdefault(cell, (across, up, sample))
        jobs[cell] += sample.jobs
    drawn = (Dot(f"{a:.1f}", f"{up:.1f}", first._replace(jobs=jobs[cell])) for cell, (a, up, first) in cells.items())
    order = {"ok": 1, "failed": 2, "killed": 3}
    return sorted(drawn, key=lambda dot: order.get(dot.sample.kind, 0))
