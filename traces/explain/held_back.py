"""The limits of Galaxy's job_conf that can hold back a job which TPV has placed. See galaxy/jobs/handler.py."""

from typing import Literal, NamedTuple

from traces.documents.records import Limits, Record

LimitType = Literal[
    "registered_user_concurrent_jobs",
    "anonymous_user_concurrent_jobs",
    "environment_user_concurrent_jobs",
    "environment_total_concurrent_jobs",
    "total_walltime",
]


class Limit(NamedTuple):
    type: LimitType
    value: object
    name: str | None = None  # the destination or tag
    days: int | None = None


def limits_on(record: Record, limits: Limits) -> list[Limit]:
    decided = record.decided
    if not decided.destination:
        return []
    names = dict.fromkeys([decided.destination, *map(str, decided.tags or ())])
    in_all = limits.destination_total_concurrent_jobs or {}
    found = [Limit("environment_total_concurrent_jobs", in_all[name], name) for name in names if name in in_all]
    if record.job.user:
        a_user = limits.destination_user_concurrent_jobs or {}
        found += [Limit("environment_user_concurrent_jobs", a_user[name], name) for name in names if name in a_user]
        if limits.registered_user_concurrent_jobs:
            found.append(Limit("registered_user_concurrent_jobs", limits.registered_user_concurrent_jobs))
    elif limits.anonymous_user_concurrent_jobs is not None:
        found.append(Limit("anonymous_user_concurrent_jobs", limits.anonymous_user_concurrent_jobs))
    if limits.total_walltime and limits.total_walltime.raw:
        found.append(Limit("total_walltime", limits.total_walltime.raw, days=limits.total_walltime.window))
    return found
