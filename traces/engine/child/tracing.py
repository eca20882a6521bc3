"""Turns a recording into the trace document."""

import re
from contextlib import suppress
from typing import Any

from galaxy.jobs.mapper import JobMappingException
from tpv.core import entities, resource_pool

from traces.documents.base import LIMITS, RESOURCES, Location, Number
from traces.documents.config import Kind, Setting
from traces.documents.decision import Decision
from traces.documents.trace import DestinationVerdict, Gap, Match, PoolStep, Rank, Reason, Score, Snippet, Term, Trace
from traces.engine import limits
from traces.engine.child import fields, gaps, origins
from traces.engine.child.loading import TPV_VERSION
from traces.engine.child.mapping import Mapping, OutOfTime, time_limit
from traces.engine.child.recorder import Recorder

_KINDS: dict[type, Kind] = {entities.Tool: "tools", entities.Role: "roles", entities.User: "users"}
History = dict[str, list[Setting]]


def build_trace(run: Mapping) -> Trace:
    recorder, mapper, decision = run.watcher, run.mapper, Decision(**run.decision())
    assert isinstance(recorder, Recorder)
    trace = Trace(**dict(decision), job=recorder.question.job, tpv_version=TPV_VERSION)
    trace.earlier_attempts, trace.dropped_request = list(run.call.earlier), run.call.dropped_request
    trace.files, trace.skipped_rules = list(recorder.loaded.lines), sorted(recorder.skip_rules)
    trace.entries = _entries(recorder, mapper)
    trace.combined, trace.rules, trace.attempts, trace.log = (
        recorder.start,
        recorder.rules,
        recorder.attempts,
        recorder.log,
    )
    trace.requested, trace.evaluated = recorder.requested, recorder.evaluated
    trace.gaps = _gaps(recorder, run.lack)
    trace.chance_at = recorder.chance_at.get(decision.chance == "rank") if decision.chance else None
    if decision.outcome not in ("scheduled", "unplaced"):
        trace.at, trace.crash_line, trace.stopped_by = recorder.failed_at, recorder.crash_line, recorder.failed_rule

    trace.history = _history(recorder, *_state(recorder.subject))
    job_history = _history(recorder, *recorder.job_history) if recorder.job_history else trace.history
    if decision.outcome == "unplaced":
        trace.history = job_history
    if recorder.verdicts:
        job = recorder.verdicts[0][1]
        trace.tags = fields.tags(job.tpv_tags)
        trace.abstract_destinations = [fields.text(each.id) for each, _, _ in recorder.verdicts if each.abstract]
        trace.destinations = [
            _verdict(each, job, matched, job_history) for each, _, matched in recorder.verdicts if not each.abstract
        ]
        trace.rank = _rank(recorder, job, job_history) if recorder.candidates else None
        if recorder.final is not None:
            trace.pools = [_pool(name, pool, job, recorder, mapper) for name, pool in sorted(mapper.pools.items())]
            trace.pools = [pool for pool in trace.pools if not mapper.pools[pool.name].abstract]
    elif recorder.subject is not None:
        trace.tags = fields.tags(recorder.subject.tpv_tags)
    if run.bad_key:
        trace.at = run.bad_key.location
    elif decision.outcome != "scheduled" and not trace.at:
        trace.at = _blame(trace, recorder)
    return trace


def _blame(trace: Trace, recorder: Recorder) -> Location | None:
    """The place of a failure that arose in TPV's own code."""
    for result in ("too_large", "full"):
        if pool := next((pool for pool in trace.pools if pool.result == result), None):
            return pool.location
    if trace.outcome == "error" and recorder.combined is None:
        demands: dict[str, set[str]] = {}
        for _, _, found in recorder.lookups:
            held = {f: layer for each in found for layer in origins.layers(each) for f in layer.definition.fields}
            for field, layer in held.items():
                demands.setdefault(field, set()).add(str(layer.definition.fields[field].value))
                if field.startswith("tags.") and demands[field] >= {"require", "reject"}:
                    return layer.definition.at(field)
    if trace.outcome == "error":
        for name in RESOURCES:
            if name in trace.requested and not isinstance(trace.requested[name].value, int | float | None):
                return trace.history[name][-1].location
    return None


def _state(entity: Any) -> tuple[tuple[origins.Layer, ...], dict[str, Any]]:
    return ((), {}) if entity is None else (origins.layers(entity), fields.flatten(entity, as_job=True))


def _history(recorder: Recorder, layers: tuple[origins.Layer, ...], actual: dict[str, Any]) -> History:
    history: History = {}
    for definition in recorder.loaded.global_definitions:
        for field in definition.fields:
            if field.startswith("context."):
                history.setdefault(field, []).append(definition.setting(field))
    for layer in layers:
        offers_tags = layer.definition.kind == "destinations" and not layer.definition.rule
        for field in layer.definition.fields:
            if field not in ("if", "fail", "execute", "inherits") and not (offers_tags and field.startswith("tags.")):
                history.setdefault(field, []).append(layer.setting(field))
    assumed = {f"context.{name}": value for name, value in recorder.question.job.facts.context.items()}
    # TPV's result has the last word: combining keeps the strongest tag, and conditions can have side effects.
    for field, value in actual.items():
        if field == "inherits" or field in assumed or (field == "destination_name_override" and field not in history):
            continue
        settings = history.setdefault(field, [])
        winner = next((index for index in reversed(range(len(settings))) if settings[index].value == value), None)
        settings.append(Setting(value=value, how="code") if winner is None else settings.pop(winner))
    for field, value in assumed.items():
        history.setdefault(field, []).append(Setting(value=value, how="fact"))
    return history


def _entries(recorder: Recorder, mapper: Any) -> list[Match]:
    asked = len(recorder.lookups)
    user = recorder.question.job.user
    looked_up = {name for kind, name, _ in recorder.lookups if kind is entities.Role}
    for role in dict.fromkeys(user.roles if user else []):
        if role not in looked_up and looked_up:  # TPV stops at the first role that matches
            with suppress(JobMappingException, re.error, OutOfTime), time_limit(limits.HURRIED_JOB_SECONDS):
                mapper._find_entities_matching_id({}, mapper.config.roles, role, entities.Role)
    matches = []
    for number, (kind, name, found) in enumerate(recorder.lookups):
        for position, entity in enumerate(found):
            layers = origins.layers(entity)
            last = layers[-1].definition
            match = Match(kind=_KINDS[kind], key=last.key, name=name, file=last.file, line=last.line)
            if layers[-1].how == "tool":
                match.how = "tool"
            elif position == 0 and entity.id == mapper.default_inherits:
                match.how = "default"
            elif span := re.match(entity.id, name):
                match.end = span.end()
            match.applied = number < asked
            match.definitions = [
                Setting(value=None, kind=each.kind, key=each.key, file=each.file, line=each.line)
                for each in (layer.definition for layer in layers)
            ]
            if match.applied or match.how == "key":
                matches.append(match)
    return sorted(matches, key=lambda match: list(_KINDS.values()).index(match.kind))


def _gaps(recorder: Recorder, fatal: gaps.Lack | None) -> list[Gap]:
    found: dict[tuple[str, str], Gap] = {}
    for lack, gap in recorder.gaps:
        gap.fatal = lack is fatal
        if gap.fatal or (gap.kind, gap.name) not in found:
            found[gap.kind, gap.name] = gap
    if fatal and not any(gap.fatal for gap in found.values()):  # it was worked out from the crash
        at = recorder.failed_at or Location()
        gap = Gap(kind=fatal.kind, name=fields.text(fatal.name), file=at.file, line=recorder.crash_line, fatal=True)
        gap.rule, gap.field = recorder.failed_rule, recorder.failed_field
        found[gap.kind, gap.name] = gap
    return list(found.values())


def _setter(entity: Any, field: str) -> Setting | None:
    layer = next((each for each in reversed(origins.layers(entity)) if field in each.definition.fields), None)
    return layer.setting(field) if layer else None


def _verdict(destination: Any, job: Any, matched: bool, history: History) -> DestinationVerdict:
    """TPV's match stops at the first reason, so the whole list is worked out here. The verdict stays TPV's."""
    accepted = {name: fields.plain(limit) for name in LIMITS if (limit := getattr(destination, name)) is not None}
    verdict = DestinationVerdict(
        id=fields.text(destination.id),
        at=origins.layers(destination)[-1].definition.location,
        tags=fields.tags(destination.tpv_dest_tags),
        limits={name: limit for name, limit in accepted.items() if not isinstance(limit, str)},
    )
    if matched:
        return verdict

    def of_job(field: str) -> Setting | None:
        return history[field][-1] if history.get(field) else None

    for name, limit in verdict.limits.items():
        resource = name.rpartition("_")[2]
        wanted = _number(getattr(job, resource))
        if wanted is not None and (wanted > limit if name.startswith("max") else wanted < limit):
            at, against = _setter(destination, name), of_job(resource)
            verdict.reasons.append(
                Reason(kind="limit", field=name, limit=limit, requested=wanted, at=at, against=against)
            )
    for reason in Reason.between(fields.tags(job.tpv_tags), verdict.tags):
        sides = of_job(f"tags.{reason.tag}"), _setter(destination, f"tags.{reason.tag}")
        reason.at, reason.against = sides if reason.by == "job" else sides[::-1]
        verdict.reasons.append(reason)
    if not verdict.reasons:
        verdict.rejected_as = "TPV rejected it for a reason that could not be worked out"
    return verdict


def _number(value: Any) -> Number | None:
    try:
        return None if value is None else int(value) if isinstance(value, int) else min(float(value), 1e300)
    except (TypeError, ValueError):
        return None


def _rank(recorder: Recorder, job: Any, history: History) -> Rank:
    rank, wanted = Rank(), {tag.value: int(tag.tag_type) for tag in job.tpv_tags.tags}
    if recorder.skipped_rank:
        rank.skipped = recorder.skipped_rank.at("rank")
    elif job.rank and (setting := history["rank"][-1]):
        rank.code = Snippet.of(recorder.loaded.lines, setting.file, setting.line)
    for destination in recorder.candidates:
        terms = [
            Term(
                tag=fields.text(tag.value),
                destination=weight,
                job=wanted.get(tag.value),
                points=weight * wanted.get(tag.value, -1),
            )
            for tag in destination.tpv_dest_tags.tags
            if (weight := int(tag.tag_type))
        ]
        rank.scores.append(Score(id=fields.text(destination.id), score=destination.score(job), terms=terms))
    return rank


def _pool(name: str, pool: Any, job: Any, recorder: Recorder, mapper: Any) -> PoolStep:
    last, described = origins.layers(pool)[-1].definition, recorder.question.job
    step = PoolStep(name=name, file=last.file, line=last.line, result="not_governed")
    if not pool.matches(job):
        return step
    budget = pool.budget_for(job)
    request = resource_pool.ResourceUsage(*(float(_number(getattr(job, each)) or 0) for each in RESOURCES))
    step.budget = {key: value for key, value in budget._asdict().items() if value is not None}
    step.request = request._asdict()
    if not described.user:
        step.result = "anonymous"
        return step
    if usage := described.facts.pools.get(name):
        step.in_use = usage.model_dump()
    try:
        kind = mapper._classify_pool_request(name, request, budget, pool)
    except JobMappingException:
        step.result = "too_large"
        return step
    ledger = {
        number: held for number, held in mapper.resource_pools.store.read(name, described.user.id).items() if number < 0
    }
    fits = resource_pool._decide(
        ledger, request, kind, budget, pool.oversize.max_concurrent, pool.oversize.reserve_pool
    )
    step.result = "full" if not fits else "fits" if kind == resource_pool.NORMAL else "oversize"
    return step
