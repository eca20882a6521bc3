"""Geometry for a tool's plots: what each job used against its input size, under what a config gives."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from traces.sizing.documents import Stretch
from traces.sizing.usage_wording import gb
from traces.text import wording

WIDTH = 640
LEFT = 46
BOTTOM = 250
TOP = 10
UNKNOWN_WIDTH = 40  # of the strip for jobs whose input size is not known
# Jobs that fall in one square of this many pixels are one point.
CELL = 5
LINE_POINTS = 150
# Values that spread further than this get a logarithmic axis.
SPREAD = 25


@dataclass
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float, up_to: float = 0) -> "Axis":
        positive = [value for value in values if value > 0] or [1]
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


@dataclass
class Dot:
    x: str
    y: str
    kind: str
    job: int
    size_gb: float | None
    amount: float
    jobs: int = 1

    @property
    def crowd(self) -> int:
        """Return a number from 1 to 4, for its shade."""
        return min(len(str(self.jobs * 5)), 4)


@dataclass
class Line:
    side: str
    points: str
    stretch: Stretch

    @property
    def starts_at(self) -> float:
        return float(f"{self.stretch.amounts[0][0]:.2g}")

    @property
    def amounts(self) -> list[float]:
        amounts = [amount for _, amount in self.stretch.amounts]
        return sorted({min(amounts), max(amounts)})


@dataclass
class Plot:
    x: Axis
    y: Axis
    dots: list[Dot] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    has_unknown_sizes: bool = False


class Sample(NamedTuple):
    job: int
    size_gb: float | None
    amount: float  # what it used
    kind: str  # how it ended


def size_axis(sizes: Sequence[float | None]) -> Axis:
    known = [size for size in sizes if size is not None]
    start = LEFT + (UNKNOWN_WIDTH if len(known) < len(sizes) else 0)
    return Axis.over(known, start + 4, WIDTH - 16)


def plot(x: Axis, samples: Sequence[Sample], sides: dict[str, list[Stretch]]) -> Plot:
    given = (amount for stretches in sides.values() for stretch in stretches for _, amount in stretch.amounts)
    y = Axis.over([sample.amount for sample in samples], BOTTOM, TOP, up_to=max(given, default=0))
    found = Plot(x, y, _dots(x, y, samples), has_unknown_sizes=x.start > LEFT + UNKNOWN_WIDTH)
    for side, stretches in sides.items():
        for stretch in stretches:
            places = [f"{x.place(size):.1f},{y.place(amount):.1f}" for size, amount in stretch.amounts]
            found.lines.append(Line(side, " ".join([*places, places[-1]]), stretch))
    return found


def _dots(x: Axis, y: Axis, samples: Iterable[Sample]) -> list[Dot]:
    """The failed come last, and so lie on top."""
    dots: dict[tuple[str, int, int], Dot] = {}
    for job, size, amount, kind in samples:
        across = LEFT + 6 + job % (UNKNOWN_WIDTH - 14) if size is None else x.place(size)
        up = y.place(amount)
        cell = (kind, int(across / CELL), int(up / CELL))
        if dot := dots.get(cell):
            dot.jobs += 1
        else:
            dots[cell] = Dot(f"{across:.1f}", f"{up:.1f}", kind, job, size, amount)
    order = ("doubtful", "ok", "failed", "killed")
    return sorted(dots.values(), key=lambda dot: order.index(dot.kind))


_SHAPES = {"killed": "m-4-4 8 8m0-8-8 8", "failed": "m0-4 4 4-4 4-4-4z"}
_ROUND = "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"


def dots(drawn: Iterable[Dot], jobs_address: str, unit: str) -> SafeString:
    """Draw the dots here, since a template takes a second for a few thousand."""
    return format_html_join(
        "",
        '<a href="{}{}/" tabindex="-1"><path class="{} crowd-{}" d="M{} {}{}"><title>{}</title></path></a>',
        (
            (jobs_address, dot.job, dot.kind, dot.crowd, dot.x, dot.y, _SHAPES.get(dot.kind, _ROUND), _title(dot, unit))
            for dot in drawn
        ),
    )


def _title(dot: Dot, unit: str) -> str:
    size = "" if dot.size_gb is None else f" for {wording.size(dot.size_gb)} of input"
    more = f", and {wording.count(dot.jobs - 1, 'job')} like it" if dot.jobs > 1 else ""
    return f"{gb(dot.amount)} {unit}{size}{more}"
