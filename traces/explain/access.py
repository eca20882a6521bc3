from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from traces.documents.base import Document, Number, optional
from traces.documents.decision import Outcome
from traces.documents.findings import Finding
from traces.documents.groups import Group
from traces.documents.job import Facts, Job, Queue
from traces.documents.sentences import Message, Worded

Access = Literal["reach", "waits", "blocked", "unknown"]


class GroupFacts(Document):
    facts: Facts = Facts()
    queue: Queue = Queue()


class Cell(Document):
    tools: Counter[str] = Counter()  # access -> number of tools
    examples: dict[str, str] = {}  # access -> a tool id

    def add(self, access: str, tool_id: str) -> None:
        self.tools[access] += 1
        self.examples.setdefault(access, tool_id)

    def merge(self, other: "Cell") -> None:
        self.tools.update(other.tools)
        self.examples = other.examples | self.examples

    @property
    def best(self) -> str:
        return next((access for access in ("reach", "waits", "unknown") if self.tools[access]), "blocked")


class AccessRow(Document):
    group: Group
    job: Job  # the first one tried, with the group's facts
    outcome: Outcome | None = None  # these three only for a single tool
    message: Worded | None = None
    asks: dict[str, Any] = optional({})  # cores, memory and GPUs, if it is placed and no rule draws by chance
    caps: dict[str, Any] = {}
    budgets: dict[str, dict[str, Number]] = {}
    cells: dict[str, Cell] = {}
    # Tools that wait or are undecided before any destination is looked at. Cells count them as `held`.
    held: Cell = Cell()
    tools: Counter[str] = Counter()  # the best access that a tool has to any destination -> number of tools
    live_rules: list[str] = optional([])  # their conditions were tried both ways

    def as_group(self, job: Job) -> Job:
        return job.but(user=self.group.user, facts=self.job.facts, queue=self.job.queue)

    def example(self, job: Job) -> Job:
        """Return the group's job, in which no live rule matches."""
        rules = dict.fromkeys(self.live_rules, False) | self.job.facts.rules
        return self.as_group(job).but(facts=self.job.facts.model_copy(update={"rules": rules}))

    def add(self, tool_id: str, access: Mapping[str, Access], held: Access | None) -> None:
        """A destination that is not named is blocked. A tool that is held says nothing about any one of them."""
        if held:
            self.held.add(held, tool_id)
        for name, cell in self.cells.items():
            cell.add("held" if held else access.get(name, "blocked"), tool_id)
        self.tools[held or Cell(tools=Counter(access.values())).best] += 1

    def merge(self, other: "AccessRow") -> None:
        self.held.merge(other.held)
        self.tools.update(other.tools)
        self.live_rules = list(dict.fromkeys([*self.live_rules, *other.live_rules]))
        for name, cell in self.cells.items():
            cell.merge(other.cells[name])

    def spread_if_all_are_held(self) -> None:
        """The cells then show what holds the tools."""
        if self.held.tools.total() == self.tools.total():
            self.cells = dict.fromkeys(self.cells, self.held)
            self.held = Cell()


class Matrix(Document):
    version: Literal[1] = 1
    destinations: list[str]
    tools: int
    rows: list[AccessRow]
    remarks: list[Worded] = []  # how the tool was read, and facts that nothing reads
    findings: list[Finding] = []  # keys that the tool nearly met


class VersionMayMatter(Message):
    stem: str
    version: str

    def words(self) -> str:
        return f"The answer may depend on the version of `{self.stem}`, and {self.version} is made up."


class ForGroup(Message):
    group: str
    remark: Worded

    def words(self) -> str:
        return f"Facts for {self.group}: {self.remark}"
