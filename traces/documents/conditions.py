"""The questions that config code asks about a job, such as whether its input is under 16 GB."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from traces.documents.job import Job
from traces.documents.patterns import match_end

Kind = Literal[
    "given",  # the job has it at all
    "true",
    "number",
    "is",  # one of several values
    "starts",
    "ends",
    "contains",
    "matches",
    "below",
    "at_most",
    "first",  # of the roles that match any of several keys, the first one matches the first key
]
Plain = str | int | float | bool | None
# A test on one of these lists passes if it does for any item.
LISTS = ("roles", "tags", "tag_values")
# These subjects may be texts or numbers, and negative ones too.
OF_ANY_TYPE = ("param:", "input:", "preference:")
# Marks a test for something that code reads without asking first, and which every job is therefore taken to have.
ASSUMED = "as the code assumes"


class Absent:
    def __bool__(self) -> bool:
        return False


ABSENT = Absent()


class Test(NamedTuple):
    """The subject is a name such as `size`, or a kind and a name such as `param:db|source`."""

    subject: str
    kind: Kind
    value: Plain | tuple[Plain, ...] = None
    in_lower_case: bool = False

    def passes(self, value: Any) -> bool:
        if self.kind == "first":
            assert isinstance(self.value, tuple)
            keys = [str(key) for key in self.value]
            first = next((role for role in value if any(match_end(key, role) is not None for key in keys)), None)
            return first is not None and match_end(keys[0], first) is not None
        return any(map(self._passes, value)) if self.subject in LISTS else self._passes(value)

    def _passes(self, value: Any) -> bool:
        if value is ABSENT:
            return False
        if self.in_lower_case and isinstance(value, str):
            value = value.lower()
        if self.kind in ("number", "below", "at_most") and self.subject.startswith(OF_ANY_TYPE):
            value = as_number(value)
        try:
            if self.subject == "version" and self.kind in ("below", "at_most"):
                return bool(_CHECKS[self.kind](parsed_version(value), parsed_version(self.value)))
            return bool(_CHECKS[self.kind](value, self.value))
        except (TypeError, AttributeError):
            return False


WORKFLOW_PARAMETER = "__workflow_invocation_uuid__"  # which Galaxy gives each job of a workflow
IN_A_WORKFLOW = Test(f"param:{WORKFLOW_PARAMETER}", "given")


def as_number(value: Any) -> Any:
    """Return a text of digits as its number. Galaxy keeps a preference as text, and code converts it to compare it."""
    is_digits = isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", value)
    return float(value) if is_digits else value


_CHECKS: dict[str, Callable[[Any, Any], object]] = {
    "given": lambda value, _: True,
    "true": lambda value, _: value,
    "number": lambda value, _: isinstance(value, int | float),
    "is": lambda value, choices: value in choices,
    "starts": lambda value, text: value.startswith(text),
    "ends": lambda value, text: value.endswith(text),
    "contains": lambda value, text: text in value,
    "matches": lambda value, pattern: isinstance(value, str) and match_end(pattern, value) is not None,
    "below": lambda value, limit: value < limit,
    "at_most": lambda value, limit: value <= limit,
}


class Condition(NamedTuple):
    test: Test
    holds: bool

    def is_met_by(self, value: Any) -> bool:
        return self.test.passes(value) == self.holds


@lru_cache(maxsize=10_000)
def parsed_version(version: str) -> Any:
    from galaxy.tool_util.version import parse_version

    return parse_version(version)


def value_in(job: Job, subject: str) -> Any:
    """Return what a test on this subject looks at in a job."""
    kind, _, name = subject.partition(":")
    if kind in ("email", "username", "user_id", "preference") and not job.user:
        return ABSENT
    return _READERS[kind](job, name)


def _param(job: Job, path: str) -> Any:
    if any(f"{given.name}|".startswith(f"{path}|") for given in job.inputs):
        return path
    value: Any = job.params
    for part in path.split("|"):
        value = value.get(part, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def _of_input(job: Job, name: str) -> Any:
    path, _, field = name.rpartition(":")
    given = next((given for given in job.inputs if given.name == path), None)
    return ABSENT if given is None else given.metadata.get(field, ABSENT) if field else given.extension


def _pool_usage(job: Job, name: str) -> Any:
    pool, _, resource = name.rpartition(":")
    return getattr(job.facts.pools.get(pool), resource, 0)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "galaxy_python": lambda job, _: job.tool.requires_galaxy_python_environment,
    "signed_in": lambda job, _: job.user is not None,
    "email": lambda job, _: job.user.email,
    "username": lambda job, _: job.user.effective_username,
    "user_id": lambda job, _: job.user.id,
    "preference": lambda job, name: job.user.preferences.get(name, ABSENT),
    "roles": lambda job, _: job.user.roles if job.user else [],
    "history": lambda job, _: job.has_history,
    "tags": lambda job, _: [tag.partition(":")[0] for tag in job.history_tags],
    "tag_values": lambda job, _: [tag.partition(":")[2] for tag in job.history_tags if ":" in tag],
    "size": lambda job, _: job.size_gb,
    "version": lambda job, _: job.tool.effective_version,
    "job_id": lambda job, _: int(job.id) if (job.id or "").isdecimal() else 1,
    "attempt": lambda job, _: job.attempt,
    "queue": lambda job, name: getattr(job.queue, name),
    "pool": _pool_usage,
    "rule": lambda job, name: job.facts.rules.get(name.rpartition(":")[0], False),
    "param": _param,
    "input": _of_input,
}
