"""The hooks for what TPV would do differently here than inside Galaxy."""

from collections.abc import Callable
from io import StringIO
from typing import Any

from traces.engine.child import fields
from traces.engine.child.galaxy import world


def assumed_job_count(original: Callable[..., int]) -> Callable[..., int]:
    return world.concurrent_job_count_for_tool


def plain_mappings(original: Callable[..., None]) -> Any:
    """Whether a dump prints a nested mapping as a plain one depends on pydantic's version. With Galaxy's it does."""

    def hooked(buf: StringIO, key: str, value: Any, indent: str) -> None:
        original(buf, key, fields.plain(value), indent)

    return staticmethod(hooked)
