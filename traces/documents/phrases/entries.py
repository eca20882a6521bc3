"""Findings on entries and rules that do not fit together, and on the job_conf."""

from typing import Any, Literal

from traces.documents.base import Document, Location, Number, Problem
from traces.documents.config import Kind
from traces.documents.findings import Mistake
from traces.documents.job_conf import Fault


class DefaultNotAbstract(Mistake):
    kind: Kind
    key: str


class DefaultNamesNothing(Mistake):
    default: str
    meant: str | None
    without_heirs: list[str]


class CoresWithoutMem(Mistake):
    key: str


class FloatCores(Mistake):
    cores: float


class NoRunner(Mistake):
    key: str


class RuleIdTwice(Mistake):
    rule: str
    other_lines: list[int]


class IgnoredBesideExecute(Mistake):
    ignored: list[str]


class ResourceWithoutLimit(Mistake):
    key: str
    resource: str
    amount: Number | None  # none for an expression


class LimitsContradict(Mistake):
    destination: str
    resource: str
    least: Number
    most: Number


class ParentNotAbstract(Mistake):
    key: str
    heirs: list[str]


class Oddity(Document):
    """What jobs in a gap get, beside what those next to them do."""

    field: str
    beside: Literal["larger", "smaller", "both"]
    own: Any = None
    theirs: Any = None


class GapBetweenRules(Mistake):
    low: float
    high: float
    below: str
    below_at: Location
    above: str
    oddities: list[Oddity]


class JobConfFault(Mistake):
    fault: Fault


class DispatcherNotLoaded(Mistake):
    dispatcher: str
    problems: list[Problem]
