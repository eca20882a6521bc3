from typing import Any, Literal

from traces.documents.base import Document, Number
from traces.documents.config import Kind
from traces.documents.job import Job

Outcome = Literal["scheduled", "deferred", "refused", "unplaced", "error", "undecided"]
OUTCOMES: tuple[Outcome, ...] = ("scheduled", "deferred", "refused", "unplaced", "error", "undecided")
FAILURES = ("refused", "unplaced", "error")


class Decision(Document):
    id: str | None = None
    outcome: Outcome
    message: str | None = None
    candidates: list[str] = []
    ranking: list[str] = []
    destination: str | None = None
    runner: str | None = None
    cores: Any = None
    mem: Any = None
    gpus: Any = None
    params: dict[str, Any] = {}
    env: list[Any] = []
    # The entry behind `destination`, which `destination_name_override` can rename.
    destination_key: str | None = None
    # Where config code drew random numbers: in the rank step, or in a rule or expression.
    chance: Literal["rank", "rule"] | None = None

    @property
    def possible(self) -> list[str]:
        """Where the job could land on another roll of the dice."""
        if self.destination_key is None:
            return []
        if self.chance != "rank":
            return [self.destination_key]
        # A ranking with repeats is a draw with replacement, which can leave out any candidate.
        return [name for name in self.candidates if name in self.ranking or len(set(self.ranking)) < len(self.ranking)]

    def amount(self, resource: str) -> Number:
        value = getattr(self, resource)
        return value if isinstance(value, int | float) else 0


class Outline(Decision):
    """A decision, with the definitions that it used, by their index in the merged config."""

    used: list[int] = []
    reached: list[int] = []
    matched: list[int] = []
    # The job's resources and tags at matching. Equal on both sides of a review when only destinations differ.
    request: str = ""
    caps: dict[str, Any] = {}
    budgets: dict[str, dict[str, Number]] = {}
    # When asked for: what each candidate would answer if its turn came.
    answers: dict[str, Outcome] = {}
    # When asked for: how many seeds lead to each destination, or to another outcome.
    odds: dict[str, int] = {}


class Edit(Document):
    """A change to one field of one entry, tried for one job. For a tag, no value removes it."""

    kind: Kind
    key: str
    field: str
    value: Any = None


class Question(Document):
    job: Job
    edits: list[Edit] = []
    # Try this destination alone, without ranking.
    only: str | None = None
    stop_at_candidates: bool = False
    ask_every_candidate: bool = False
    seeds: int = 0  # for odds; goes with ask_every_candidate
