"""What happened while TPV mapped one job: facts with their places. The wording comes later."""

from typing import Any, Literal, Self

from traces.documents.base import Document, Location, Number, Tags, optional
from traces.documents.config import Kind, Setting
from traces.documents.decision import Decision, Edit, Outcome
from traces.documents.findings import Finding
from traces.documents.job import Job
from traces.documents.records import Production
from traces.documents.sentences import Worded
from traces.documents.tpv import Tpv
from traces.documents.yaml_lines import block_end

MAX_LINE = 10_000
DATABASE = "Galaxy's database"  # the name of the gap that a failed query leaves
JOB_TABLE = "job"  # a gap of the kind `database` is named after the table that was read
RuleStatus = Literal["matched", "not_matched", "skipped", "not_reached", "stopped"]
GapKind = Literal[
    "parameter", "untyped", "left_out", "invented", "attribute", "module", "live", "database", "queue", "clock", "size"
]


class Snippet(Location):
    text: str

    @classmethod
    def of(cls, lines: dict[str, list[str]], file: str | None, first: int | None) -> Self:
        """Return the entry, rule or field that starts on this line."""
        file_lines = lines.get(file or "")  # a viewer's config may have a secret hidden in the file's name
        block = file_lines[first - 1 : block_end(file_lines, first)] if file_lines and first else []
        while len(block) > 1 and (block[-1].lstrip().startswith("#") or not block[-1].strip()):
            block.pop()  # such a comment is about what comes next
        shown = (line.rstrip("\r") if len(line) <= MAX_LINE else "# (a line too long to show)" for line in block)
        return cls(file=file, line=first, text="\n".join(shown))


class Match(Location):
    """An entry that applies to the job."""

    kind: Kind
    key: str
    name: str  # the tool id, role or address that the key matched
    how: Literal["default", "tool", "key"] = "key"
    end: int = 0  # of the matched span
    definitions: list[Setting] = []  # everything stacked into the entry, winner last
    applied: bool = True

    @property
    def matched(self) -> str:
        return self.name[: self.end]

    @property
    def unmatched(self) -> str:
        return self.name[self.end :]


class Change(Document):
    field: str
    before: Any = None
    after: Any = None


class RuleStep(Location):
    name: str
    handle: str  # what --skip-rule takes: the id, or file:line for a rule without one
    kind: Kind | None = None
    key: str | None = None
    status: RuleStatus
    source: list[Snippet] = []
    reads: dict[str, str] = {}
    changes: list[Change] = []
    ignored: list[str] = []  # fields that `fail` or `execute` make TPV pass over
    marked_as: str | None = optional(None)  # the name in the job's `facts.rules` that has the mark of its condition

    @property
    def applied(self) -> bool:
        return self.status in ("matched", "stopped")

    @property
    def had_a_say(self) -> bool:
        """Return whether the answer rests on the rule, as it also does on one that was skipped."""
        return self.status not in ("not_matched", "not_reached")


class Evaluation(Document):
    """An expression or template beside what it gave."""

    code: str
    value: Any = None
    reads: dict[str, str] = {}
    bound: str | None = None  # the min_ or max_ field that replaced the value
    final: Any = None


class Reason(Document):
    kind: Literal["limit", "missing_tag", "rejected_tag"]
    field: str | None = None
    limit: Number | None = None
    requested: Number | None = None
    tag: str | None = None
    by: Literal["job", "destination"] | None = None
    at: Setting | None = None  # who makes the demand
    against: Setting | None = None  # who gave the other side its tag or amount

    @property
    def is_required_by_job(self) -> bool:
        return self.kind == "missing_tag" and self.by == "job"

    @classmethod
    def between(cls, job: Tags, destination: Tags) -> list["Reason"]:
        """Return every tag that keeps the two apart. To TPV, a side has a tag in whichever category it stands."""
        reasons = []
        for by, own, other in (("job", job, destination.categories), ("destination", destination, job.categories)):
            reasons += [cls(kind="missing_tag", tag=tag, by=by) for tag in own.require if tag not in other]
            reasons += [cls(kind="rejected_tag", tag=tag, by=by) for tag in own.reject if tag in other]
        return reasons


class Suggestion(Document):
    """A change that was run, and with which the destination took the job."""

    text: Worded
    job: Job | None = None
    edits: list[Edit] = []
    without_rule: str | None = None
    at: Location | None = None


class DestinationVerdict(Document):
    id: str
    at: Location | None = None
    tags: Tags
    limits: dict[str, Number] = {}
    reasons: list[Reason] = []
    # Only in pasted traces, whose text may give neither the tags nor the reasons.
    tags_known: bool = True
    rejected_as: Worded | None = None
    answer: Outcome | None = None  # for a candidate: what it says if its turn comes
    suggestions: list[Suggestion] = []

    @property
    def fits(self) -> bool:
        return not self.reasons and self.rejected_as is None


class Term(Document):
    tag: str
    destination: int
    job: int | None = None
    points: int


class Score(Document):
    id: str
    score: int
    terms: list[Term] = []


class Rank(Document):
    code: Snippet | None = None  # none when tag scores set the order
    scores: list[Score] = []
    skipped: Location | None = None  # rank code that was passed over, so that tag scores set the order


class Attempt(Document):
    destination: str
    result: Literal["taken", "passed", "waits", "stopped"] = "stopped"
    message: str | None = None
    rules: list[RuleStep] = []


class EarlierAttempt(Document):
    """What a resubmitted job got before."""

    destination: str
    cores: Any = None
    mem: Any = None
    gpus: Any = None
    resubmitted_to: list[str]  # the job_conf environments that its resubmit handlers name
    return_is_assumed: bool = True  # no job_conf says that those lead back to TPV


class PoolStep(Location):
    name: str
    result: Literal["not_governed", "anonymous", "fits", "oversize", "full", "too_large", "unavailable"]
    budget: dict[str, Number] = {}
    request: dict[str, Number] = {}
    in_use: dict[str, Number] = {}
    is_recorded: bool = optional(False)  # what is in use was read from Galaxy's store

    @property
    def stops_job(self) -> bool:
        """Return whether the pool stops the job. One whose store is down does, unless it has `fail_open`."""
        return self.result in ("full", "too_large", "unavailable")


class Gap(Location):
    """Something that config code asked for and that only a live Galaxy could give."""

    kind: GapKind
    name: str
    detail: str = ""
    rule: str | None = None  # the handle of the rule or rank code that asked
    field: str = ""
    fatal: bool = False
    in_words: bool = False  # the name describes what is lacking, and is no parameter's own


class LogLine(Location):
    level: str
    text: str
    may_be_ours: bool = False  # its block failed on something that only a live Galaxy has


class RecordedBlock(Location):
    """A block of code for which the trace has something from Galaxy."""

    field: str
    rule: str | None = None  # the handle of the rule or rank code
    is_live: bool  # only Galaxy could work it out
    is_by_chance: bool = False  # it draws random numbers, and asks no live system
    is_partial: bool = False  # a ranking, as far as TPV went through it
    is_narrowed: bool = False  # a ranking, less the candidates that the job has lost
    assigned: dict[str, Any] = {}
    log: list[LogLine] = []
    lines_left_out: int = 0
    withheld: bool = False


class Trace(Decision):
    version: Literal[1] = 1
    job: Job
    tpv_version: str = ""
    tpv: Tpv | None = optional(None)
    plain: bool = False
    pasted: bool = False
    remarks: list[Worded] = []  # what a pasted text lacks
    files: list[str] = []
    skipped_rules: list[str] = []
    entries: list[Match] = []
    combined: dict[str, Any] = {}
    rules: list[RuleStep] = []
    requested: dict[str, Evaluation] = {}  # resources as destinations were matched against them
    tags: Tags = Tags()
    destinations: list[DestinationVerdict] = []
    abstract_destinations: list[str] = []
    rank: Rank | None = None
    attempts: list[Attempt] = []
    pools: list[PoolStep] = []
    evaluated: dict[str, Evaluation] = {}  # resources, params and env on the last destination tried
    history: dict[str, list[Setting]] = {}
    at: Location | None = None
    crash_line: int | None = None  # within the block at `at`
    stopped_by: str | None = None  # the handle of a rule
    earlier_attempts: list[EarlierAttempt] = []
    dropped_request: Worded | None = None  # why Galaxy would map the job again without the user's resource request
    chance_at: Location | None = None
    gaps: list[Gap] = []
    log: list[LogLine] = []
    findings: list[Finding] = []
    odds: dict[str, int] = {}  # destination or outcome -> number of seeds
    production: Production | None = optional(None)
    recorded_blocks: list[RecordedBlock] = optional([])

    def dropped(self, candidate: str) -> bool:
        return super().dropped(candidate) and not any(block.is_partial for block in self.recorded_blocks)

    @property
    def chance_set_the_order(self) -> bool:
        """Return whether another seed can put another destination first. Rank code may draw only to break ties."""
        return self.ranked_by_chance and (bool(self.weights) or list(self.odds) != self.ranking[:1])

    def settings(self, field: str) -> tuple[Setting | None, list[Setting]]:
        """Return the winner, and those that it beat, the strongest first."""
        strongest_first = self.history.get(field, [])[::-1]
        return next(iter(strongest_first), None), strongest_first[1:]

    @property
    def has_steps(self) -> bool:
        return not self.tpv or self.tpv.has_adapter

    def decider(self, field: str) -> Setting | None:
        """Return the winner, or the cap or floor that replaced its value."""
        evaluation = self.evaluated.get(field)
        return self.settings((evaluation and evaluation.bound) or field)[0]

    def assumed_as(self, rule: RuleStep) -> str | None:
        """Return the name under which the job assumes the result of this rule, if TPV came to it."""
        names = (rule.handle, f"{rule.key}:{rule.name}", rule.marked_as) if rule.status != "not_reached" else ()
        return next((name for name in names if name in self.job.facts.rules), None)

    @property
    def assumed_rules(self) -> list[RuleStep]:
        return list(filter(self.assumed_as, self.all_rules))

    @property
    def all_rules(self) -> list[RuleStep]:
        return [*self.rules, *(rule for attempt in self.attempts for rule in attempt.rules)]

    @property
    def stopping_rule(self) -> RuleStep | None:
        return next((step for step in self.all_rules if step.handle == self.stopped_by), None)
