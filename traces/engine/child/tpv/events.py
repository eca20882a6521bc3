"""What the adapter tells those who watch a job. Nothing here depends on TPV's version."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NewType, Protocol

from traces.documents.config import Kind
from traces.documents.decision import Question
from traces.documents.recording import BlockOutcome

# One of TPV's entries or rules. Outside the adapter, it is read only through `entities.py` and `origins.py`.
Entity = NewType("Entity", object)
# In order: the job's rules, the resources that it is matched by, the ranking, the same resources again for pools,
# and then each destination that is tried.
Stage = Literal["rules", "request", "rank", "pools", "destination"]
AttemptResult = Literal["taken", "passed", "waits"]
RULE_FIELDS = ("if", "fail", "execute")


@dataclass(frozen=True, slots=True)
class Place:
    """The field that TPV is working on, under its flat name, and the entity or rule that has it."""

    stage: Stage
    owner: Entity | None = None
    field: str = ""


@dataclass(frozen=True, slots=True)
class Block:
    """A piece of config code that TPV is about to run."""

    place: Place
    code: str
    run: Callable[[], Any]
    names: Callable[[], set[str]]  # of the variables and attributes that it mentions


@dataclass(frozen=True, slots=True)
class Answered:
    """How a block came to give its recorded outcome."""

    is_live: bool
    is_by_chance: bool = False
    is_narrowed: bool = False
    is_partial: bool = False


@dataclass(slots=True)
class Lookup:
    """The entries that match one tool id, role or address."""

    kind: Kind
    name: str
    entries: list[Entity]


@dataclass(slots=True)
class Ranking:
    by_code: bool  # or else by tag scores
    run: Callable[[], Any]
    run_again: Callable[[], list[str]]  # on copies of the candidates, for their ids in the new order


@dataclass(slots=True)
class Draw:
    """One use of TPV's helper for weighted draws."""

    items: list[Any]
    weights: list[float]
    drawn: list[Any]
    is_even: bool  # TPV has ignored the weights


class Listener(Protocol):
    """Hears the main events of every job. A method that is given something to run returns what TPV is to go on with."""

    question: Question

    def looked_up(self, lookup: Lookup) -> None: ...

    def combined(self, job: Entity) -> None:
        """Tool, role and user have become one entity, whose rules come next."""

    def test_rule(self, rule: Entity, run: Callable[[], bool]) -> bool: ...

    def matching_started(self, job: Entity) -> None: ...

    def candidates_found(self, candidates: list[Entity], request: dict[str, Any]) -> None: ...

    def skips_rank_code(self, job: Entity) -> bool: ...

    def rank(self, ranking: Ranking) -> list[Any]: ...

    def weighted_draw(self, draw: Draw) -> None: ...

    def trying(self, destination: str) -> None: ...

    def finished(self, destination: Entity) -> None:
        """It has been evaluated, and only a pool can still hold the job back."""


class StepListener(Protocol):
    """Hears each step of a job that is traced. What config code itself asks of TPV is no step."""

    def rules_started(self, stage: Stage, entity: Entity, rules: list[Entity]) -> None: ...

    def rule_reached(self, rule: Entity) -> None: ...

    def rule_tested(self, rule: Entity, matched: bool) -> None: ...

    def apply_rule(self, place: Place, entity: Entity, run: Callable[[], Entity]) -> Entity:
        """`entity` is the one that an `execute` block gets."""

    def rule_merged(self, rule: Entity, result: Entity) -> None: ...

    def rules_finished(self, stage: Stage, result: Entity) -> None: ...

    def run_block(self, block: Block) -> Any: ...

    def block_answered(self, outcome: BlockOutcome, how: Answered) -> None:
        """The block that is being run gives what Galaxy recorded. If it is live, all that it did here is void."""

    def resources_evaluated(self, stage: Stage, result: Entity) -> None: ...

    def template_filled(self, place: Place, template: Any, value: Any) -> None: ...

    def destination_tested(self, destination: Entity, job: Entity, matched: bool) -> None: ...

    def attempt_started(self, destination: str) -> None: ...

    def attempt_ended(self, result: AttemptResult, message: str | None) -> None:
        """This is not called when a failure or a crash ends the whole mapping."""
