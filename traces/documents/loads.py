"""Figures on many decisions, which replays and reviews both add up."""

from collections import Counter

from traces.documents.base import Document
from traces.documents.decision import Decision
from traces.documents.sentences import WordedCounts


class Load(Document):
    jobs: float = 0
    cores: float = 0
    mem: float = 0
    gpus: float = 0

    def add(self, decision: Decision, share: float = 1) -> None:
        self.jobs += share
        self.cores += share * decision.amount("cores")
        self.mem += share * decision.amount("mem")
        self.gpus += share * decision.amount("gpus")

    def merge(self, other: "Load") -> None:
        self.jobs += other.jobs
        self.cores += other.cores
        self.mem += other.mem
        self.gpus += other.gpus


def merge_loads(into: dict[str, Load], other: dict[str, Load]) -> None:
    for name, load in other.items():
        into.setdefault(name, Load()).merge(load)


class Undecided(Document):
    undecided_why: WordedCounts = Counter()
    undecided_by: Counter[str] = Counter()  # by the handle of the rule
