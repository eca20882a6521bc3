"""What changed in how a job_conf routes. Layout and comments are no change."""

import json
from collections.abc import Iterator
from typing import Any

from traces.documents.base import Location
from traces.documents.changes import ConfigChange, FieldChange, action_between
from traces.documents.decision import Decision
from traces.documents.routing import Routing

Parts = dict[tuple[str, str], tuple[Location, dict[str, Any]]]


def _parts(routing: Routing | None) -> Parts:
    if not routing:
        return {}
    conf = routing.job_conf
    default = {"environment": conf.default, "assumed dispatcher": routing.dispatcher if routing.forced else None}
    parts: Parts = {("default", "default"): (conf.default_at, default)}
    for runner in conf.runners:
        parts["runner", runner.id] = (runner.location, {"load": runner.load})
    for key, mappings in conf.mappings.items():
        targets = [(entry.target or "(the default)") + (" with params" * entry.has_params) for entry in mappings]
        lone_target = mappings[0].target or "(the default)"
        parts[key] = (mappings[0].location, {"environment": targets if targets[1:] else lone_target})
    for name, environment in conf.environments.items():
        values = environment.model_dump(include={"runner", "tags", "env", "resubmit"}, exclude_defaults=True)
        params = {f"params.{key}": value for key, value in environment.params.items()}
        if environment.kind == "tpv":
            # The merged configs show what its files do. Files that we lack can differ only by their names.
            is_known = name not in routing.lacking
            params = {} if is_known else {key: value for key, value in params.items() if "tpv_config" in key}
            params["rules_module"] = conf.rules_module(name)
            faults = [fault.kind for fault in conf.faults if fault.environment == name]
            values["faults"] = faults or None
        parts["environment", name] = (environment.location, values | params)
    return parts


def changes(before: Routing | None, after: Routing | None) -> Iterator[ConfigChange]:
    """The result is unnumbered. Files without a job_conf are routed as by one that gives TPV every job."""
    if not (before and after) and all(side is None or side.is_plain for side in (before, after)):
        return
    old = _parts(before)
    new = _parts(after)
    for part, key in old | new:
        old_at, was = old.get((part, key), (None, {}))
        new_at, now = new.get((part, key), (None, {}))
        fields = [
            FieldChange(field=field, before=was.get(field), after=now.get(field))
            for field in was | now
            if json.dumps(was.get(field), sort_keys=True) != json.dumps(now.get(field), sort_keys=True)
        ]
        if fields or not (old_at and new_at):
            action = action_between(old_at, new_at)
            place = dict(new_at or old_at or Location())
            yield ConfigChange(kind="job_conf", part=part, key=key, action=action, fields=fields, **place)


def environment_of(decision: Decision, dispatcher: str | None) -> str | None:
    """`dispatcher` is the one that is loaded, which gets a job that has no route."""
    return (decision.route.assumed or decision.route.environment) if decision.route else dispatcher


def touches(change: ConfigChange, decision: Decision, dispatcher: str | None) -> bool:
    route = decision.route
    if change.dispatcher:
        return change.dispatcher == environment_of(decision, dispatcher)
    if change.part == "default":
        return not route or route.by == "default" or bool(route.assumed) or route.target in _values(change)
    if change.part == "environment":
        return change.key in ([*route.choices, route.target] if route else [dispatcher])
    return bool(route and (route.by, route.name) == (change.part, change.key))


def _values(change: ConfigChange) -> list[Any]:
    return [value for field in change.fields for value in (field.before, field.after)]
