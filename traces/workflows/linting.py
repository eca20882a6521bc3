"""All findings on a config: those that can be read off it, and those that take a job for each tool."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from traces.analysis import trace_wording
from traces.analysis.findings import job_conf, lint
from traces.analysis.matching import sample_names
from traces.analysis.mentions import Groups, Mentions, entries_for
from traces.analysis.probes import probe
from traces.documents.decision import Outline, Question
from traces.documents.findings import SEVERITIES, Finding
from traces.documents.job import Job, tool_name
from traces.engine.client import Engine
from traces.workflows import explaining

# A config in which more tools than this have one fault has a general fault, which the first few show.
MAX_FOLLOWED_UP = 50


def findings(engine: Engine) -> list[Finding]:
    found = [*job_conf.check(engine.routing), *_config_findings(engine)]
    for name in engine.other_dispatchers:
        if other := engine.dispatcher(name):
            found += [finding for finding in lint.lint(other.config) if finding not in found]
        elif engine.routing:
            found.append(job_conf.not_loaded(engine.routing, name, engine.lacking[name]))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _config_findings(engine: Engine) -> list[Finding]:
    config = engine.config
    with ThreadPoolExecutor(1) as beside:  # the survey mostly waits for the engine
        survey = beside.submit(lambda: list(_survey(engine)))
        static = lint.lint(config)
    known = {(each.code, each.file, each.line) for each in static}
    surveyed = [each for each in survey.result() if (each.code, each.file, each.line) not in known]
    return lint.settled(config, [*static, *surveyed])


def _survey(engine: Engine) -> Iterator[Finding]:
    config = engine.config
    if not config.destinations:
        return
    tools = sample_names(config, "tools")
    # Anonymous, because rules for signed-in users tend to need live systems.
    jobs = [probe(name).but(user=None) for name in tools]
    jobs = [job for job in jobs if engine.deciding(job) is engine]
    decisions = _until_stuck(engine, jobs)
    floats = [
        job
        for job, decision in zip(jobs, decisions, strict=False)
        if decision.asked and isinstance(decision.asked[0], float)
    ]
    unplaced = [
        job for job, decision in zip(jobs, decisions, strict=False) if decision.request and not decision.candidates
    ]
    for job in floats[:MAX_FOLLOWED_UP]:
        yield from (each for each in explaining.prepare(engine)[0].of(engine.trace(job)) if each.code == "float-cores")
    groups = Groups(config).all if unplaced else []
    for job in unplaced[:MAX_FOLLOWED_UP]:
        mentions = Mentions.of(config, entries_for(config, job))
        sizes = {0.0, 1.0, 100.0, *(size * factor for size in mentions.sizes() for factor in (0.99, 1.01))}
        others = [job.with_size(size).but(user=user) for size in sorted(sizes) for user in (None, groups[1].user)]
        others += [job.but(user=group.user) for group in groups] + [
            job.but(params=params) for params in mentions.params()
        ]
        tried = list(engine.decide([Question(job=each, stop_at_candidates=True) for each in others]))
        if any(each.candidates for each in tried):
            continue
        trace = engine.trace(job)
        if set(trace.tags.require) - {tag for each in trace.destinations for tag in each.tags.offered}:
            continue  # tag-never-offered says it better
        undecided = sum(each.outcome == "undecided" for each in tried)
        unsure = f" Another {undecided} were undecided, and may be placed in production." if undecided else ""
        yield Finding(
            code="tool-without-destination",
            severity="note" if undecided else "warning",
            subject=tools[job.tool.id].key,
            message=f"No destination took `{tool_name(job.tool.id)}` in {len(tried) + 1 - undecided} tries with "
            f"different sizes and users.{unsure} {' '.join(trace_wording.summary(trace))}",
            fix="Explain a job for the tool to see which changes would place it.",
            **dict(config.last(tools[job.tool.id]).location),
        )


def _until_stuck(engine: Engine, jobs: list[Job]) -> list[Outline]:
    """Gives up on a config whose code hangs for one tool after another."""
    decisions: list[Outline] = []
    while len(decisions) < len(jobs) and sum("was stopped" in (each.message or "") for each in decisions) < 2:
        batch = jobs[len(decisions) : 2 * len(decisions) + 2]
        decisions += engine.outline([Question(job=job, stop_at_candidates=True) for job in batch])
    return decisions
