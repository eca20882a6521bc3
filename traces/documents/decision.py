from functools import cached_property
from typing import Any, Literal

from traces.documents.base import Document, Number, optional
from traces.documents.config import Kind
from traces.documents.job import Job
from traces.documents.recording import Recording, RecordingUse
from traces.documents.routing import Route
from traces.documents.sentences import Worded

Outcome = Literal["scheduled", "deferred", "refused", "unplaced", "error", "undecided"]
OUTCOMES: tuple[Outcome, ...] = ("scheduled", "deferred", "refused", "unplaced", "error", "undecided")
Chance = Literal["rank", "rule", "both"]
FAILURES = ("refused", "unplaced", "error")


class Decision(Document):
    id: str | None = None
    outcome: Outcome
    message: Worded | None = None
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
    # Where config code drew random numbers: in the rank step, in a rule or expression, or in both.
    chance: Chance | None = None
    # Where the ranking is one weighted draw by TPV's helper, each destination's weight in it.
    weights: dict[str, float] = {}
    resubmit: list[Any] = []
    handler_tags: list[Any] = []
    # What the job_conf did, unless it simply left the job to its default, the loaded dispatcher.
    route: Route | None = None
    # The error is that the job ran out of time or memory here, and was stopped.
    over_limit: bool = False
    # No rank code had a say, so the queue cannot have changed the order of the candidates.
    ranked_by_tags: bool = False
    # For a recorded job: why the order that live rank code gave it does not hold on this config.
    order_unknown: Worded | None = optional(None)
    # For the replay of a record: whether it equals production's decision, with the record used up.
    exact: bool | None = optional(None)
    recording_use: RecordingUse | None = optional(None)  # only on its way from the engine

    @property
    def ranked_by_chance(self) -> bool:
        return self.chance in ("rank", "both")

    @property
    def ruled_by_chance(self) -> bool:
        return self.chance in ("rule", "both")

    @property
    def possible(self) -> list[str]:
        """Return where the job could land on another roll of the dice."""
        if self.destination_key is None:
            return []
        if not self.ranked_by_chance:
            return [self.destination_key]
        return [name for name in self.candidates if not self.dropped(name)]

    def dropped(self, candidate: str) -> bool:
        """Return whether rank code left the candidate out on purpose.

        A draw with replacement can leave out any candidate. Repeats in the ranking reveal such a draw.
        """
        if self.weights:
            return not self.weights.get(candidate)
        by_luck = self.ranked_by_chance and len(set(self.ranking)) < len(self.ranking)
        ranked = bool(self.ranking) or self.outcome == "unplaced"
        return ranked and candidate not in self.ranking and not by_luck

    def amount(self, resource: str) -> Number:
        value = getattr(self, resource)
        return value if isinstance(value, int | float) else 0


class Outline(Decision):
    """A decision, with the definitions that it used, by their index in the config of the engine that made it."""

    used: list[int] = []
    reached: list[int] = []
    matched: list[int] = []
    asked: list[Any] = []  # cores, mem and gpus at matching
    # The same with the job's tags. Equal on both sides of a review when only destinations differ.
    request: str = ""
    caps: dict[str, Any] = {}
    budgets: dict[str, dict[str, Number]] = {}
    # When asked for: what each candidate would answer if its turn came.
    answers: dict[str, Outcome] = {}
    # When asked for: how many seeds lead to each destination, or to another outcome.
    odds: dict[str, int] = {}
    took_recorded_answers: bool = optional(False)
    order_is_narrowed: bool = optional(False)  # it is the recorded one, less the candidates that the job has lost

    def decision(self) -> Decision:
        return Decision.model_construct(**{name: self.__dict__[name] for name in Decision.model_fields})


class Edit(Document):
    """A change to one field of one entry, tried for one job. No value removes the field, and no field the entry."""

    kind: Kind
    key: str
    field: str
    value: Any = None
    rule: int | None = None  # it is this rule that changes, wherever it is inherited; by its last definition
    with_heirs: bool = False


class Question(Document):
    job: Job
    edits: list[Edit] = []
    # Try this destination alone, without ranking.
    only: str | None = None
    without_rule: str | None = None  # skipped for this job only
    stop_at_candidates: bool = False
    ask_every_candidate: bool = False
    seeds: int = 0  # for odds; goes with ask_every_candidate
    recording: Recording | None = None  # which then answers every block

    @cached_property
    def text(self) -> str:
        """Return the question as JSON. It is cached, since both sides of a review are asked the same."""
        return self.model_dump_json(exclude_defaults=True)
