"""Has TPV match and rank a job that is left open, and asks it what the job gets on each candidate."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from traces.documents.answers import Answer, Exploration, Grant
from traces.documents.base import LIMITS, RESOURCE_FIELDS, RESOURCES
from traces.documents.decision import Outcome
from traces.engine.child import chance, fields, gaps
from traces.engine.child.galaxy.modules import JobMappingException, JobNotReadyException
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula
from traces.engine.child.paths.texts import settled
from traces.engine.child.tpv import entities, failures
from traces.engine.child.tpv.open_code import OpenCode, PassedOver
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.series import SERIES
from traces.engine.child.tpv.speedups import merging
from traces.engine.child.tpv.states import digest, may_write, names_in

if SERIES.has_pools:
    from traces.engine.child.tpv import pools


class Mapped(NamedTuple):
    answer: Answer | None
    resubmit: list[Any] = []
    params: dict[str, Any] = {}


@dataclass
class Run:
    """One run of TPV on the current path."""

    arguments: tuple[Any, ...]  # of `map_to_destination`
    watcher: Any
    code: OpenCode
    passed_over: list[PassedOver]


class Candidates:
    def __init__(self, tpv: Any, asked: Exploration) -> None:
        self._tpv = tpv
        self._one = copy.copy(tpv)
        self._with_digests = asked.with_digests
        self._params = asked.params
        self._digests_settings = asked.with_digests and not (asked.scope and asked.scope.is_only_of_selection)
        self.compares_settings = self._digests_settings or bool(asked.params)

    def answer(self, run: Run, job: Any, context: dict[str, Any]) -> Mapped:
        """`job` has been through its rules."""
        chance.seed(0)
        watcher = run.watcher
        watcher.drew()
        try:
            order = self._tpv.match_and_rank_destinations(job, self._tpv.destinations, context)
        except Exception as error:
            outcome, message = outcome_of(error)
            return Mapped(Answer(outcome=outcome, message=message, candidates=list(map(_id, watcher.candidates))))
        is_live = bool(job.rank and not watcher.skipped_rank and run.code.is_live)
        kind: Any = "live" if is_live else "chance" if watcher.drew_in_rank else "fixed"
        candidates = {_id(candidate): candidate for candidate in watcher.candidates}
        kind = kind if len(candidates) > 1 else "fixed"
        ranked = {_id(destination): destination for destination in order}
        tried = {name: self._try(run, job, context, place) for name, place in (candidates | ranked).items()}
        takers = (name for name in ranked if not tried[name][0].passes_on)
        taker = next(takers, None)
        may_be_left_out = len(ranked) < len(order)  # as by a draw with replacement
        for name, (grant, _) in tried.items():
            is_ranked = bool(watcher.weights.get(name)) if watcher.weights else name in ranked or may_be_left_out
            grant.is_possible = is_ranked and (kind != "fixed" or taker in (name, None))
        waits = any(tried[name][0].outcome == "deferred" for name in ranked)
        answer = Answer(
            outcome=tried[taker][0].outcome if taker else "deferred" if waits else "unplaced",
            candidates=list(candidates),
            asks={name: _amount(watcher.request[name]) for name in RESOURCES if name in watcher.request},
            gets=[grant for grant, _ in tried.values()],
            ranking=kind,
        )
        if self._with_digests and kind != "fixed":
            answer.order = digest(*_ranked_by(job, context, list(candidates.values())))
        if self._with_digests and not self._tpv.destinations:
            written = entities.flatten(job).items()
            answer.request = digest([item for item in written if item[0] not in (*RESOURCE_FIELDS, "inherits")])
        made = tried[taker][1] if taker else None
        if isinstance(made, str | None):
            answer.message = made
            return Mapped(answer)
        return Mapped(answer, made.resubmit, made.params)

    def _try(self, run: Run, job: Any, context: dict[str, Any], candidate: Any) -> tuple[Grant, Any]:
        """Have TPV go on as if this candidate came first. Return Galaxy's destination too, or else TPV's message."""

        def as_before(fresh: dict[str, Any], *ignored: Any) -> Any:
            copied = merging.deepcopy(job)
            fresh.update(context, entity=copied, self=copied)
            return copied

        self._one.match_combine_evaluate_entities = as_before
        self._one.match_and_rank_destinations = lambda *ignored: [candidate]
        if SERIES.has_pools and self._tpv.pools:
            self._tpv.resource_pools.store = pools.open_store(self._tpv.pools, Formula)
        now.stage = "destination"
        name = _id(candidate)
        passed_over = len(run.passed_over)
        try:
            made = self._one.map_to_destination(*run.arguments)
        except Exception as error:
            outcome, message = outcome_of(error)
            return Grant(destination=name, outcome=outcome, passes_on=failures.ran_out_of_candidates(error)), message
        amounts = {resource: _amount(getattr(run.watcher.final, resource)) for resource in RESOURCES}
        grant = Grant(destination=name, runner=made.runner and fields.text(made.runner), **amounts)
        if self._params and not any(may_write(block.code, self._params) for block in run.passed_over):
            grant.params = fields.plain(
                {name: made.params[name] for name in self._params if name in (made.params or ())}
            )
        if self._digests_settings:
            params = sorted((made.params or {}).items(), key=lambda item: str(item[0]))
            marks = [block.mark for block in run.passed_over]
            grant.settings = digest(made.id, params, made.env, made.resubmit, made.tags, marks)
            grant.untried = {block.mark: block.may_crash_at for block in run.passed_over if block.may_crash_at}
        del run.passed_over[passed_over:]
        return grant, made


def outcome_of(error: Exception) -> tuple[Outcome, str | None]:
    """Return the outcome that TPV's error stands for, with its message."""
    if isinstance(error, JobNotReadyException):
        return "deferred", None
    if isinstance(error, JobMappingException):
        message = fields.text(error.failure_message)
        is_unplaced = failures.is_unplaced(error, message)
        return ("unplaced", None) if is_unplaced else ("refused", failures.without_entity_dump(message))
    if not gaps.behind(error):
        return "error", fields.text(type(error).__name__)
    path.unfollowed = path.unfollowed and path.unfollowed.model_copy(update={"why": "live"})
    path.give_up("live")
    return "undecided", None


def _ranked_by(job: Any, context: dict[str, Any], candidates: list[Any]) -> Iterator[object]:
    """Yield what the rank code goes by. While that stays the same, so does the order that it gives in Galaxy."""
    code = job.rank
    yield code, [(name, settled(context[name])) for name in names_in(code) if name in (job.context or {})]
    wanted = entities.wanted_tags(job).categories
    for candidate in candidates:
        yield (candidate.params or {}).get("weight") if re.search("weighted|params", code) else None
        yield [getattr(candidate, name) for name in (*LIMITS, *RESOURCE_FIELDS, "runner") if f".{name}" in code]
        yield candidate.context if ".context" in code else None
        if "tag" in code:
            offered = entities.offered_tags(candidate).categories.items()
            yield sorted((tag, how, wanted.get(tag)) for tag, how in offered if _may_count(tag, how, wanted, code))
    if ".score(" in code:
        scores = [candidate.score(job) for candidate in candidates]
        yield [sorted(scores).index(score) for score in scores]


def _may_count(tag: str, category: str, wanted: dict[str, Any], code: str) -> bool:
    return tag in wanted or category == "prefer" or f'"{tag}"' in code or f"'{tag}'" in code


def _id(destination: Any) -> str:
    return fields.text(entities.id_or(destination, destination))


def _amount(value: Any) -> Any:
    return value.text if isinstance(value, Formula) else fields.plain(value)
