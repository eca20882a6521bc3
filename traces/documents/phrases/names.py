"""Findings on names that lead nowhere, and on code."""

from typing import Literal

from traces.documents.base import Location
from traces.documents.config import Kind
from traces.documents.findings import Mistake
from traces.documents.sentences import Worded

TypeFault = Literal["none", "member", "stored", "arguments", "argument", "operands", "result", "uncalled"]


class NameUndefined(Mistake):
    field: str
    name: str
    is_template: bool
    set_in_block: str | None = None
    is_too_early: bool = False  # TPV defines it later
    nearest: str | None = None


class NameUndefinedForJob(Mistake):
    name: str


class ContextUnread(Mistake):
    name: str
    meant: str


class NameUsedOnce(Mistake):
    section: Literal["params", "env"]
    name: str
    meant: str
    meant_at: Location


class FieldUnknown(Mistake):
    name: str
    owner: Worded
    meant: str | None


class RunnerUnknown(Mistake):
    runner: str
    takers: list[str]
    meant: str | None
    known: list[str]


class RunnersNotListed(Mistake):
    runners: list[str]


class LoadsAndCrashes(Mistake):
    kind: Kind
    fault: Worded
    is_key: bool
    lacks_result: bool


class TypeMistake(Mistake):
    field: str
    kind: TypeFault
    about: str  # an expression or a name
    found: str
    wanted: str
    galaxy: str  # the version whose members were checked


class TagNeverOffered(Mistake):
    tag: str
    owner: Worded
    nearest: str | None


class TagNeverCarried(Mistake):
    destination: str
    tag: str
    nearest: str | None


class TagLeadsNowhere(Mistake):
    tag: str
    category: str
    is_of_jobs: bool
    other_lines: int
    meant: str | None


class NeedsNewerTpv(Mistake):
    name: str
    version: str
    since: str
