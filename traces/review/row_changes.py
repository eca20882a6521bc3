"""The rows of routing tables that a change alters."""

from typing import Any, Literal, get_args

from traces.documents.base import Document, optional
from traces.documents.decision import Outcome
from traces.table.documents import Case

Effect = Literal["broken", "too_small", "outcome", "moved", "resources", "choices", "settings", "fixed", "undecided"]
# Worst first.
EFFECTS: tuple[Effect, ...] = get_args(Effect)


class AmountChange(Document):
    resource: str
    before: Any
    after: Any
    on: list[str] = optional([])  # the destinations, unless it holds on all


class Difference(Document):
    """How two answers differ."""

    effect: Effect
    before: Outcome
    after: Outcome
    lost: list[str] = optional([])
    gained: list[str] = optional([])
    amounts: list[AmountChange] = optional([])
    has_other_order: bool = optional(False)
    has_other_settings: bool = optional(False)
    stays_unplaced: bool = optional(False)  # although the config has destinations


class ChangedRow(Case, Difference):
    jobs: int = 0  # the recorded jobs that it holds for

    @property
    def can_be_counted(self) -> bool:
        """A recorded job's description does not say that a live rule matched it."""
        needs = (any(one.holds and one.subject.startswith("rule:") for one in clauses) for clauses in self.conditions)
        return not all(needs)


class ChangedTools(Document):
    """Tools whose tables change alike. Where only named accounts are affected, the rows are the first tool's."""

    tools: list[str]
    effect: Effect
    rows: list[ChangedRow]
    accounts: list[str] = []
    are_test_accounts: bool = optional(False)  # the site lists them, so their jobs do not count as broken

    @property
    def place_in_review(self) -> tuple[bool, bool, int, bool, int]:
        """Worst first. Rare cases and named accounts come after everyone else, unless their jobs break."""
        is_named = bool(self.accounts)
        is_minor = self.effect != "broken" and (is_named or all(row.is_folded for row in self.rows))
        return is_minor, is_minor and is_named, EFFECTS.index(self.effect), is_named, -len(self.tools)

    @property
    def key(self) -> str:
        """Return what is equal for the tools that belong together."""
        if self.accounts:
            return repr((self.effect, self.are_test_accounts, self.accounts if self.effect == "broken" else None))
        return repr([row.model_dump_json(exclude={"conditions", "from_gb", "to_gb"}) for row in self.rows])
