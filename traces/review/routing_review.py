"""The part of a review that lies outside the loaded dispatcher: the job_conf, and the other dispatchers' files."""

from collections.abc import Callable, Iterator

from traces.config.matching import sample_names
from traces.config.probes import SMALL_GB, probe
from traces.config.variations import UNLISTED_TOOL
from traces.documents.changes import ConfigChange, FieldChange
from traces.documents.job import Job, Tool
from traces.engine.client import Engine
from traces.review import config_diff, routing_diff, settings_diff

_SIZES = (SMALL_GB, 1.0, 100.0)
Prober = Callable[[Engine, Engine, list[ConfigChange]], list[Job]]


def has_unknown_job_conf(*sides: Engine) -> bool:
    """Whether just one side's stands in for Galaxy's own, so that all that the other has would pass for a change."""
    return sum(bool(side.routing and side.routing.is_stand_in) for side in sides) == 1


def changes(before: Engine, after: Engine) -> Iterator[ConfigChange]:
    if has_unknown_job_conf(before, after):
        return
    yield from routing_diff.changes(before.routing, after.routing)
    if not (before.routing and after.routing):
        return
    yield from settings_diff.changes(before.routing.job_conf, after.routing.job_conf)
    for name in dict.fromkeys([*before.other_dispatchers, *after.other_dispatchers]):
        old = before.dispatcher(name)
        new = after.dispatcher(name)
        if old and new:
            for change in config_diff.config_changes(old.config, new.config):
                yield change.model_copy(update={"dispatcher": name})
        elif (old or new) and all(name in side.job_conf.environments for side in (before.routing, after.routing)):
            field = FieldChange(field="files loaded", before=bool(old), after=bool(new))
            place = dict(after.routing.job_conf.environments[name].location)
            yield ConfigChange(kind="job_conf", part="environment", key=name, action="changed", fields=[field], **place)


def probes(before: Engine, after: Engine, found: list[ConfigChange], prober: Prober) -> Iterator[Job]:
    """`prober` makes the jobs that try changes to one dispatcher's files."""
    named = routing_diff.named_tools(before.routing, after.routing)
    if any(change.kind == "job_conf" for change in found):
        listed = {name: None for engine in (before, after) for name in sample_names(engine.config, "tools")}
        yield from (routing_diff.job_for(tool, size) for tool in named for size in _SIZES)
        yield from (job for job in map(probe, listed) if _routed_otherwise(before, after, job.tool))
    for name in dict.fromkeys(change.dispatcher for change in found if change.dispatcher):
        old = before.dispatcher(name)
        new = after.dispatcher(name)
        assert old
        assert new
        sent = [tool for tool in named if _reaches(name, tool, before, after)]
        yield from (routing_diff.job_for(tool, size) for tool in sent for size in _SIZES)
        for job in prober(old, new, [change for change in found if change.dispatcher == name]):
            if _reaches(name, job.tool, before, after):
                yield job
            if job.tool.id == UNLISTED_TOOL:
                yield from (job.but(tool=tool) for tool in sent)


def _environments(engine: Engine, tool: Tool) -> list[str | None]:
    if not (routing := engine.routing):
        return [None]
    return [(route.assumed or route.environment) if route else routing.dispatcher for route in routing.routes(tool)]


def _routed_otherwise(before: Engine, after: Engine, tool: Tool) -> bool:
    return _environments(before, tool) != _environments(after, tool)


def _reaches(dispatcher: str, tool: Tool, *engines: Engine) -> bool:
    return any(dispatcher in _environments(engine, tool) for engine in engines)
