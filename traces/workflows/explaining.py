"""A whole trace: what TPV did, then the findings, the odds, and the changes that would admit the job elsewhere."""

import time
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from traces.config import ownership
from traces.config.tool_index import split_version, with_version
from traces.documents.base import RESOURCES
from traces.documents.decision import Decision, Edit, Question
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.documents.sentences import Message
from traces.documents.trace import DestinationVerdict, Suggestion, Trace
from traces.engine.client import Engine
from traces.explain import suggestions, tool_names
from traces.explain.facts import KnownFacts
from traces.explain.findings import TraceFindings
from traces.explain.typed import TypedTool
from traces.lint import as_written, lint, runners, site_findings
from traces.text.wording import result

SEEDS = 100
# The extras run the job some hundred times, which a job as slow as this would make unbearable.
SLOW_SECONDS = 1.5
_FAR_VERSIONS = ("99.0", "0.0.1")
_prepared: WeakKeyDictionary[Engine, tuple[TraceFindings, suggestions.JobChanges]] = WeakKeyDictionary()
_known_facts: WeakKeyDictionary[Engine, KnownFacts] = WeakKeyDictionary()


class OtherVersionDiffers(Message):
    version: str
    decision: Decision  # without its params, env and message

    def words(self) -> str:
        return f"The version decides here: with {self.version} instead, the job gets {result(self.decision)}."


class TooSlowForExtras(Message):
    def words(self) -> str:
        return "The config is too slow on this job to work out odds and suggestions."


def prepare(engine: Engine) -> tuple[TraceFindings, suggestions.JobChanges]:
    if engine not in _prepared:
        _prepared[engine] = (
            TraceFindings(engine.config, engine.routing.job_conf if engine.routing else None),
            suggestions.JobChanges(engine.config),
        )
    return _prepared[engine]


def known_facts(engine: Engine) -> KnownFacts:
    if engine not in _known_facts:
        _known_facts[engine] = KnownFacts(engine.config)
    return _known_facts[engine]


def explain(
    engine: Engine,
    job: Job,
    skip_rules: Sequence[str] = (),
    typed: TypedTool | None = None,
    site: SiteFacts | None = None,
) -> Trace:
    deciding = engine.deciding(job)  # the job_conf may send the job to another dispatcher, or past TPV
    findings, job_changes = prepare(deciding or engine)
    engine.load()
    start = time.monotonic()
    trace = engine.trace(job, skip_rules)
    is_slow = time.monotonic() - start > SLOW_SECONDS
    site = site or SiteFacts()
    if not is_slow:
        _add_odds(engine, trace, skip_rules)
    trace.skipped_rules = engine.config.known_rules(trace.skipped_rules)
    trace.remarks += known_facts(engine).unknown_rules(skip_rules)
    if engine.tpv.has_adapter:
        trace.findings = _findings(engine, deciding, findings.of(trace) if deciding else [], trace)
        trace.findings = site_findings.in_trace(engine, trace, site)
    if typed:
        trace.remarks += tool_names.how_read(typed)
    if not job.live:  # then its facts are not the admin's assumptions
        trace.remarks += known_facts(engine).unread(job)
    if is_slow:
        if trace.outcome != "error":
            trace.remarks.append(TooSlowForExtras().sentence)
        return trace
    if job.tool.version_made_up:
        trace.remarks += _other_versions(engine, trace, skip_rules)
    _add_suggestions(engine, trace, skip_rules, job_changes, site)
    return trace


def add_to_recorded(engine: Engine, trace: Trace, site: SiteFacts) -> None:
    """Add the findings and the suggestions. A job that has already been placed has no odds."""
    findings, job_changes = prepare(engine)
    trace.findings = _findings(engine, engine, findings.of(trace), trace)
    trace.findings = site_findings.in_trace(engine, trace, site)
    _add_suggestions(engine, trace, (), job_changes, site)


def _findings(engine: Engine, deciding: Engine | None, found: list[Finding], trace: Trace) -> list[Finding]:
    config = (deciding or engine).config
    files = list((deciding or engine).files)
    found = [finding for finding in found if finding.code != "read-before-set" or _would_differ(engine, trace)]
    if routing := engine.routing:
        unknown = runners.in_trace(routing.job_conf, routing.source.text, config if deciding else None, trace)
        found = [*lint.settled(config, unknown), *found]
        files.append(routing.source)
    return as_written.checked(found, files)


def _would_differ(engine: Engine, trace: Trace) -> bool:
    """Return whether the job would get another answer if all its rules saw the resources that it ends with."""
    applied = [match for match in trace.entries if match.applied and match.file]
    if not applied or trace.production:  # a record cannot answer for blocks that did not run
        return True
    changed = {change.field for rule in trace.rules for change in rule.changes}.intersection(RESOURCES)
    finals = {name: trace.requested[name].value for name in changed if name in trace.requested}
    edits = [
        Edit(kind=applied[-1].kind, key=applied[-1].key, field=name, value=value) for name, value in finals.items()
    ]
    (other,) = engine.decide([Question(job=trace.job, edits=edits)], trace.skipped_rules)
    compared = ("outcome", "candidates", "destination", *RESOURCES, "params", "env")
    return not edits or any(getattr(other, name) != getattr(trace, name) for name in compared)


def _other_versions(engine: Engine, trace: Trace, skip_rules: Sequence[str]) -> list[str]:
    """Try other versions. Code, keys and the job_conf can all find a version in an id without asking for it."""
    tool = trace.job.tool
    stem = split_version(trace.job.tool.id)[0]
    findings, _ = prepare(engine)
    versions = [*findings.near_misses.index.mapped_versions(stem), *_FAR_VERSIONS]
    tools = (tool.model_copy(update={"id": with_version(stem, version), "version": version}) for version in versions)
    decisions = engine.decide([trace.job.but(tool=other) for other in tools], skip_rules)
    for version, decision in zip(versions, list(decisions), strict=True):
        if any(getattr(decision, name) != getattr(trace, name) for name in ("outcome", "candidates", *RESOURCES)):
            brief = decision.model_copy(
                update={"message": None, "params": {}, "env": [], "resubmit": [], "route": None}
            )
            return [OtherVersionDiffers(version=version, decision=brief).sentence]
    return []


def _add_odds(engine: Engine, trace: Trace, skip_rules: Sequence[str]) -> None:
    if trace.candidates:
        (outline,) = engine.outline([Question(job=trace.job, ask_every_candidate=True, seeds=SEEDS)], skip_rules)
        trace.odds = outline.odds
        for verdict in trace.destinations:
            verdict.answer = outline.answers.get(verdict.id)
    if trace.ruled_by_chance and not trace.order_unknown:
        decisions = engine.decide([trace.job.but(seed=seed) for seed in range(SEEDS)], skip_rules)
        trace.odds = dict(Counter(decision.destination_key or decision.outcome for decision in decisions))


def _add_suggestions(
    engine: Engine, trace: Trace, skip_rules: Sequence[str], job_changes: suggestions.JobChanges, site: SiteFacts
) -> None:
    rejected = [verdict for verdict in trace.destinations if verdict.reasons]
    if not rejected:
        return
    others = list(job_changes.of(trace))
    questions = [Question(job=suggestion.job or trace.job, stop_at_candidates=True) for suggestion in others]
    opened = [decision.candidates for decision in engine.decide(questions, skip_rules)]
    remote = {file.name for file in (engine.deciding(trace.job) or engine).files if file.url}
    foreign = ownership.foreign_files(site_findings.files_of(engine), site)
    guesses: list[tuple[DestinationVerdict, Suggestion]] = []
    for verdict in rejected:
        fitting = [
            suggestion for suggestion, candidates in zip(others, opened, strict=True) if verdict.id in candidates
        ]
        in_config = suggestions.config_changes(job_changes.config, trace, verdict, remote, foreign)
        guesses += [(verdict, suggestion) for suggestion in (*fitting[:1], *in_config)]
    questions = [
        Question(
            job=suggestion.job or trace.job,
            edits=suggestion.edits,
            without_rule=suggestion.without_rule,
            only=verdict.id,
        )
        for verdict, suggestion in guesses
    ]
    for (verdict, guess), decision in zip(guesses, list(engine.decide(questions, skip_rules)), strict=True):
        if decision.outcome == "scheduled":
            verdict.suggestions.append(guess)
