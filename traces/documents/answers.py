"""What TPV answers on one path through a config, and all the paths of a tool as a tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from traces.documents.base import RESOURCES, Document, Location, Number, Tags, optional
from traces.documents.conditions import Test
from traces.documents.decision import Decision, Outcome
from traces.documents.job import Tool

MOST_PATHS = 20_000  # for one tool
MOST_ATTEMPTS = 4
# What only few jobs have. Leaving these as they usually are makes a table many times quicker.
RARE_SUBJECTS = ("email", "username", "user_id", "preference", "pool", "attempt", "history", "job_id")
# Where this is fixed too, a tool whose version is left open meets only the keys that its id matches.
VERSION_KEYS = "version keys"


class Grant(Document):
    """What a job gets on one candidate. An amount is a number, or a formula such as `4 * input_size + 10`."""

    destination: str
    outcome: Outcome = "scheduled"
    runner: str | None = None
    cores: Any = None
    mem: Any = None
    gpus: Any = None
    passes_on: bool = optional(False)  # it leaves the job to the next candidate
    is_possible: bool = True  # the ranking can send the job there
    settings: str = optional("")  # a digest of its params, env and the like
    params: dict[str, Any] | None = optional(None)  # those that were asked for, if they are known
    # For a review: the blocks that write its params and may crash, by a digest of their code and of what it reads.
    untried: dict[str, Location] = optional({})


class Unfollowed(Location):
    """Where code did something whose every result could not be tried."""

    why: Literal["code", "input", "chance", "live", "paths", "attempts", "stopped", "version"]


class Answer(Document):
    outcome: Outcome
    message: str | None = None
    candidates: list[str] = []
    asks: dict[str, Any] = {}  # the cores, memory and GPUs by which it is matched
    gets: list[Grant] = []
    ranking: Literal["fixed", "chance", "live"] = "fixed"
    unfollowed: Unfollowed | None = optional(None)
    also_unfollowed: list[Unfollowed] = optional([])  # the other such places on its path
    # These two are digests, which only a review asks for.
    order: str = optional("")  # of all that the rank code goes by
    request: str = optional("")  # of the tags and settings of a job in a config without destinations

    @classmethod
    def of(cls, decision: Decision) -> "Answer":
        """Return what one run of TPV shows. It tells nothing of the candidates that were not drawn."""
        amounts = {name: getattr(decision, name) for name in RESOURCES}
        place = decision.destination_key
        gets = [Grant(destination=place, runner=decision.runner, **amounts)] if place else []
        return cls(outcome=decision.outcome, candidates=decision.candidates, gets=gets)

    def but(self, **changes: Any) -> "Answer":
        return Answer.model_construct(**dict(self) | changes)

    @cached_property
    def key(self) -> str:
        return self.model_dump_json()


class Selection(Document):
    """What decides whether a destination is a candidate."""

    tags: Tags
    limits: dict[str, Number]


class ChangedDestination(Document):
    before: Selection | None
    after: Selection | None
    # Whether it can matter to a job that it matches on both sides, and that has none of its changed tags.
    differs_in_more: bool


class Scope(Document):
    """The jobs of a tool that a change can touch, if the tool's own entries are the same."""

    users: list[str] = []
    roles: list[str] = []
    destinations: list[ChangedDestination] = []
    is_only_of_selection: bool = False  # nothing differs but the tags and limits of destinations


class Exploration(Document):
    """What a child is asked to explore."""

    tools: list[Tool]
    skip_rules: list[str] = []
    scope: Scope | None = None
    fixed: list[str] = []  # kinds of subjects that keep their ordinary value, such as `email` and `preference`
    most_paths: int = MOST_PATHS  # for one tool
    real_keys: list[str] = []  # of users and roles, which are tried even though their entries are abstract
    # What a review calls the rules whose names differ or clash between its sides, by their own name with its mark.
    rule_names: dict[str, str] = {}
    with_digests: bool = False
    tries_missing: bool = False  # also a job that lacks a parameter which code reads without asking
    # The params and variables of tools' entries that the digests must cover, such as `env.TMPDIR`. None for all.
    watched: list[str] | None = []
    params: list[str] = []  # whose values each grant is to have


@dataclass(eq=False, slots=True)
class Fork:
    test: Test
    yes: "Tree"
    no: "Tree"


# None stands where no job gets, or where the answer was not asked for.
Tree = Fork | Answer | None


class Explored(Document):
    """The tree of the tools that share one, as a child sends it.

    Tests and nodes are numbered through all the trees of a request, and each is sent once. A fork is the numbers of
    its test and of its branches.
    """

    tools: list[int]
    root: int
    tests: list[Test]
    nodes: list[tuple[int, int, int] | Answer | None]
    ids: list[str]  # texts with which code has compared a tool's id
    rules: list[int] = []  # the definitions of the rules that have matched on any path
