"""Checks a config that has nothing to be compared with, because the one before it does not load."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from traces.config import ownership
from traces.config.installed import Installed
from traces.config.possible_ids import plain_job, tool_ids
from traces.documents.base import Document
from traces.documents.decision import Outcome
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.engine import parallel
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.lint.report import finding_lines
from traces.text.marks import verbatim
from traces.text.outline import Line, section
from traces.text.wording import count, job_title
from traces.workflows import linting

CHUNK = 500
MOST_FAILED = 10
_TOOL_WITHOUT_ENTRY = "tool_without_an_entry"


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
        """Return whether a job fails or a finding is an error. A finding also names the tools whose jobs it crashed."""
        own = (finding for finding in self.findings if not finding.folded)
        return bool(self.failed) or any(finding.severity == "error" or finding.tools_hit for finding in own)

    @property
    def is_mostly_undecided(self) -> bool:
        return 2 * self.outcomes["undecided"] > self.outcomes.total()

    @property
    def verdict(self) -> str:
        fate = "loads, but has errors or jobs that cannot run" if self.is_broken else "loads"
        return f"The new config {fate}. The old one did not load, so nothing was compared"

    def lines(self, with_folded: bool) -> Iterator[Line]:
        yield "title", self.verdict
        outcomes = ", ".join(f"{jobs:,} {outcome}" for outcome, jobs in self.outcomes.most_common())
        yield "item", f"Tried on {count(self.outcomes.total(), 'job')}: {outcomes}"
        if self.failed:
            yield "heading", f"{count(len(self.failed), 'tool')} with jobs that crash or have nowhere to run"
        for failed in list(self.failed.values())[:MOST_FAILED]:
            yield "item", f"{job_title(failed.job)}: {failed.outcome}"
            yield "detail", verbatim(failed.message)
        yield from section("Findings", finding_lines(self.findings, with_folded))


def check(engine: Engine, recorded: Iterable[Job], site: SiteFacts, skip_rules: Sequence[str]) -> FirstCheck:
    """Map the recorded jobs and a plain job of each of the site's own tools, and lint the config."""
    result = FirstCheck()
    for jobs in parallel.chunks(chain(recorded, _plain_jobs(engine, site)), CHUNK):
        for job, decision in zip(jobs, list(engine.decide(jobs, skip_rules)), strict=True):
            result.outcomes[decision.outcome] += 1
            # A `fail` rule refuses a job on purpose.
            if decision.outcome in ("error", "unplaced"):
                failure = FailedJob(job=job, outcome=decision.outcome, message=decision.message or "")
                result.failed.setdefault(job.tool.id, failure)
    if engine.tpv.has_adapter:
        result.findings = site_findings.on_engine(engine, linting.findings(engine, Installed(site).ids), site)
    return result


def _plain_jobs(engine: Engine, site: SiteFacts) -> list[Job]:
    foreign = ownership.foreign_files(engine.files, site)
    own = [name for name, entry in tool_ids(engine.config).items() if engine.config.last(entry).file not in foreign]
    return [plain_job(name, 1) for name in (_TOOL_WITHOUT_ENTRY, *own)]
