"""Figures on many decisions, which replays and reviews both add up."""

from collections import Counter
from typing import Any, Self

from traces.documents.base import Document
from traces.documents.decision import Decision
from traces.documents.sentences import WordedCounts


class Totals(Document):
    """Figures that are counted for each chunk of jobs, and then added up."""

    def merge(self, other: Self) -> None:
        for name in type(self).model_fields:
            setattr(self, name, added(getattr(self, name), getattr(other, name)))


def added(ours: Any, theirs: Any) -> Any:
    """Add up two figures of any shape. Counters, sets, mappings and documents are added to in place."""
    match ours:
        case int() | float():
            return ours + theirs
        case tuple():
            return tuple(map(added, ours, theirs))
        case Counter() | set():
            ours.update(theirs)
        case dict():
            for name, part in theirs.items():
                ours[name] = added(ours.get(name, type(part)()), part)
        case _:
            ours.merge(theirs)
    return ours


class Load(Totals):
    jobs: float = 0
    cores: float = 0
    mem: float = 0
    gpus: float = 0

    def add(self, decision: Decision, share: float = 1) -> None:
        self.jobs += share
        self.cores += share * decision.amount("cores")
        self.mem += share * decision.amount("mem")
        self.gpus += share * decision.amount("gpus")


class Undecided(Totals):
    undecided_why: WordedCounts = Counter()
    undecided_by: Counter[str] = Counter()  # by the handle of the rule
