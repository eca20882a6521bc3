"""Findings as they stand for one site: with what its tools show, and quiet about files that it does not own."""

import hashlib
from collections.abc import Collection, Iterable, Sequence

from traces.config import ownership
from traces.config.installed import Installed
from traces.documents.config import Config
from traces.documents.files import ConfigFile
from traces.documents.findings import SEVERITIES, Finding, Findings
from traces.documents.installed import SiteFacts
from traces.documents.trace import Trace
from traces.engine.cache import code_digest, remembered
from traces.engine.client import Engine
from traces.lint import installed_keys, lint, repeats
from traces.lint.foreign import Foreign
from traces.lint.repeats import Repeats


def files_of(engine: Engine) -> list[ConfigFile]:
    """Return the files of all dispatchers. The job_conf is left out, since it may hold all of a server's secrets."""
    every = [*engine.files, *(engine.routing.other_files if engine.routing else ())]
    return list({file.name: file for file in every}.values())


def for_site(config: Config, findings: Iterable[Finding], foreign: Collection[str], site: SiteFacts) -> list[Finding]:
    """Add the site's own findings to lint's, and fold away those in files that it does not own."""
    installed = Installed(site)
    notes = map(repeats.note, () if config.is_as_written else Repeats(config, foreign, installed.ids).sure())
    from_tools = lint.settled(config, [*installed_keys.check(config, installed, foreign), *notes])
    marked = Foreign(config, foreign, installed).in_config([*findings, *from_tools])
    return sorted(marked, key=lambda finding: (finding.folded, SEVERITIES.index(finding.severity)))


def on_engine(engine: Engine, findings: list[Finding], site: SiteFacts) -> list[Finding]:
    given = (engine.config, findings, sorted(ownership.foreign_files(files_of(engine), site)), site)
    return remembered(Findings, given, lambda: Findings(findings=for_site(*given))).findings


def in_trace(engine: Engine, trace: Trace, site: SiteFacts) -> list[Finding]:
    if not trace.findings:
        return []
    return Foreign(engine.config, ownership.foreign_files(files_of(engine), site), Installed(site)).in_trace(trace)


def checks_digest(installed: Sequence[str] = ()) -> str:
    """Identify the code and the tools that make findings. Two sets can be compared only if this is equal."""
    return hashlib.sha256("\n".join([code_digest(), *installed]).encode()).hexdigest()
