"""Checks a config that has nothing to be compared with, because the one before it does not load."""

from collections.abc import Iterable, Sequence
from itertools import chain

from traces.config import ownership
from traces.config.installed import Installed
from traces.config.matching import sample_names
from traces.documents.installed import SiteFacts
from traces.documents.job import Input, Job, Tool, User
from traces.engine import parallel
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.lint.first_check import FailedJob, FirstCheck
from traces.workflows import linting

CHUNK = 500
_TOOL_WITHOUT_ENTRY = "tool_without_an_entry"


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
    config = engine.config
    foreign = ownership.foreign_files(engine.files, site)
    own = [name for name, entry in sample_names(config, "tools").items() if config.last(entry).file not in foreign]
    return [Job(tool=Tool.by_id(name), user=User(), inputs=[Input(size_gb=1)]) for name in (_TOOL_WITHOUT_ENTRY, *own)]
