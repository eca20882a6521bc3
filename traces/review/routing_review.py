"""The part of a review that lies outside the loaded dispatcher: the job_conf, and the other dispatchers' files."""

from collections.abc import Iterator

from traces.documents.changes import ConfigChange, FieldChange
from traces.engine.client import Engine
from traces.review import config_diff, routing_diff, settings_diff


def has_unknown_job_conf(*sides: Engine) -> bool:
    """Return whether just one side's stands in for Galaxy's own, so that all that the other has would pass for a
    change.
    """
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
