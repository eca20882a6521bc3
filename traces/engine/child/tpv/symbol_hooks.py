"""Lets symbols through the few places where TPV would turn them into plain values."""

from functools import cache, partial, reduce
from typing import Any

from tpv.core import entities as tpv_entities
from tpv.core import helpers
from tpv.core import mapper as tpv_mapper

from traces.documents.base import RESOURCES
from traces.engine.child.paths import calls, open_job
from traces.engine.child.paths.formulas import Formula, Symbol, as_float
from traces.engine.child.paths.texts import OfTool, Value, Version
from traces.engine.child.tpv.speedups import merging


class _LikeFloat(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, float)

    def __call__(cls, value: Any) -> Any:
        return as_float(value)


class _Float(metaclass=_LikeFloat):
    """Stands in for `float` in TPV's modules, which also use that name as a type."""


def _inputs(helper: Any, symbol: type, job: Any, param_name: str | None = None) -> Any:
    return symbol(param_name) if param_name and isinstance(job, open_job.Job) else helper(job, param_name)


@cache
def install() -> None:
    """Change TPV's modules, once. Jobs without symbols are not affected."""
    calls.install()
    merging.never_copy(Formula, OfTool)
    for module in (tpv_entities, tpv_mapper, helpers):
        vars(module)["float"] = _Float
    size, parse, matches = helpers.input_size, vars(helpers)["parse_version"], tpv_entities.Destination.matches

    def follow_keys(function: Any, keys: Any, *start: Any) -> Any:
        if start and isinstance(start[0], open_job.Parameter):
            return open_job.Parameter(f"param:{'|'.join(keys)}")
        return reduce(function, keys, *start)

    def parse_version(version: Any) -> Any:
        if type(version) is Value and version.subject == "version":
            return Version()
        return parse(version.one_value() if isinstance(version, Symbol) else version)

    def matches_tags_first(destination: Any, job: Any, context: Any) -> bool:
        """Otherwise a formula would fork at the limits of destinations that its tags rule out."""
        is_open = any(isinstance(getattr(job, name), Formula) for name in RESOURCES)
        return (not is_open or job.tpv_tags.match(destination.tpv_dest_tags)) and matches(destination, job, context)

    for name, symbol in (("get_input_dataset", open_job.Dataset), ("get_input_datasets", open_job.Datasets)):
        if name in vars(helpers):
            vars(helpers)[name] = partial(_inputs, vars(helpers)[name], symbol)
    vars(helpers).update(reduce=follow_keys, parse_version=parse_version)
    vars(helpers)["input_size"] = lambda job: open_job.SIZE if isinstance(job, open_job.Job) else size(job)
    tpv_entities.Destination.matches = matches_tags_first  # type: ignore[method-assign, assignment]
