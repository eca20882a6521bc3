from collections import Counter
from typing import Literal

from traces.documents.base import Location
from traces.documents.loads import Load, Undecided

Agreement = Literal["same", "candidate", "different", "undecided", "unclear"]


class Usage(Undecided):
    """What a replay counts, in a form that adds up over chunks."""

    jobs: int = 0
    random: int = 0  # scheduled by a draw among several candidates
    outcomes: Counter[str] = Counter()
    destinations: dict[str, Load] = {}
    tools: Counter[str] = Counter()
    groups: Counter[str] = Counter()
    agreement: Counter[str] = Counter()
    candidates: set[str] = set()
    used: set[int] = set()
    reached: Counter[int] = Counter()
    matched: Counter[int] = Counter()


class RuleUse(Location):
    name: str
    entry: str
    reached: int
    matched: int


class Unused(Location):
    kind: str
    key: str


class Metrics(Undecided):
    version: Literal[1] = 1
    jobs: int
    random: int
    outcomes: dict[str, int]
    destinations: dict[str, Load]
    requested: Load
    tools: dict[str, int]
    groups: dict[str, int]
    agreement: dict[str, int] = {}
    rules: list[RuleUse] = []
    unused_entries: list[Unused] = []  # users and roles
    unused_destinations: list[Unused] = []
    unmatched_keys: list[Unused] = []  # tool keys that match no job's tool
