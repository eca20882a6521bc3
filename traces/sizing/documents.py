"""What tools ask for beside what they use, and what they should ask for."""

from collections import Counter
from typing import Literal, NamedTuple

from traces.documents.base import Document, Location
from traces.documents.sentences import Worded

RULE = "sized_from_usage"
HEADROOM = 1.2
# A killed job needed more than its peak, and nothing tells how much more.
AFTER_A_KILL = 1.5
FEWEST_JOBS = 30
Withheld = Literal[
    "doubtful",
    "dynamic",
    "fits",
    "not_writable",
    "overridden",
    "sizes_unknown",
    "guessed_id",
    "too_few",
    "undecided",
    "version",
]


class Point(NamedTuple):
    """One job, in a form of which a worker can hold a million."""

    tool: str  # without its version
    size_gb: float | None
    peak_gb: float | None
    hours: float | None
    cores_used: float | None
    granted_gb: float | None
    fate: Literal["ok", "failed", "killed"]
    # What TPV gives it on the config in hand.
    mem: float | None = None
    cores: float | None = None
    needs_size: bool = False  # it is undecided, because the config reads its input size


class Formula(Document):
    base: float
    per_gb: float = 0
    is_whole: bool = False  # as the config's amounts are today, on which its params may rely
    # The input sizes for which it holds. Today's config decides on others.
    least_gb: float | None = None
    most_gb: float | None = None
    # Larger inputs get what the largest gets, where today's config would give them less.
    stays_level: bool = False
    level_to_gb: float | None = None

    def covers(self, size_gb: float) -> bool:
        return (self.least_gb or 0) <= size_gb and (self.most_gb is None or size_gb <= self.most_gb)

    def at(self, size_gb: float) -> float:
        amount = self.base + self.per_gb * size_gb
        return int(amount) if self.is_whole else round(amount, 1)

    @property
    def mem(self) -> str:
        if not self.per_gb:
            return f"{self.at(0):g}"
        size = f"min(input_size, {self.most_gb:g})" if self.stays_level else "input_size"
        amount = f"{self.base:g} + {self.per_gb:g} * {size}"
        return f"int({amount})" if self.is_whole else f"round({amount}, 1)"

    @property
    def condition(self) -> str | bool:
        least = f"{self.least_gb:g} <= " if self.least_gb else ""
        end = self.level_to_gb if self.stays_level else self.most_gb
        most = "" if end is None else f" <= {end:g}"
        return f"{least}input_size{most}" if least or most else True


class Checked(Document):
    """What TPV does with a tool's jobs once the suggestion is written. It adds up over chunks."""

    jobs: int = 0
    as_suggested: int = 0
    too_small: int = 0  # they still get less than their peak
    broken: int = 0
    unknown: int = 0
    moves: Counter[str] = Counter()  # by `before → after`
    moved_ids: list[str] = []  # the first few of the moved and broken
    before_gb: float = 0
    after_gb: float = 0

    def merge(self, other: "Checked") -> None:
        for name in ("jobs", "as_suggested", "too_small", "broken", "unknown", "before_gb", "after_gb"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.moves.update(other.moves)
        self.moved_ids = [*self.moved_ids, *other.moved_ids][:10]


class Overridden(Location):
    """What sets the tool's memory today, in cases of which its measured jobs tell nothing."""

    rule: str | None = None
    names: list[str] = []  # that a formula reads
    is_of_default: bool = False


class Suggestion(Document):
    formula: Formula
    fitted_to: int
    # Of the later jobs, against the same kind of formula fitted to the earlier ones alone.
    later: int
    later_held: int
    checked: Checked = Checked()
    overrides: list[Overridden] = []
    file: str | None = None  # into which it is written

    @property
    def needs_a_look(self) -> bool:
        return bool(self.checked.broken) or any(not lost.is_of_default for lost in self.overrides)


class ToolSizing(Document):
    tool: str
    ids: list[str] = []  # with their versions
    jobs: int
    killed: int
    failed: int = 0
    strays: int = 0  # peaks that cannot be the job's own
    at_limit: int  # peaks that merely equal it
    shared: int  # peaks that repeat across tools
    over: int  # jobs whose peak is above what they would get today
    peak_gb: float | None
    mem_gb: tuple[float, float] | None  # the least and the most that its jobs get
    unused_gb: float  # summed over its jobs
    unused_gb_hours: float
    cores: float | None  # means
    cores_used: float | None
    suggestion: Suggestion | None = None
    withheld: Withheld | None = None
    obstacle: Worded | None = None  # why it cannot be written

    def withhold(self, cause: Withheld) -> None:
        self.suggestion = None
        self.withheld = cause


class Sizing(Document):
    version: Literal[1] = 1
    tpv_version: str
    tools: list[ToolSizing]  # the most wasteful first
    shared_peaks: list[float] = []
    skipped_rules: list[str] = []

    @property
    def jobs(self) -> int:
        return sum(tool.jobs for tool in self.tools)


class Stretch(Location):
    """Input sizes over which the same rule or entry sets one resource."""

    rule: str | None = None
    amounts: list[tuple[float, float]] = []  # by input size


class Lines(Document):
    mem: list[Stretch] = []
    cores: list[Stretch] = []
