from typing import Any, Literal

from pydantic import field_serializer

from traces.documents.answers import Grant, Unfollowed
from traces.documents.base import Document, optional
from traces.documents.conditions import Condition, Kind, Plain, Test, value_in
from traces.documents.decision import Outcome
from traces.documents.job import Job


class Clause(Document):
    """One test of a job, and the result that it must have."""

    subject: str
    test: Kind
    value: Plain | list[Plain] = optional(None)
    in_lower_case: bool = optional(False)
    holds: bool

    @classmethod
    def of(cls, condition: Condition) -> "Clause":
        subject, kind, value, in_lower_case = condition.test
        listed = list(value) if isinstance(value, tuple) else value
        return cls(subject=subject, test=kind, value=listed, in_lower_case=in_lower_case, holds=condition.holds)

    @property
    def as_test(self) -> Test:
        value = tuple(self.value) if isinstance(self.value, list) else self.value
        return Test(self.subject, self.test, value, self.in_lower_case)

    def is_met_by(self, job: Job) -> bool:
        return self.as_test.passes(value_in(job, self.subject)) == self.holds


class Case(Document):
    """Some of a tool's jobs."""

    when: str
    conditions: list[list[Clause]]  # a job belongs here if it meets all the clauses of any one list
    from_gb: float = 0
    to_gb: float | None = None
    kind: Literal["ordinary", "special", "rare", "named"] = "ordinary"
    accounts: list[str] = optional([])

    @property
    def is_folded(self) -> bool:
        return self.kind in ("rare", "named")

    @property
    def without_size(self) -> str:
        """Return the words for all conditions but the input's size."""
        return self.when.partition(", ")[2] if self.when.startswith(("input", "no input", "any input")) else self.when

    def holds_for(self, job: Job) -> bool:
        return any(all(clause.is_met_by(job) for clause in clauses) for clauses in self.conditions)


class Row(Case):
    outcome: Outcome
    message: str | None = optional(None)
    candidates: list[str]
    asks: dict[str, Any]
    gets: list[Grant]
    ranking: Literal["fixed", "chance", "live"]
    unfollowed: Unfollowed | None = optional(None)
    example: Job

    @property
    def behind(self) -> list[str]:
        """Return the candidates that the ranking never sends the job to."""
        return [grant.destination for grant in self.gets if not grant.is_possible]

    @field_serializer("example")
    def _without_defaults(self, example: Job) -> dict[str, Any]:
        return example.as_given()


class ToolTable(Document):
    id: str
    name: str
    complete: bool
    unfollowed: list[Unfollowed] = []
    rows: list[Row]


class Table(Document):
    version: Literal[1] = 1
    tpv_version: str
    tools: list[ToolTable]
