"""Geometry for the charts, which templates draw as SVG."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

MOST_BARS = 10


@dataclass
class Bar:
    label: str
    value: float
    percent: str
    url: str


def bars(values: Mapping[str, float], url: Callable[[str], str], rest_url: str = "") -> list[Bar]:
    """The rest make one last row, so that the figures add up. It has no bar, which would dwarf the others."""
    shown = leading(values)
    longest = max(values.values(), default=1)
    rows = [Bar(label, values[label], f"{max(100 * values[label] / longest, 0.5):.1f}", url(label)) for label in shown]
    if rest := [value for label, value in values.items() if value and label not in shown]:
        rows.append(Bar(f"{len(rest):,} others", sum(rest), "0", rest_url))
    return rows


def leading(values: Mapping[str, float]) -> list[str]:
    """Return the labels that get a bar of their own."""
    labels = [label for label, value in values.items() if value]
    return labels if len(labels) == MOST_BARS + 1 else labels[:MOST_BARS]


@dataclass
class Node:
    label: str
    jobs: float
    top: int
    height: int

    @property
    def middle(self) -> int:
        return self.top + self.height // 2

    @property
    def figure(self) -> str:
        """A job that is placed at random counts in parts."""
        return f"{self.jobs:,.0f}" if self.jobs >= 10 else f"{self.jobs:.2g}"

    @property
    def is_failure(self) -> bool:
        return self.label.startswith("(")


@dataclass
class Band:
    path: str
    width: str
    source: Node
    target: Node
    jobs: float


@dataclass
class FlowChart:
    sources: list[Node]
    targets: list[Node]
    bands: list[Band]
    height: int


_LEFT = 232
_RIGHT = 528
_THICKEST = 170
_ROW = 16
_GAP = 8


def flow_chart(flows: Mapping[str, Mapping[str, float]]) -> FlowChart | None:
    links = [
        (source, target, jobs) for source, targets in flows.items() for target, jobs in targets.items() if jobs > 1e-6
    ]
    if not links:
        return None
    scale = min(_THICKEST / sum(jobs for _, _, jobs in links), 20)
    sides = []
    for side in (0, 1):
        totals: dict[str, float] = {}
        for link in links:
            totals[str(link[side])] = totals.get(str(link[side]), 0) + link[2]
        nodes = {}
        top = 0
        for label, jobs in sorted(totals.items(), key=lambda item: (not item[0].startswith("("), -item[1])):
            nodes[label] = Node(label, jobs, top, round(max(jobs * scale, _ROW)))
            top += nodes[label].height + _GAP
        sides.append(nodes)
    used = [{label: node.middle - node.jobs * scale / 2 for label, node in nodes.items()} for nodes in sides]
    bands = []
    middle = (_LEFT + _RIGHT) // 2
    for source, target, jobs in sorted(links, key=lambda link: (sides[0][link[0]].top, sides[1][link[1]].top)):
        width = jobs * scale
        start = used[0][source] + width / 2
        end = used[1][target] + width / 2
        used[0][source] += width
        used[1][target] += width
        path = f"M{_LEFT} {start:.1f} C{middle} {start:.1f} {middle} {end:.1f} {_RIGHT} {end:.1f}"
        bands.append(Band(path, f"{max(width, 1.5):.1f}", sides[0][source], sides[1][target], jobs))
    height = max(node.top + node.height for nodes in sides for node in nodes.values())
    return FlowChart(list(sides[0].values()), list(sides[1].values()), bands, height)
