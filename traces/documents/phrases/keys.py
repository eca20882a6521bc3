"""Findings on keys."""

from typing import Literal

from traces.documents.base import Location
from traces.documents.findings import Mistake

# What is known of the installed tools: Galaxy's own list, Ephemeris lists, or only recorded jobs.
Evidence = Literal["galaxy", "ephemeris", "jobs"]
Difference = Literal[
    "shed", "owner", "repository", "version", "no_version", "case", "short_id", "short_key", "label", "spelling"
]
Flaw = Literal["white_space", "scheme", "empty_part", "shape", "no_host"]


class KeyMissesItself(Mistake):
    key: str
    escaped: str
    sign: Literal["plus", "brackets"]


class KeyCatchesLongerId(Mistake):
    key: str
    longer: str
    own_entry: Location
    beaten: list[str]
    anchored: str
    other_entries: int


class KeyNeverMatches(Mistake):
    key: str
    flaw: Flaw
    meant: str | None
    meant_at: Location | None  # where the same file has that key already


class HostMisspelt(Mistake):
    host: str
    meant: str


class KeyBacktracks(Mistake):
    key: str


class KeyMistyped(Mistake):
    key: str
    nearest: str
    respelt: str | None
    evidence: Evidence


class KeyNotInstalled(Mistake):
    key: str
    versions: list[str]  # in which the tool is installed
    evidence: Evidence


class ToolsWithoutEntry(Mistake):
    names: list[str]


class KeyNearlyMatches(Mistake):
    key: str
    difference: Difference


class MadeUpVersionDecides(Mistake):
    key: str
    version: str
    matches: bool
