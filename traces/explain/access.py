from collections import Counter
from typing import Any, Literal

from traces.documents.base import Document, Number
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

    @property
    def best(self) -> str:
        return next((access for access in ("reach", "waits", "unknown") if self.tools[access]), "blocked")


class AccessRow(Document):
    group: Group
    job: Job  # the first one tried, with the group's facts
    outcome: Outcome | None = None  # these three only for a single tool
    message: Worded | None = None
    caps: dict[str, Any] = {}
    budgets: dict[str, dict[str, Number]] = {}
    cells: dict[str, Cell] = {}
    # Tools that wait or are undecided before any destination is looked at. Cells count them as `held`.
    held: Cell = Cell()
    tools: Counter[str] = Counter()  # the best access that a tool has to any destination -> number of tools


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
