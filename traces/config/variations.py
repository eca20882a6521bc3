"""The ways in which a job can differ that some code tests for, each with the values on both sides of its tests."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from traces.config.mentions import Mentions
from traces.config.tool_index import split_version, with_version
from traces.documents.job import DestinationLoad, Facts, Input, Job, Queue, User

OTHER = "other"
# Stands for every tool that has no entry.
UNLISTED_TOOL = "unlisted_tool"
_BUSY = DestinationLoad(queued=500, running=500)
_MOST_BUSY_DESTINATIONS = 12


@dataclass(frozen=True)
class Variation:
    value: str  # tells equal variations apart from others
    apply: Callable[[Job], Job] = field(compare=False)


# By what they change, in the order in which they can be applied together.
Dimensions = dict[str, list[Variation]]


def both_sides(thresholds: Iterable[float]) -> list[float]:
    """The threshold itself too, where `>` and `>=` differ."""
    return sorted({near for size in thresholds for near in (_rounded(size * 0.99), size, _rounded(size * 1.01))})


def _rounded(size: float) -> float:
    return float(f"{size:.4g}")


def _each(values: Iterable[Any], change: Callable[[Job, Any], Job]) -> list[Variation]:
    def variation(value: Any) -> Variation:
        return Variation(repr(value), lambda job: change(job, value))

    return list(dict.fromkeys(map(variation, values)))


def _with_tool(job: Job, **fields: Any) -> Job:
    return job.but(tool=job.tool.model_copy(update=fields))


def _with_type(job: Job, kind: str) -> Job:
    """A tool that a user defines cannot take the id of one that is installed."""
    if kind == "user_defined" and job.tool.id != UNLISTED_TOOL:
        return job
    return _with_tool(job, type=kind)


def _with_user(job: Job, **fields: Any) -> Job:
    return job.but(user=(job.user or User()).model_copy(update=fields))


def _with_inputs(job: Job, **fields: Any) -> Job:
    return job.but(inputs=[given.model_copy(update=fields) for given in job.inputs])


def _with_version(job: Job, version: str) -> Job:
    tool_id = with_version(split_version(job.tool.id)[0], version)
    return _with_tool(job, id=tool_id, version=version) if len(tool_id) <= 500 and "/" not in version else job


def _with_role(job: Job, role: str) -> Job:
    own_roles = job.user.roles if job.user else []
    return _with_user(job, roles=list(dict.fromkeys([*own_roles, role])))


def _with_params(job: Job, params: dict[str, Any]) -> Job:
    return job.but(params=_merged(job.params, params))


def _merged(current: Any, more: Any) -> Any:
    if not (isinstance(current, dict) and isinstance(more, dict)):
        return more
    return current | {name: _merged(current.get(name), value) for name, value in more.items()}


def _leaves(params: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in params.items():
        yield from _leaves(value, (*path, name)) if isinstance(value, dict) else [((*path, name), value)]


def _around(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [value, not value]
    return [value, value + 1, value - 1] if isinstance(value, int | float) else [value, OTHER]


def _nested(path: Sequence[str], value: Any) -> dict[str, Any]:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _params(code: Sequence[Mentions]) -> Dimensions:
    values: dict[tuple[str, ...], list[Any]] = {}
    tested = [params for mentions in code for params in mentions.params()]
    for path, value in (leaf for params in tested for leaf in _leaves(params)):
        values.setdefault(path, []).extend(_around(value))
    dimensions = {
        f"param {path}": _each((_nested(path, value) for value in each), _with_params) for path, each in values.items()
    }
    return dimensions | {"params": _each(tested, _with_params)}


def _queues(limits: Iterable[int]) -> Iterator[Queue]:
    for count in sorted({limit + more for limit in limits for more in (0, 1)}):
        yield Queue(tool_jobs=count)
        yield Queue(tool_jobs=count, user_tool_jobs=count)


def dimensions(code: Sequence[Mentions], destinations: Sequence[str] = (), tags: Sequence[str] = ()) -> Dimensions:
    """`destinations` may be busy, and `tags` are what a preference may name."""

    def found(read: Callable[[Mentions], Iterable[Any]]) -> list[Any]:
        return [value for mentions in code for value in read(mentions)]

    def reads(*words: str) -> bool:
        return any(mentions.reads(word) for mentions in code for word in words)

    datasets = [Input(name=name, size_gb=1) for name in dict.fromkeys(found(Mentions.datasets))]
    metadata = [{name: near} for name, value in found(Mentions.metadata) for near in _around(value)]
    versions = found(Mentions.versions)
    roles = _each(found(Mentions.roles), _with_role)
    preferences = [{name: tag} for name in found(Mentions.preferences) for tag in tags]
    busy = destinations[:_MOST_BUSY_DESTINATIONS] if any(mentions.queries_database() for mentions in code) else []
    dimensions = {
        "datasets": _each([datasets] if datasets else [], lambda job, inputs: job.but(inputs=inputs)),
        "size": sizes(both_sides(found(Mentions.sizes))),
        "extension": _each(found(Mentions.extensions), lambda job, name: _with_inputs(job, extension=name)),
        "metadata": _each(metadata, lambda job, values: _with_inputs(job, metadata=values)),
        **_params(code),
        "version": _each(["0.0.1", *versions, "9999"] if versions else [], _with_version),
        "type": _each(found(Mentions.tool_types), _with_type),
        "python": _each(
            [True] * reads("requires_galaxy_python_environment"),
            lambda job, needed: _with_tool(job, requires_galaxy_python_environment=needed),
        ),
        "person": _each(found(lambda mentions: mentions.users().values()), lambda job, user: job.but(user=user)),
        "role": roles,
        "second role": roles if len(roles) > 1 else [],
        "preference": _each(preferences, lambda job, values: _with_user(job, preferences=values)),
        "history tag": _each(found(Mentions.history_tags), lambda job, tag: job.but(history_tags=[tag])),
        "history": _each([False] * reads(".history"), lambda job, has_one: job.but(has_history=has_one)),
        "attempt": _each([2, 3] * reads("job.destination_", "job.state"), lambda job, number: job.but(attempt=number)),
        "queue": _each(_queues(found(Mentions.queue_limits)), lambda job, queue: job.but(queue=queue)),
        "load": _each(busy, lambda job, name: job.but(facts=Facts(destinations={name: _BUSY}))),
        "anonymous": _each([None], lambda job, nobody: job.but(user=nobody)),
    }
    return {name: variations for name, variations in dimensions.items() if variations}


def sizes(gigabytes: Iterable[float]) -> list[Variation]:
    return _each(gigabytes, lambda job, size: _with_inputs(job, size_gb=size))


def users(people: Iterable[User | None]) -> list[Variation]:
    return _each(people, lambda job, user: job.but(user=user))


def answerable(job: Job, dimensions: Dimensions) -> Job:
    """Return the job with the datasets that the code reads, and each of its parameters at a value that no test looks
    for.
    """
    for name, variations in dimensions.items():
        if name == "datasets" or name.startswith("param "):
            job = variations[min(1, len(variations) - 1)].apply(job)
    return job


def singly(job: Job, dimensions: Dimensions) -> Iterator[Job]:
    given = answerable(job, dimensions)
    yield given
    for name, variations in dimensions.items():
        if name != "second role":
            yield from (variation.apply(given) for variation in variations)


def together(job: Job, dimensions: Dimensions, most: int) -> Iterator[Job]:
    """Every combination or, of more than `most`, a sample that is the same each time."""
    options = [[None, *variations] for name, variations in dimensions.items() if name != "anonymous"]
    dice = random.Random(job.tool.id)
    combinations: Iterable[Sequence[Variation | None]] = product(*options)
    if math.prod(map(len, options)) > most:
        combinations = ([dice.choice(choices) for choices in options] for _ in range(most))
    for number, combination in enumerate(combinations):
        varied = answerable(job, dimensions)
        for variation in filter(None, combination):
            varied = variation.apply(varied)
        yield varied
        if "anonymous" in dimensions and number % 4 == 0:
            yield varied.but(user=None)
