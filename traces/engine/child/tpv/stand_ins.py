"""The hooks for what TPV would do differently here than inside Galaxy."""

from collections.abc import Callable
from io import StringIO
from typing import Any

from traces.engine.child import fields
from traces.engine.child.galaxy import world
from traces.engine.child.galaxy.unknown_size import UNKNOWN_SIZE


def assumed_job_count(original: Callable[..., int]) -> Callable[..., int]:
    return world.concurrent_job_count_for_tool


def size_on_demand(original: Callable[[Any], float]) -> Callable[[Any], Any]:
    def hooked(job: Any) -> Any:
        return UNKNOWN_SIZE if isinstance(job, world.Job) and not job._job.knows_size else original(job)

    return hooked


def plain_mappings(original: Callable[..., None]) -> Any:
    """Return whether a dump prints a nested mapping as a plain one depends on pydantic's version. With Galaxy's it
    does.
    """

    def hooked(buf: StringIO, key: str, value: Any, indent: str) -> None:
        original(buf, key, fields.plain(value), indent)

    return staticmethod(hooked)
