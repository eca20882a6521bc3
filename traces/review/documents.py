"""What a config change does. Tallies add up, so that a review can be made in chunks."""

from collections import Counter
from typing import Any, Literal

from traces.documents.base import Document, optional
from traces.documents.changes import ConfigChange, FileDiff
from traces.documents.decision import Decision, Outcome
from traces.documents.findings import Finding
from traces.documents.job import Job
from traces.documents.loads import Load, Undecided
from traces.documents.sentences import Worded, WordedCounts
from traces.documents.tpv import Tpv
from traces.review.row_changes import EFFECTS, ChangedTools, Effect
from traces.review.tool_changes import ToolChange
from traces.review.untried import Untried
from traces.sizing.changes import UsedChange


class ChangedJob(Document):
    id: str | None = None
    job: Job
    before: Decision
    after: Decision
    broken: bool
    too_small: bool = False
    killed_gets_more: bool = optional(False)
    effect: Effect
    probe: bool = False  # it is the example of a row, and no recorded job
    on: str | None = optional(None)  # both decisions are those on this candidate, whichever the draw gave
    causes: list[int] = []  # numbers of config changes

    @property
    def group_key(self) -> str:
        return "-".join([self.effect, *map(str, self.causes)])


class Shift(Document):
    """How many jobs lose or gain each destination as a candidate."""

    lost: Counter[str] = Counter()
    gained: Counter[str] = Counter()

    def merge(self, other: "Shift") -> None:
        self.lost.update(other.lost)
        self.gained.update(other.gained)


class CauseGroup(Shift):
    effect: Effect
    causes: list[int]
    jobs: int = 0
    probes: int = 0
    tools: Counter[str] = Counter()
    example: ChangedJob
    why: list[Worded] = []
    is_of_tpv: bool = optional(False)  # a change in TPV itself is among the causes
    tried_singly: bool = False  # each cause was seen to make a difference


class Count(Undecided):
    """Recorded jobs and the examples of rows each have their own."""

    total: int = 0
    undecided: int = 0  # on either side, changed or not
    unsized: int = optional(0)  # of those, the ones that lack only an input size, and that the change could reach
    still_on_offline: Counter[str] = Counter()  # by destination that the change takes offline
    random: int = 0
    proven: int = optional(0)  # unchanged, without being mapped. They are in `total` and in nothing else
    effects: Counter[str] = Counter()
    flows: dict[str, dict[str, float]] = {}  # before -> after -> jobs
    before: dict[str, Load] = {}
    after: dict[str, Load] = {}
    groups: dict[str, Shift] = {}
    # Of the recorder's jobs.
    took_recorded_answers: int = optional(0)
    order_is_narrowed: int = optional(0)
    order_unknown: WordedCounts = optional(Counter())  # jobs that change, and whose destination is not known

    @property
    def changed(self) -> int:
        return self.effects.total() - self.effects["undecided"]

    @property
    def unchanged(self) -> int:
        return self.total - self.undecided - self.changed

    def flow(self, source: str, target: str, jobs: float) -> None:
        targets = self.flows.setdefault(source, {})
        targets[target] = targets.get(target, 0) + jobs


class Tally(Document):
    recorded: Count = Count()
    probes: Count = Count()
    causes: dict[str, CauseGroup] = {}
    tables: int = optional(0)  # how many tools had theirs compared
    rows: dict[str, ChangedTools] = optional({})
    untried: dict[str, Untried] = optional({})
    # Only reviews of earlier releases fill in these two.
    exercised: set[int] = set()
    seen: dict[int, list[str]] = {}
    tools: dict[str, ToolChange] = {}
    used: UsedChange = optional(UsedChange())

    def merge(self, other: "Tally") -> None:
        self.used.merge(other.used)
        self.recorded.merge(other.recorded)
        self.probes.merge(other.probes)
        self.tables += other.tables
        for key, tools in other.rows.items():
            if (alike := self.rows.setdefault(key, tools)) is not tools:
                alike.tools += [name for name in tools.tools if name not in alike.tools]
                alike.accounts = sorted({*alike.accounts, *tools.accounts})
        for key, untried in other.untried.items():
            if (same := self.untried.setdefault(key, untried)) is not untried:
                same.tools += [name for name in untried.tools if name not in same.tools]
                same.hides_the_change |= untried.hides_the_change
        for name, change in other.tools.items():
            self.tools.setdefault(name, ToolChange()).merge(change)
        for key, group in other.causes.items():
            if (own := self.causes.setdefault(key, group)) is not group:
                own.merge(group)
                own.jobs += group.jobs
                own.probes += group.probes
                own.tools.update(group.tools)
                own.tried_singly &= group.tried_singly

    @property
    def total(self) -> int:
        return self.recorded.total + self.probes.total

    @property
    def undecided(self) -> int:
        return self.recorded.undecided + self.probes.undecided

    @property
    def worst_first(self) -> list[tuple[str, CauseGroup]]:
        return sorted(
            self.causes.items(), key=lambda item: (EFFECTS.index(item[1].effect), -item[1].jobs, -item[1].probes)
        )


class Expected(Document):
    """A pinned trace: this job has this outcome, there, with these resources."""

    job: Job
    skip_rules: list[str] = []
    outcome: Outcome
    destination: str | None = None
    cores: Any = None
    mem: Any = None
    gpus: Any = None
    trace: int | None = None  # the id of the pinned trace


class PinResult(Document):
    expected: Expected
    failures: list[Worded] = []
    held_before: bool = True
    undecided: bool = optional(False)  # then nobody knows whether it holds


class Review(Document):
    """The changed jobs are kept apart, since there can be a hundred thousand."""

    version: Literal[1] = 1
    verdict: Worded
    tpv_version: str
    tpv_before: Tpv | None = optional(None)
    tpv_after: Tpv | None = optional(None)
    config: list[ConfigChange]
    tally: Tally
    rows: list[ChangedTools] = optional([])  # worst first
    untried: list[Untried] = []
    files: list[FileDiff] = []
    new_findings: list[Finding] = []
    mended_findings: list[Finding] = []
    # The same for those that are folded away.
    new_folded_findings: list[Finding] = []
    mended_folded_findings: list[Finding] = []
    expectations: list[PinResult] = []
    # Whether users' names were taken out of the causes of undecided jobs.
    causes_are_nameless: bool = True
    skipped_rules: list[str] = []
    assumed_dispatchers: list[str] = []
    job_conf_is_unknown: bool = optional(False)

    @property
    def idle_changes_in_tpv(self) -> list[ConfigChange]:
        """They lie between the two versions, and not behind any changed job."""
        causes = {number for group in self.tally.causes.values() for number in group.causes}
        return [change for change in self.config if change.kind == "tpv" and change.number not in causes]

    @property
    def telling_changes(self) -> list[ConfigChange]:
        """Put the config's own first."""
        idle = self.idle_changes_in_tpv
        return sorted((change for change in self.config if change not in idle), key=lambda change: change.kind == "tpv")

    def count(self, effect: Effect) -> int:
        return self.tally.recorded.effects[effect] + self.tally.probes.effects[effect]
