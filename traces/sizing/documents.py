"""What tools ask for beside what they use, and what they should ask for."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from traces.documents.answers import Unfollowed
from traces.documents.base import Document, Location, Number
from traces.documents.sentences import Worded
from traces.table.amounts import at_size

RULE = "sized_from_usage"
FEWEST_JOBS = 30
# The share of first tries that may fail, unless the admin sets one.
MAY_FAIL = 0.05
LEAST_SHARE = 0.001
MOST_SHARE = 0.5
STRICTER = (0.02, 0.03, 0.04)  # for a site that does not rerun killed jobs with more memory
Withheld = Literal[
    "doubtful",
    "dynamic",
    "fits",
    "no_better",
    "not_writable",
    "overridden",
    "sizes_unknown",
    "guessed_id",
    "strands",
    "too_few",
    "undecided",
    "version",
]
# What a job's peak is worth. The last three cannot be taken for what the job needed.
Kind = Literal["ok", "killed", "failed", "at_limit", "above_grant", "shared"]


class Sizes(Document):
    from_gb: float = 0
    to_gb: float | None = None

    def covers(self, size_gb: float) -> bool:
        return self.from_gb <= size_gb < self.end

    def meets(self, other: "Sizes") -> bool:
        return self.from_gb < other.end and other.from_gb < self.end

    @property
    def end(self) -> float:
        return math.inf if self.to_gb is None else self.to_gb


class Band(Sizes):
    """What jobs get at some input sizes. An amount is a number, or a formula in `input_size`."""

    mem: Number | str | None = None
    cores: Number | str | None = None
    # Where the config sets that memory.
    at: Location | None = None
    rule: str | None = None


def band_at(bands: Sequence[Band], size_gb: float) -> Band | None:
    return next((band for band in bands if band.covers(size_gb)), None)


def mem_at(bands: Sequence[Band], size_gb: float) -> float | None:
    band = band_at(bands, size_gb)
    return at_size(band.mem, size_gb) if band else None


class Limit(Sizes):
    """The memory outside which some jobs of these sizes would have nowhere to run, or which a cap does not pass."""

    when: str | None = None  # the jobs that would have nowhere to run
    is_of_accounts: bool = False  # they are those of named accounts
    least_gb: Number | None = None
    most_gb: Number | None = None

    def allows(self, mem: Any) -> Any:
        """Take a number, or an array of them."""
        return (mem >= (self.least_gb or 0)) & (mem <= (self.most_gb or math.inf))


class Trade(Document):
    """What the later jobs would have cost, today and with a fit to the earlier ones alone."""

    jobs: int
    unit: Literal["GB-hours", "GB"]
    asked: tuple[float, float]  # with reruns
    killed: tuple[int, int]

    @property
    def change(self) -> float:
        return self.asked[1] / self.asked[0] - 1


class ShortJob(Document):
    id: str | None
    size_gb: float | None
    peak_gb: float | None
    was_killed: bool
    before_gb: float | None
    after_gb: float


class Checked(Document):
    """What TPV does with a tool's jobs once the suggestion is written."""

    jobs: int = 0
    as_suggested: int = 0
    too_small: int = 0  # they get less than they needed
    short: list[ShortJob] = []  # some of those, and first the ones that have enough today
    moves: Counter[str] = Counter()  # by `before → after`
    before_gb: float = 0
    after_gb: float = 0
    line: list[Band] = []  # what an ordinary job gets
    unfollowed: list[Unfollowed] = []  # where the routing table is not complete


class Overridden(Location):
    """What sets the tool's memory today by more than the input's size."""

    rule: str | None = None
    names: list[str] = []  # that a formula reads
    is_of_default: bool = False


class Told(Location):
    """A variable or param that tells the tool how much memory it has."""

    name: str
    is_for_all: bool


class Reruns(Document):
    """What the site does with a job that was killed for lack of memory."""

    get_more: bool | None = False  # None if it is resubmitted, but not known with how much
    factor: str = ""  # the part of today's formula that raises a rerun's memory
    first_tries_only: bool = False  # a rule raises it, so the suggestion must leave reruns alone
    dispatcher: str = "tpv_dispatcher"


class Suggestion(Document):
    bands: list[Band]  # other sizes keep what they get today
    basis: Literal["fit", "guess", "cores"] = "fit"
    guessed_from_gb: float | None = None  # where a fit ends in a guess
    fitted_to: int = 0
    largest_gb: float | None = None  # of the inputs that were seen
    may_fail: float = MAY_FAIL
    share_is_set: bool = False  # by the admin
    failing: float = 0  # the share that the fit expects, which a limit can keep above `may_fail`
    trade: Trade | None = None
    checked: Checked = Checked()
    overrides: list[Overridden] = []
    loses_reruns: bool = False
    takes_from: list[str] = []  # the cases in which a user or role has more memory today, and would lose it
    file: str | None = None  # into which it is written
    edit: list[str] = []  # the lines that go and come there, as in a diff

    @property
    def needs_a_look(self) -> bool:
        overrides = any(not lost.is_of_default for lost in self.overrides)
        return overrides or self.loses_reruns or bool(self.takes_from or self.checked.unfollowed)


class ToolSizing(Document):
    tool: str
    ids: list[str] = []  # with their versions
    jobs: int
    killed: int
    kills_are_known: bool = False  # every job says whether it was killed
    failed: int = 0
    strays: int = 0  # peaks of finished jobs that are far above what they were granted
    at_limit: int  # peaks that merely equal it
    shared: int  # peaks that repeat across tools
    over: int  # jobs that needed more than they would get today
    usual_gb: float | None = None  # the median peak
    peak_gb: float | None
    mem_gb: tuple[float, float] | None  # the least and the most that its jobs get
    unused_gb: float  # summed over its jobs
    unused_gb_hours: float | None  # of its jobs with a peak and a runtime, if it has any
    cores: float | None  # means
    cores_used: float | None
    line: list[Band] = []  # what an ordinary job gets today
    told: list[Told] = []
    reruns: Reruns = Reruns()
    suggestion: Suggestion | None = None
    withheld: Withheld | None = None
    obstacle: Worded | None = None  # why it cannot be written
    limits: list[Limit] = []

    def withhold(self, cause: Withheld) -> None:
        self.suggestion = None
        self.withheld = cause


class Sizing(Document):
    version: Literal[2] = 2
    tpv_version: str
    tools: list[ToolSizing]  # the most wasteful first
    shared_peaks: list[float] = []
    skipped_rules: list[str] = []

    @property
    def jobs(self) -> int:
        return sum(tool.jobs for tool in self.tools)

    def with_tools(self, tools: Iterable[ToolSizing]) -> "Sizing":
        ordered = sorted(tools, key=lambda tool: (-(tool.unused_gb_hours or 0), -tool.unused_gb, tool.tool))
        return self.but(tools=ordered)
