"""Turns what the watchers kept into the trace document."""

import re
from contextlib import suppress
from typing import Any

from traces.documents.base import LIMITS, RESOURCES, Location
from traces.documents.config import MATCHED_KINDS, Setting
from traces.documents.decision import Decision
from traces.documents.trace import DestinationVerdict, Gap, Match, Rank, Reason, Snippet, Trace
from traces.engine import limits
from traces.engine.child import fields, gaps
from traces.engine.child.galaxy.modules import JobMappingException
from traces.engine.child.mapping import Mapping, OutOfTime, time_limit
from traces.engine.child.tpv import entities, origins
from traces.engine.child.tpv.events import RULE_FIELDS, Entity, Lookup
from traces.engine.child.watchers.decision import DecisionWatcher
from traces.engine.child.watchers.steps import StepWatcher, Verdict
from traces.engine.messages import RejectedWithoutReason

History = dict[str, list[Setting]]


def bare_trace(mapping: Mapping) -> Trace:
    """Return a trace without steps."""
    trace = Trace(**dict(Decision(**mapping.decision())), job=mapping.job, tpv_version=mapping.mapper.version)
    trace.earlier_attempts = list(mapping.call.earlier)
    trace.dropped_request = mapping.call.dropped_request
    trace.files = list(mapping.mapper.loaded.lines)
    trace.skipped_rules = sorted(mapping.watcher.skip_rules)
    return trace


def build_trace(mapping: Mapping) -> Trace:
    watcher = mapping.watcher
    steps = mapping.steps
    assert steps
    trace = bare_trace(mapping)
    trace.entries = _entries(mapping)
    trace.combined = steps.start
    trace.rules = steps.rules
    trace.attempts = steps.attempts
    trace.log = steps.log
    trace.recorded_blocks = steps.recorded_blocks
    trace.requested = steps.requested
    trace.evaluated = steps.evaluated
    trace.gaps = _gaps(steps, mapping.lack)
    trace.chance_at = steps.chance_at.get(trace.chance == "rank") if trace.chance else None
    if trace.outcome not in ("scheduled", "unplaced"):
        trace.at = steps.failed_at
        trace.crash_line = steps.crash_line
        trace.stopped_by = steps.failed_rule

    trace.history = _history(mapping, *_state(steps.subject))
    job_history = _history(mapping, *steps.job_history) if steps.job_history else trace.history
    if trace.outcome == "unplaced":
        trace.history = job_history
    if steps.verdicts:
        _add_destinations(trace, mapping, steps.verdicts, job_history)
    elif steps.subject is not None:
        trace.tags = entities.wanted_tags(steps.subject)
    if mapping.bad_key:
        trace.at = mapping.bad_key.location
    elif trace.outcome != "scheduled" and not trace.at:
        trace.at = _blame(trace, watcher)
    return trace


def _add_destinations(trace: Trace, mapping: Mapping, verdicts: list[Verdict], history: History) -> None:
    job = verdicts[0].job
    trace.tags = entities.wanted_tags(job)
    for verdict in verdicts:
        if entities.is_abstract(verdict.destination):
            trace.abstract_destinations.append(fields.text(entities.id_of(verdict.destination)))
        else:
            trace.destinations.append(_verdict(verdict.destination, verdict.job, verdict.matched, history))
    if mapping.watcher.candidates:
        trace.rank = _rank(mapping, job, history)
    if mapping.watcher.final is not None:
        trace.pools = mapping.mapper.pool_steps(job, mapping.job)


def _blame(trace: Trace, watcher: DecisionWatcher) -> Location | None:
    """Return the place of a failure that arose in TPV's own code."""
    for result in ("too_large", "full", "unavailable"):
        if pool := next((pool for pool in trace.pools if pool.result == result), None):
            return pool.location
    if trace.outcome != "error":
        return None
    if watcher.before_rules is None and (clash := _tag_clash(watcher.lookups)):
        return clash
    for name in RESOURCES:
        if name in trace.requested and not isinstance(trace.requested[name].value, int | float | None):
            return trace.history[name][-1].location
    return None


def _tag_clash(lookups: list[Lookup]) -> Location | None:
    """Find where a tag is required that another of tool, role and user rejects, or the other way round."""
    demands: dict[str, set[str]] = {}
    for lookup in lookups:
        definitions = [layer.definition for entry in lookup.entries for layer in origins.layers(entry)]
        winners = {field: definition for definition in definitions for field in definition.fields}
        for field, definition in winners.items():
            demands.setdefault(field, set()).add(str(definition.fields[field].value))
            if field.startswith("tags.") and demands[field] >= {"require", "reject"}:
                return definition.at(field)
    return None


def _state(entity: Entity | None) -> tuple[tuple[origins.Layer, ...], dict[str, Any]]:
    if entity is None:
        return (), {}
    return origins.layers(entity), entities.flatten(entity, as_job=True)


def _history(mapping: Mapping, layers: tuple[origins.Layer, ...], actual: dict[str, Any]) -> History:
    history: History = {}
    for definition in mapping.mapper.loaded.global_definitions:
        for field in definition.fields:
            if field.startswith("context."):
                history.setdefault(field, []).append(definition.setting(field))
    for layer in layers:
        offers_tags = layer.definition.kind == "destinations" and not layer.definition.rule
        for field in layer.definition.fields:
            if field not in (*RULE_FIELDS, "inherits") and not (offers_tags and field.startswith("tags.")):
                history.setdefault(field, []).append(layer.setting(field))
    assumed = {f"context.{name}": value for name, value in mapping.job.facts.context.items()}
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


def _entries(mapping: Mapping) -> list[Match]:
    lookups = list(mapping.watcher.lookups)
    matches = [match for lookup in lookups for match in _matches(lookup, mapping.mapper.default_key)]
    for lookup in _other_roles(mapping, lookups):
        for match in _matches(lookup, mapping.mapper.default_key):
            if match.how == "key":
                match.applied = False
                matches.append(match)
    return sorted(matches, key=lambda match: MATCHED_KINDS.index(match.kind))


def _other_roles(mapping: Mapping, lookups: list[Lookup]) -> list[Lookup]:
    """TPV stops at the first role that matches. These are the entries of the roles after it."""
    looked_up = {lookup.name for lookup in lookups if lookup.kind == "roles"}
    if not (looked_up and mapping.job.user):
        return []
    others = []
    for role in dict.fromkeys(mapping.job.user.roles):
        if role not in looked_up:
            with suppress(JobMappingException, re.error, OutOfTime), time_limit(limits.HURRIED_JOB_SECONDS):
                others.append(Lookup("roles", role, mapping.mapper.entries_for_role(role)))
    return others


def _matches(lookup: Lookup, default_key: str | None) -> list[Match]:
    matches = []
    for position, entry in enumerate(lookup.entries):
        layers = origins.layers(entry)
        last = layers[-1].definition
        match = Match(kind=lookup.kind, key=last.key, name=lookup.name, file=last.file, line=last.line)
        if layers[-1].how == "tool":
            match.how = "tool"
        elif position == 0 and entities.id_of(entry) == default_key:
            match.how = "default"
        elif span := re.match(entities.id_of(entry), lookup.name):
            match.end = span.end()
        match.definitions = [
            Setting(value=None, kind=definition.kind, key=definition.key, file=definition.file, line=definition.line)
            for definition in (layer.definition for layer in layers)
        ]
        matches.append(match)
    return matches


def _gaps(steps: StepWatcher, fatal: gaps.Lack | None) -> list[Gap]:
    found: dict[tuple[str, str], Gap] = {}
    for lack, gap in steps.gaps:
        gap.fatal = lack is fatal
        if gap.fatal or (gap.kind, gap.name) not in found:
            found[gap.kind, gap.name] = gap
    if fatal and not any(gap.fatal for gap in found.values()):  # it was worked out from the crash
        at = steps.failed_at or Location()
        gap = Gap(kind=fatal.kind, name=fields.text(fatal.name), file=at.file, line=steps.crash_line, fatal=True)
        gap.rule = steps.failed_rule
        gap.field = steps.failed_field
        found[gap.kind, gap.name] = gap
    return list(found.values())


def _setter(entity: Entity, field: str) -> Setting | None:
    layer = origins.layer_of(entity, field)
    return layer.setting(field) if layer else None


def _verdict(destination: Entity, job: Entity, matched: bool, history: History) -> DestinationVerdict:
    """TPV's match stops at the first reason, so the whole list is worked out here. The verdict stays TPV's."""
    accepted = {name: fields.plain(entities.amount(destination, name)) for name in LIMITS}
    verdict = DestinationVerdict(
        id=fields.text(entities.id_of(destination)),
        at=origins.layers(destination)[-1].definition.location,
        tags=entities.offered_tags(destination),
        limits={name: limit for name, limit in accepted.items() if not isinstance(limit, str | None)},
    )
    if matched:
        return verdict

    def of_job(field: str) -> Setting | None:
        return history[field][-1] if history.get(field) else None

    for name, limit in verdict.limits.items():
        resource = name.rpartition("_")[2]
        wanted = fields.number(entities.amount(job, resource))
        if wanted is not None and (wanted > limit if name.startswith("max") else wanted < limit):
            reason = Reason(kind="limit", field=name, limit=limit, requested=wanted)
            reason.at = _setter(destination, name)
            clamps = [one for one in (f"max_{resource}", f"min_{resource}") if entities.amount(job, one) == wanted]
            own = of_job(resource)
            reason.against = own if own and own.value == wanted else next(map(of_job, clamps), own)
            verdict.reasons.append(reason)
    for reason in Reason.between(entities.wanted_tags(job), verdict.tags):
        by_job = of_job(f"tags.{reason.tag}")
        by_destination = _setter(destination, f"tags.{reason.tag}")
        reason.at = by_job if reason.by == "job" else by_destination
        reason.against = by_destination if reason.by == "job" else by_job
        verdict.reasons.append(reason)
    if not verdict.reasons:
        verdict.rejected_as = RejectedWithoutReason().sentence
    return verdict


def _rank(mapping: Mapping, job: Entity, history: History) -> Rank:
    rank = Rank()
    if mapping.watcher.skipped_rank:
        rank.skipped = mapping.watcher.skipped_rank.at("rank")
    elif entities.has_rank_code(job):
        setting = history["rank"][-1]
        rank.code = Snippet.of(mapping.mapper.loaded.lines, setting.file, setting.line)
    rank.scores = [entities.score(destination, job) for destination in mapping.watcher.candidates]
    return rank
