"""The limits of Galaxy's job_conf that hold back a job which TPV has placed. See galaxy/jobs/handler.py."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from traces.documents.job_conf import Setting
from traces.documents.records import Limits, Load, Record
from traces.text.marks import code
from traces.text.wording import at, count

_OLDER_NAMES = {"concurrent_jobs": "environment_user_concurrent_jobs"}


class Limit(NamedTuple):
    type: str
    most: int
    jobs: int | None  # that count against it. An earlier recorder does not tell
    whose: str
    name: str | None = None  # the destination or tag

    @property
    def is_reached(self) -> bool:
        return self.jobs is not None and self.jobs >= self.most

    def words(self, settings: Sequence[Setting]) -> str:
        named = f"`{self.type}`{at(setting_of(settings, self.type, self.name))}"
        allowed = count(self.most, "job") + (f" on {code(self.name)}" if self.name else "")
        if self.jobs is None:
            return f"{named} allows {self.whose} {allowed} at once"
        return f"{named} is {'' if self.is_reached else 'not '}reached: {self.whose} has {self.jobs:,} of {allowed}"


def limits_on(record: Record, limits: Limits, load: Load | None) -> list[Limit]:
    """Return the limits that are reached, or else all that apply."""
    names = list(map(str, [record.decided.destination, *(record.decided.tags or ())]))
    applying = list(_applying(names, limits, load, bool(record.job.user))) if record.decided.destination else []
    return [limit for limit in applying if limit.is_reached] or applying


def first_reached(limits: Limits, load: Load, has_user: bool) -> Limit | None:
    """Return the first limit that is reached, without its count, so that it is the same for all jobs that it holds."""
    reached = (limit for limit in _applying(list(load.all), limits, load, has_user) if limit.is_reached)
    return next((limit._replace(jobs=None) for limit in reached), None)


def _applying(names: list[str], limits: Limits, load: Load | None, has_user: bool) -> Iterator[Limit]:
    """Yield the limits on a job, in Galaxy's order. The names are those of its destination and of its tags."""
    active, own, everyones = (load.active, load.own, load.all) if load else (None, {}, {})
    for name, most in (limits.destination_total_concurrent_jobs or {}).items():
        if name in names:
            yield Limit("environment_total_concurrent_jobs", most, everyones.get(name), "Galaxy", name)
    if not has_user:
        if limits.anonymous_user_concurrent_jobs is not None:
            yield Limit("anonymous_user_concurrent_jobs", limits.anonymous_user_concurrent_jobs, active, "the session")
        return
    if limits.registered_user_concurrent_jobs:
        yield Limit("registered_user_concurrent_jobs", limits.registered_user_concurrent_jobs, active, "the user")
    for name, most in (limits.destination_user_concurrent_jobs or {}).items():
        if name in names:
            yield Limit("environment_user_concurrent_jobs", most, own.get(name), "the user", name)


def over_walltime(limits: Limits, settings: Sequence[Setting]) -> str:
    named = f"`total_walltime`{at(setting_of(settings, 'total_walltime'))} is reached"
    if not (walltime := limits.total_walltime):
        return named
    return f"{named}: the user's jobs ran for more than {walltime.raw} in {count(walltime.window or 0, 'day')}"


def setting_of(settings: Sequence[Setting], kind: str, name: str | None = None) -> Setting | None:
    """Find a limit in the job_conf. Galaxy knows some types by several names, and lets the last one win."""
    for setting in reversed(settings):
        written, _, target = setting.key.partition(" ")
        written = _OLDER_NAMES.get(written, written).replace("destination_", "environment_")
        if (setting.part, written, target or None) == ("limit", kind, name):
            return setting
    return None
