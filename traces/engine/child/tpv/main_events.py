"""The hooks that report to the `Listener` of every job, and carry out what its question asks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tpv.core import entities

from traces.documents.base import RESOURCES
from traces.documents.config import Kind
from traces.engine.child import gaps
from traces.engine.child.galaxy import unknown_size
from traces.engine.child.tpv import step_events
from traces.engine.child.tpv.events import Draw, Lookup, Ranking
from traces.engine.child.tpv.position import now

Method = Callable[..., Any]
_KINDS: dict[type, Kind] = {entities.Tool: "tools", entities.Role: "roles", entities.User: "users"}
_REQUEST = (*RESOURCES, *(f"max_{name}" for name in RESOURCES))


def lookup(original: Method) -> Method:
    def hooked(mapper: Any, context: Any, entity_list: Any, entity_name: str, entity_type: Any) -> Any:
        found = original(mapper, context, entity_list, entity_name, entity_type)
        if entity_type in _KINDS:
            now.listener.looked_up(Lookup(_KINDS[entity_type], entity_name, found))
        return found

    return hooked


def combination(original: Method) -> Method:
    def hooked(mapper: Any, entities: Any) -> Any:
        job = original(mapper, entities)
        if now.assumed:
            job.context = (job.context or {}) | now.assumed
        now.listener.combined(job)
        return job

    return hooked


def rule_test(original: Method) -> Method:
    def hooked(rule: Any, context: dict[str, Any]) -> bool:
        if now.steps:
            now.move_to(rule, "if")
            now.steps.rule_reached(rule)
        matched = now.listener.test_rule(rule, partial(original, rule, context))
        if now.steps:
            now.steps.rule_tested(rule, matched)
        return matched

    return hooked


def matching(original: Method) -> Method:
    def hooked(mapper: Any, entity: Any, destinations: Any, context: dict[str, Any]) -> Any:
        now.stage = "request"
        now.job = entity
        now.listener.matching_started(entity)
        if only := now.listener.question.only:
            destinations = {key: destinations[key] for key in (mapper.default_inherits, only) if key in destinations}
        ranked = original(mapper, entity, destinations, context)
        now.stage = "pools"
        return ranked

    return hooked


def ranking(original: Method) -> Method:
    def hooked(mapper: Any, entity: Any, destinations: Any, context: dict[str, Any]) -> Any:
        listener = now.listener
        question = listener.question
        candidates = list(destinations)
        request = {name: context.get(name) for name in _REQUEST if getattr(entity, name) is not None}
        listener.candidates_found(candidates, request)
        if question.only or question.stop_at_candidates:
            return [destination for destination in destinations if destination.id == question.only]
        if listener.skips_rank_code(entity):
            entity = entity.model_copy(update={"rank": None})
        now.stage = "rank"
        now.move_to(entity, "rank")
        run = partial(original, mapper, entity, destinations, context)
        run_again = partial(_rank_copies, entity, candidates, dict(context))
        return listener.rank(Ranking(bool(entity.rank), run, run_again))

    return hooked


def _rank_copies(job: Any, candidates: list[Any], context: dict[str, Any]) -> list[str]:
    copies = entities.copy.deepcopy(candidates)  # type: ignore[attr-defined]
    return [destination.id for destination in job.rank_destinations(copies, dict(context)) or []]


def weighted_draw(original: Method) -> Method:
    def hooked(items: list[Any], weights: list[float], k: int) -> Any:
        drawn = original(items, weights, k)
        is_even = all(weight == 1 for weight in weights) or max(weights) <= 0
        now.listener.weighted_draw(Draw(list(items), weights, list(drawn), is_even))
        return drawn

    return hooked


def sampling(original: Method) -> Method:
    def hooked(destinations: list[Any]) -> Any:
        drawn = original(destinations)
        weights = [(destination.params or {}).get("weight", 1) for destination in destinations or ()]
        now.listener.weighted_draw(Draw(list(destinations or ()), weights, list(drawn), set(weights) <= {1}))
        return drawn

    return hooked


def next_destination(original: Method) -> Method:
    def hooked(destination: Any, job: Any) -> Any:
        now.destination = destination.id
        now.listener.trying(destination.id)
        return original(destination, job)

    return hooked


def result(original: Method) -> Method:
    def hooked(mapper: Any, destination: Any) -> Any:
        now.listener.finished(destination)
        return original(mapper, destination)

    return hooked


def code_block(original: Method) -> Method:
    """All config code passes through here."""

    def hooked(loader: Any, code: Any, context: Any, as_f_string: bool = False, exec_only: bool = False) -> Any:
        if now.assumed:
            context = context | now.assumed
        runner = now.code_runner or _run_by_tpv
        if not now.listener.question.job.knows_size:
            runner = partial(_run_without_size, runner)
        if not now.steps:
            return runner(original, loader, code, context, as_f_string, exec_only)
        run = partial(runner, original, loader, code, context, as_f_string, exec_only)
        compiled = partial(loader.compile_code_block, code, as_f_string, exec_only)
        return step_events.run_as_step(now.steps, code, run, compiled)

    return hooked


def _run_by_tpv(original: Method, *arguments: Any) -> Any:
    return original(*arguments)


def _run_without_size(runner: Method, *arguments: Any) -> Any:
    """Stop the job at a block that gives the unknown size as its value, or that caught the error of using it."""
    value = runner(*arguments)
    if caught := next((lack.error for lack in gaps.noticed if lack.kind == "size"), None):
        raise caught
    return unknown_size.refuse() if value is unknown_size.UNKNOWN_SIZE else value
