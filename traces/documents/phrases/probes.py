"""Findings that lint's probes make."""

from traces.documents.findings import Mistake
from traces.documents.job import Job
from traces.documents.sentences import Phrase, Worded


class SeenToCrash(Phrase):
    tools: list[str]  # their short names
    job: Job
    only: str | None


class ProbeCrashed(Mistake):
    field: str | None
    error: Worded
    seen: Worded


class ProbeUnplaced(Mistake):
    """While other jobs of the tool are placed."""

    job: Job
    is_unsure: bool
    why: Worded


class ToolUnplaced(Mistake):
    tool: str
    is_signed_in: bool
    tries: int
    is_unsure: bool
    why: Worded


class LintCutShort(Mistake):
    """How many were left undone at each limit."""

    hangs: int = 0
    crashes: int = 0
    unplaced: int = 0
