"""Runners that the job_conf does not have. Galaxy fails each job that is sent to one."""

from collections.abc import Iterator

from traces.documents.base import Location
from traces.documents.config import Config
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job_conf import JobConf, is_unrendered
from traces.documents.trace import Trace
from traces.lint import places, spelling
from traces.text.wording import did_you_mean, quoted

# Galaxy provides these itself.
_BUILT_IN = ("dynamic", "tasks")
# With more unknown runners than this, and than known ones, the job_conf is the one cause.
_FEW = 3


class RunnerUnknown(Mistake, code="unknown-runner", severity="error"):
    runner: str
    takers: list[str]
    meant: str | None
    known: list[str]

    def explain(self) -> Explanation:
        takers = quoted(self.takers, 3)
        fix = did_you_mean(self.meant) if self.meant else f"Add it to `runners`, which has {quoted(self.known, 6)}."
        return Explanation(
            f"The job_conf has no runner `{self.runner}`, so Galaxy fails every job sent to {takers}.", fix
        )


class RunnersNotListed(Mistake, code="runners-not-listed", severity="note"):
    runners: list[str]

    def explain(self) -> Explanation:
        return Explanation(
            f"The job_conf lacks most of the runners that destinations name: {quoted(self.runners, 3)}. "
            "If Galaxy runs with this job_conf, every job that is sent to them fails.",
            "Give the job_conf that Galaxy runs with, so that each runner can be checked.",
        )


def _is_unknown(job_conf: JobConf, runner: str | None) -> bool:
    names = [known_runner.id for known_runner in job_conf.runners]
    if not (runner and names) or any(map(is_unrendered, [runner, *names])):
        return False
    return runner not in (*names, *_BUILT_IN)


def _finding(job_conf: JobConf, runner: str, subject: str, takers: list[str], at: Location) -> Finding:
    names = [known_runner.id for known_runner in job_conf.runners]
    meant = spelling.nearest(runner, names, 0.7)
    mistake = RunnerUnknown(runner=runner, takers=takers, meant=meant, known=names)
    return mistake.finding(at, f"{subject} {runner}", repair=spelling.respelt(at, runner, meant))


def of_destinations(job_conf: JobConf, config: Config, only: str | None = None) -> Iterator[Finding]:
    """Yield a finding for each line that names such a runner, however many inherit it."""
    takers: dict[int, list[str]] = {}
    for entry in config.destinations:
        if naming := [layer for layer in entry.layers if "runner" in config.definitions[layer].fields]:
            takers.setdefault(naming[-1], []).append(entry.key)
    used = {layer: config.definitions[layer].fields["runner"].value for layer in takers}
    unknown = {runner for runner in used.values() if _is_unknown(job_conf, runner)}
    strangers = {runner for runner in unknown if not spelling.nearest(runner, (each.id for each in job_conf.runners))}
    if len(strangers) > max(_FEW, len(set(used.values()) - unknown)):
        unknown -= strangers
        if not only:
            yield RunnersNotListed(runners=sorted(strangers)).finding(job_conf.runners[0], "runners")
    for layer, keys in takers.items():
        definition = config.definitions[layer]
        if used[layer] in unknown and only in (None, *keys):
            yield _finding(job_conf, used[layer], f"destinations {definition.key}", keys, definition.at("runner"))


def of_environments(job_conf: JobConf, text: str, only: str | None = None) -> Iterator[Finding]:
    for name, environment in job_conf.environments.items():
        runner = environment.runner
        if runner and environment.kind == "static" and only in (None, name) and _is_unknown(job_conf, runner):
            at = places.line_with(text, environment, "runner", runner)
            finding = _finding(job_conf, runner, f"environment {name}", [name], at)
            yield finding if name in job_conf.reachable else finding.but(severity="warning")


def in_trace(job_conf: JobConf, text: str, config: Config | None, trace: Trace) -> list[Finding]:
    """Check the runner of the job's destination. `config` is that of the dispatcher that placed the job, if any did."""
    if not trace.destination_key:
        return []
    if config:
        return list(of_destinations(job_conf, config, trace.destination_key))
    return list(of_environments(job_conf, text, trace.destination_key))
