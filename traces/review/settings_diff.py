"""What changed in the parts of a job_conf that Galaxy applies apart from routing, such as limits and handlers."""

from collections.abc import Iterator

from traces.documents.base import Location
from traces.documents.changes import ConfigChange, FieldChange, action_between
from traces.documents.job_conf import JobConf, Setting


def changes(before: JobConf, after: JobConf) -> Iterator[ConfigChange]:
    if before.settings is None or after.settings is None:
        return
    # Of two limits with the same type and id, Galaxy keeps the later.
    old, new = ({(each.part, each.key): each for each in side} for side in (before.settings, after.settings))
    for part, key in old | new:
        was, now = old.get((part, key)), new.get((part, key))
        if part == "runner_params" and not (was and now):
            continue  # the runner itself is listed as added or removed
        fields = list(_fields(was, now))
        if fields or (part != "section" and not (was and now)):
            place = next((field.at for field in fields if was and field.at), None) or now or was
            assert place
            action = action_between(was, now)
            yield ConfigChange(
                kind="job_conf", part=part, key=key, action=action, fields=fields, **dict(place.location)
            )


def _fields(was: Setting | None, now: Setting | None) -> Iterator[FieldChange]:
    old, new = (side.values if side else {} for side in (was, now))
    for name in old | new:
        if old.get(name) != new.get(name):
            at = Location(file=now.file, line=now.lines[name]) if now and name in new else None
            yield FieldChange(field=name, before=old.get(name), after=new.get(name), at=at)
