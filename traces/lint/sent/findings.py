"""Finds the flaws in what is written, and in what one job is sent, and says where each comes from."""

from collections.abc import Iterable, Iterator
from typing import Any

from traces.documents.base import Location
from traces.documents.config import MATCHED_KINDS, Config, Definition, section
from traces.documents.decision import Decision
from traces.documents.findings import Finding
from traces.documents.job_conf import JobConf
from traces.documents.routing import Routing
from traces.documents.tpv import is_before
from traces.documents.trace import Trace
from traces.lint import names, places, spelling
from traces.lint.order import SameGoesFor
from traces.lint.sent import params, scripts, templates
from traces.lint.sent.flaws import ValueUnusable, flaw
from traces.lint.sent.slurm_drmaa import OPEN

RENAMES_RESUBMIT_TARGETS = "3.3.0"


def check(config: Config, job_conf: JobConf | None = None) -> Iterator[Finding]:
    """Yield what is wrong whatever the job. Without the job_conf, a destination's runner may be of any kind."""
    read = names.words_in_code(config)
    old_tpv = config.tpv_version if is_before(config.tpv_version, RENAMES_RESUBMIT_TARGETS) else None
    for definition in config.definitions:
        for field, written in definition.fields.items():
            part, _, name = field.partition(".")
            found: Iterable[ValueUnusable] = ()
            if part == "resubmit":
                found = scripts.of_resubmit(field, _handed_on(written.value, old_tpv), job_conf, old_tpv)
            elif part == "params" and name not in read and (meant := params.meant_by(name)):
                found = [flaw(field, "misspelt", name, meant=meant)]
            elif part in ("params", "env"):
                found = list(templates.flaws(field, written.value, config.context)) or _of_setting(definition, field)
            yield from (_in_definition(definition, each) for each in found)
    yield from _by_runner(config, job_conf, read)


def _handed_on(handler: dict[str, Any], old_tpv: str | None) -> dict[str, Any]:
    renamed = {} if old_tpv else {"destination": "environment"}
    return {renamed.get(key, key): templates.without_code(value) for key, value in handler.items()}


def _of_setting(definition: Definition, field: str) -> Iterable[ValueUnusable]:
    part, _, name = field.partition(".")
    value = templates.without_code(definition.fields[field].value)
    if part == "env":
        item = value if isinstance(value, dict) else {"name": templates.without_code(name), "value": value}
        return scripts.of_env(field, item)
    is_read_by_runner = definition.kind == "destinations" and not definition.rule
    return () if is_read_by_runner else params.flaws({name: value}, None)


def _by_runner(config: Config, job_conf: JobConf | None, read: set[str]) -> Iterator[Finding]:
    """Check each destination's params for its runner. A tool's param counts as unread only if no runner reads it."""
    default = config.default_of("tools")
    of_all_jobs = section(config.setters(default), "params") if default else {}
    runners = {}
    for entry in config.destinations:
        values, setters = config.values(entry), config.setters(entry)
        kind = runners[entry.key] = params.runner_kind(job_conf, values.get("runner"))
        given = section(templates.without_code(values), "params")
        yield from (_in_definition(setters[each.field], each) for each in params.flaws(given, kind))
        unread = params.unread(of_all_jobs | given, kind, entry.key)
        if own := [each for each in unread if each.value in given and each.value not in read]:
            first = _in_definition(setters[own[0].field], own[0])
            yield first.adding(SameGoesFor(names=[each.value for each in own[1:]])) if own[1:] else first
    kinds = {kind: name for name, kind in runners.items()}
    for definition in (each for each in config.definitions if each.kind in MATCHED_KINDS):
        given = section(definition.fields, "params")
        for name in given.keys() - read:
            if not any(params.read_as(name, kind) == name for kind in kinds):
                unread = (each for kind in kinds for each in params.unread(given, kind, kinds[kind]))
                yield from (_in_definition(definition, each) for each in unread if each.value == name)


def _in_definition(definition: Definition, found: ValueUnusable) -> Finding:
    at = definition.at(found.field)
    repair = spelling.respelt(at, found.value, found.meant) if found.flaw == "misspelt" else None
    return found.found_at(at, places.identity(definition), repair=repair)


def of_environments(routing: Routing) -> Iterator[Finding]:
    """Check the job_conf's own environments. One to which nothing leads harms no job yet, and gets warnings."""
    conf = routing.job_conf
    for name, environment in conf.environments.items():
        kind = params.runner_kind(conf, environment.runner)
        given = templates.without_unknowns(environment.params)
        found = [*params.flaws(given, kind), *params.unread(given, kind, name)]
        found += (
            flaw(f"params.{key}", "misspelt", key, meant=meant) for key in given if (meant := params.meant_by(key))
        )
        items = map(templates.without_unknowns, environment.env)
        found += (each for item in items if item != OPEN for each in scripts.of_env("env", item))
        found += (each for one in environment.resubmit for each in scripts.of_resubmit("resubmit", one, conf, None))
        for each in found:
            at = places.line_with(routing.source.text, environment, each.field.rpartition(".")[2])
            finding = each.found_at(at, f"environment {name}")
            yield finding if name in conf.reachable else finding.but(severity="warning")


def of_decision(decision: Decision, job_conf: JobConf | None) -> list[ValueUnusable]:
    kind = params.runner_kind(job_conf, decision.runner)
    return list(params.flaws(templates.without_unknowns(decision.params), kind, decision))


def in_trace(config: Config, trace: Trace, job_conf: JobConf | None) -> Iterator[Finding]:
    """Check what one job is sent. A flaw stands at its template, unless a context value has the text at fault."""
    for found in of_decision(trace, job_conf):
        reads = trace.evaluated[found.field].reads if found.field in trace.evaluated else {}
        is_from_mem = any(name.endswith("mem") for name in reads)
        if not is_from_mem and (found.flaw == "per_core" or (found.flaw == "unit" and found.value.endswith("GB"))):
            continue  # a fixed amount, which fits this job badly by chance
        sources = [trace.settings(f"context.{name}")[0] for name in reads]
        has_text = (source for source in sources if source and _gave(str(source.value), found.value))
        at: Location | None = next(has_text, trace.settings(found.field)[0])
        if at:
            yield found.found_at(at, places.identity_at(config, at))


def _gave(source: str, faulty: str) -> bool:
    """Return whether the faulty text comes from this value. A plain number, as `24` in `24h`, is not at fault."""
    return bool(source and faulty) and (faulty in source or (source in faulty and not source.isdigit()))
