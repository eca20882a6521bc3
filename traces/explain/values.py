"""Each value of a trace beside the setting that gave it and those that it beat. Every format shows these rows."""

from dataclasses import dataclass
from functools import cached_property

from traces.documents.base import BUDGETS, LIMITS, RESOURCE_FIELDS, RESOURCES
from traces.documents.config import Setting
from traces.documents.trace import Evaluation, Trace
from traces.text import wording


@dataclass
class ValueRow:
    name: str
    winner: Setting | None
    beaten: list[Setting]  # the strongest first
    evaluation: Evaluation | None = None
    bound_by: Setting | None = None

    @property
    def is_computed(self) -> bool:
        made, written = self.evaluation, self.winner
        return bool(made and written and wording.shown(written.value) != wording.shown(made.value))


class Values:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def _row(self, name: str, evaluations: dict[str, Evaluation]) -> ValueRow:
        evaluation = evaluations.get(name)
        bound_by = self.trace.settings(evaluation.bound)[0] if evaluation and evaluation.bound else None
        return ValueRow(name.partition(".")[2] or name, *self.trace.settings(name), evaluation, bound_by)

    def _rows(self, prefix: str) -> list[ValueRow]:
        rows = [self._row(name, self.trace.evaluated) for name in self.trace.history if name.startswith(prefix)]
        return [row for row in rows if row.winner and (row.evaluation or prefix in ("tags.", "context."))]

    @cached_property
    def resources(self) -> list[ValueRow]:
        trace = self.trace
        evaluations = trace.requested | (trace.evaluated if trace.outcome == "scheduled" else {})
        names = (*RESOURCES, *RESOURCE_FIELDS[:6], *BUDGETS)
        return [self._row(name, evaluations) for name in names if name in trace.history or name in evaluations]

    @property
    def altered_by_destination(self) -> list[str]:
        trace = self.trace
        both = (name for name in RESOURCES if name in trace.requested and name in trace.evaluated)
        amounts = ((name, trace.requested[name].final, trace.evaluated[name].final) for name in both)
        return [
            f"Destinations were matched against {wording.amount(name, asked)}. "
            f"`{trace.destination}` then made that {wording.amount(name, given)}."
            for name, asked, given in amounts
            if trace.destination and asked != given
        ]

    @property
    def sections(self) -> dict[str, list[ValueRow]]:
        return {"Params": self._rows("params."), "Env": self._rows("env."), "Resubmit": self._rows("resubmit.")}

    @property
    def tag_rows(self) -> list[ValueRow]:
        return self._rows("tags.")

    @property
    def context_rows(self) -> list[ValueRow]:
        return self._rows("context.")

    @property
    def destination_values(self) -> list[ValueRow]:
        return [self._row(name, {}) for name in ("runner", *LIMITS) if name in self.trace.history]
