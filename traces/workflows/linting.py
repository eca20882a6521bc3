"""All findings on a config: those that can be read off it, and those that take its routing tables."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from traces.documents.config import Config
from traces.documents.files import ConfigFile
from traces.documents.findings import SEVERITIES, Finding
from traces.engine.client import Engine
from traces.lint import as_written, crashes, job_conf, lint, runners
from traces.workflows import surveying


def findings(engine: Engine, installed: Sequence[str] = (), only: Collection[str] | None = None) -> list[Finding]:
    """`installed` are the ids of the site's tools, the newest version of each last.

    `only` are the ids, without a version, of the tools whose tables are read. A review needs just those that change.
    """
    found = [*job_conf.check(engine.routing), *_of_dispatcher(engine, engine, installed, only)]
    if routing := engine.routing:
        unknown = runners.of_environments(routing.job_conf, routing.source.text)
        found += as_written.checked(unknown, [routing.source])
    for name in engine.other_dispatchers:
        if other := engine.dispatcher(name):
            known = {(finding.code, finding.place) for finding in found}
            found += [
                new for new in _of_dispatcher(engine, other, installed, only) if (new.code, new.place) not in known
            ]
        elif engine.routing:
            found.append(job_conf.not_loaded(engine.routing, name, engine.lacking[name]))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def without_probes(config: Config, files: Sequence[ConfigFile]) -> list[Finding]:
    return as_written.checked(lint.lint(config), files)


def _of_dispatcher(
    engine: Engine, dispatcher: Engine, installed: Sequence[str], only: Collection[str] | None
) -> list[Finding]:
    """`engine` follows the job_conf, and `dispatcher` has the files."""
    config = dispatcher.config
    with ThreadPoolExecutor(1) as beside:  # the survey mostly waits for the engine
        survey = beside.submit(_survey, engine, dispatcher, installed, only)
        static = lint.lint(config)
    if engine.routing:
        static += runners.of_destinations(engine.routing.job_conf, config)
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
    surveyor = surveying.Surveyor(dispatcher, lambda job: engine.deciding(job) is dispatcher, installed, only)
    found = [*surveyor.float_cores(), *surveyor.unplaced()]
    crashed = surveyor.crashes()
    return crashed, [*found, *surveyor.cut_short()]
