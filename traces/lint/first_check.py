"""What is known of a config that cannot be compared with the one before it."""

from collections import Counter

from traces.documents.base import Document
from traces.documents.decision import Outcome
from traces.documents.findings import Finding
from traces.documents.job import Job


class FailedJob(Document):
    job: Job
    outcome: Outcome
    message: str


class FirstCheck(Document):
    outcomes: Counter[str] = Counter()
    failed: dict[str, FailedJob] = {}  # the first of each tool that crashes or has nowhere to run
    findings: list[Finding] = []

    @property
    def is_broken(self) -> bool:
        """Lint tries further jobs, and a finding names the tools of those that failed."""
        own = (finding for finding in self.findings if not finding.folded)
        return bool(self.failed) or any(finding.severity == "error" or finding.tools_hit for finding in own)

    @property
    def is_mostly_undecided(self) -> bool:
        return 2 * self.outcomes["undecided"] > self.outcomes.total()
