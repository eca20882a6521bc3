"""All findings on a config: those that can be read off it, and those that take its routing tables."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from traces.documents.config import Config
from traces.documents.findings import SEVERITIES, Finding, Findings
from traces.documents.job_conf import JobConf
from traces.documents.routing import Routing
from traces.engine import cache
from traces.engine.client import Engine
from traces.lint import as_written, crashes, job_conf, job_limits, lint, runners
from traces.lint.sent import findings as sent
from traces.workflows import surveying
from traces.workflows.following_up import follow_up


def findings(engine: Engine, installed: Sequence[str] = (), only: Collection[str] | None = None) -> list[Finding]:
    """`installed` are the ids of the site's tools, the newest version of each last.

    `only` are the ids, without a version, of the tools whose tables are read. A review needs just those that change.
    """
    found = [*_of_job_conf(engine.routing, engine.config), *_of_dispatcher(engine, engine, installed, only)]
    for name in engine.other_dispatchers:
        if other := engine.dispatcher(name):
            known = {(finding.code, finding.place) for finding in found}
            found += [
                new for new in _of_dispatcher(engine, other, installed, only) if (new.code, new.place) not in known
            ]
        elif engine.routing:
            found.append(job_conf.not_loaded(engine.routing, name, engine.lacking[name]))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def without_tables(engine: Engine) -> list[Finding]:
    """Return those that need no job. The engine has described its config, and is not asked anything."""
    static = _of_config(engine.config, _job_conf(engine))
    return [*_of_job_conf(engine.routing, engine.config), *as_written.checked(static, engine.files)]


def _of_config(config: Config, conf: JobConf | None) -> list[Finding]:
    return cache.remembered(Findings, (config, conf), lambda: Findings(findings=lint.lint(config, conf))).findings


def _job_conf(engine: Engine) -> JobConf | None:
    return engine.routing.job_conf if engine.routing else None


def _of_job_conf(routing: Routing | None, config: Config) -> list[Finding]:
    if not routing:
        return []
    found = [*runners.of_environments(routing.job_conf, routing.source.text), *sent.of_environments(routing)]
    if not routing.lacking:  # whose destinations a limit may name
        found += job_limits.check(routing.job_conf, config)
    return [*job_conf.check(routing), *as_written.checked(found, [routing.source])]


def _of_dispatcher(
    engine: Engine, dispatcher: Engine, installed: Sequence[str], only: Collection[str] | None
) -> list[Finding]:
    """`engine` follows the job_conf, and `dispatcher` has the files."""
    config = dispatcher.config
    with ThreadPoolExecutor(1) as beside:  # the survey mostly waits for the engine
        survey = beside.submit(_survey, engine, dispatcher, installed, only)
        static = _of_config(config, _job_conf(engine))
    crashed, surveyed = survey.result()
    known = {(finding.code, finding.place) for finding in static}
    new = [finding for finding in surveyed if (finding.code, finding.place) not in known]
    found = lint.settled(config, [*crashes.merged(static, crashed), *new])
    return as_written.checked(found, dispatcher.files)


def _survey(
    engine: Engine, dispatcher: Engine, installed: Sequence[str], only: Collection[str] | None
) -> tuple[list[crashes.Crash], list[Finding]]:
    if not dispatcher.config.destinations or dispatcher.config.is_as_written:
        return [], []
    survey = surveying.Survey(dispatcher, lambda job: engine.deciding(job) is dispatcher, installed, only)
    return follow_up(survey, _job_conf(engine))
