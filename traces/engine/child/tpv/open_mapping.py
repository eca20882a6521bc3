"""Has TPV map a job that is left open, and asks it what the job gets on each candidate."""

import copy
import hashlib
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import dropwhile
from types import SimpleNamespace
from typing import Any, NamedTuple

from traces.documents.answers import Answer, Exploration, Grant, Scope
from traces.documents.base import RESOURCE_FIELDS, RESOURCES
from traces.documents.code import code_fields, only_writes_params
from traces.documents.conditions import Test
from traces.documents.config import Definition
from traces.documents.decision import Outcome, Question
from traces.documents.job import Job, Tool
from traces.engine.child import chance, fields, gaps
from traces.engine.child.galaxy import world
from traces.engine.child.galaxy.modules import JobMappingException, JobNotReadyException
from traces.engine.child.galaxy.stand_in import StandIn
from traces.engine.child.paths import calls, open_job
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula
from traces.engine.child.paths.texts import Derived, settled
from traces.engine.child.tpv import entities, failures, origins, symbol_hooks
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.scope import ChangedDestinations
from traces.engine.child.tpv.series import SERIES
from traces.engine.child.tpv.speedups import merging
from traces.engine.child.tpv.states import States, context_of, names_in, read_by, reads_only_the_tool, state_of

if SERIES.has_pools:
    from traces.engine.child.tpv import pools

_LONG_CONDITION = 300  # characters. Running a shorter one again is quicker than remembering it
_IN_A_WORKFLOW = Test("param:__workflow_invocation_uuid__", "given")
_LOADER = SimpleNamespace(compile_code_block=calls.compile_code_block)
_QUEUE = SimpleNamespace(**{name: Formula(f"queue:{name}") for name in ("tool_jobs", "user_tool_jobs")})
_READS_THE_CLOCK = re.compile(r"\b(now|utcnow|today|time|monotonic)\(")
_SPECIAL_IN_TEMPLATES = re.compile(r"[{}\\'\r\0]")
_PLAIN_NUMBER = re.compile(r"(0|[1-9]\d*)(\.\d+)?")


class Mapped(NamedTuple):
    answer: Answer | None
    resubmit: list[Any] = []
    params: dict[str, Any] = {}


class _Done(BaseException):
    def __init__(self, result: Mapped) -> None:
        self.result = result


class OpenMapping:
    def __init__(self, mapper: Mapper, asked: Exploration, watch: Callable[[Question, Any], Any]) -> None:
        """`watch` gives a listener, which hands each rule that is not skipped to its second argument."""
        self._watch = watch
        symbol_hooks.install()
        self._mapper = mapper
        self._tpv = mapper.tpv
        self._scope = asked.scope
        scope = asked.scope or Scope()
        self._tests_of_scope = [Test("email", "matches", key) for key in scope.users]
        self._tests_of_scope += [Test("roles", "matches", key) for key in scope.roles]
        self._compares_settings = asked.with_digests and not scope.is_only_of_selection
        self._with_digests = asked.with_digests
        config = self._tpv.config
        users, roles = (_keys_to_try(entries, mapper.default_key, asked) for entries in (config.users, config.roles))
        self._user_tests = [Test("email", "matches", key) for key in users]
        self._role_tests = [Test("roles", "first", (key, *sorted({*roles} - {key}))) for key in roles]
        self._states = States.watching(mapper, asked.watched)
        self._tags = sorted({tag for entry in config.destinations.values() for tag in _tag_names(entry.tpv_dest_tags)})
        self._changed = ChangedDestinations(scope.destinations)
        self._whole = copy.copy(self._tpv)
        self._whole.inherit_matching_entities = self._look_up
        self._whole.match_and_rank_destinations = self._after_rules
        self._whole.combine_entities = self._combine
        self._one = copy.copy(self._tpv)
        self._has_crashed = False
        path.forget()
        path.fixed = asked.fixed
        path.tries_missing = asked.tries_missing
        path.locate = self._locate
        path.tags = lambda: sorted({*self._tags, *_tag_names(self._context["entity"].tpv_tags)})

    def entry_key(self, tool: Tool) -> object:
        """Return what is equal for tools whose merged entries are, and which Galaxy describes alike."""
        self.start_tool(tool)
        self._mapper.prepare(self._watch(self._question, self.test_rule), None)
        try:
            (entry,) = self._whole._find_matching_entities({"tool": self._real}, self._real, None)
        except Exception:
            return None
        rules = [origins.layers(rule) for rule in entry.rules.values()]
        return self._states.are_known and (self._kind_of_tool, state_of(entry), *rules)

    def _look_up(self, context: Any, entity_type: Any, kind: str, name: str) -> Any:
        if (kind, name) not in self._entries:
            entry = self._tpv.inherit_matching_entities(context, entity_type, kind, name)
            self._entries[kind, name] = entry and self._states.reduced(entry, is_tool=kind == "tools")
        entry = self._entries[kind, name]
        return entry if self._mapper.shares_objects else copy.deepcopy(entry)

    def start_tool(self, tool: Tool) -> None:
        self._question = Question(job=Job(tool=tool))
        self._entries: dict[tuple[str, str], Any] = {}
        self._known_results: dict[str, bool | None] = {}
        self._first_account: dict[Any, object] = {}
        self._real = world.World(self._question.job).tool
        described = tool.model_dump(exclude={"id", "version"})
        self._kind_of_tool = repr((described, tool.effective_version is None, "/repos/" in tool.id))
        self._app = StandIn("app", model=world.Model(self._question.job.facts), _queue=_QUEUE, _counted=vars(_QUEUE))

    def run(self, earlier: tuple[str, dict[str, Any]] | None) -> Mapped:
        """Map the job on the current path. `earlier` is where its last attempt went, with its params."""
        if path.tool is not self._question.job.tool:
            self.start_tool(path.tool)
        is_signed_in = path.decide(open_job.SIGNED_IN)
        # A job that the change does not reach by way of its user may still meet a changed destination.
        self._is_reached = not self._scope or (is_signed_in and any(map(path.decide, self._tests_of_scope)))
        if not (self._is_reached or (self._scope and self._scope.destinations)):
            return Mapped(None)
        try:
            self._start(is_signed_in, earlier)
            self._whole.map_to_destination(*self._arguments)
        except _Done as done:
            return done.result
        except Exception as error:
            outcome, message = self._name(error)
            if self._is_reached or path.unfollowed:
                return Mapped(Answer(outcome=outcome, message=message))
        return Mapped(None)

    def _combine(self, entries: list[Any]) -> Any:
        job = self._tpv.combine_entities(entries)
        if not self._is_reached and self._states.can_meet and not self._changed.may_be_met_by(job, self._known_result):
            raise _Done(Mapped(None))
        return job

    def _after_rules(self, job: Any, destinations: Any, context: dict[str, Any]) -> None:
        self._mark(job, [])
        is_reached = self._is_reached or not self._states.can_meet or self._changed.are_met_by(job, context)
        raise _Done(self._match_and_try(job, context) if is_reached or path.unfollowed else Mapped(None))

    def _start(self, is_signed_in: bool, earlier: Any) -> None:
        user = open_job.User(self._user_tests, self._role_tests) if is_signed_in else None
        tool = open_job.Tool(self._real)
        job = open_job.Job(user, tool, earlier)
        wrapper = open_job.JobWrapper(self._app, tool, job)
        # Galaxy hands a workflow's id over as it is stored, in JSON's quotes.
        workflow = '"other"' if self._states.reads_workflow and path.decide(_IN_A_WORKFLOW) else None
        self._arguments = (self._app, tool, user, job, wrapper, wrapper.get_resource_parameters(), workflow)
        self._circumstances = (self._kind_of_tool, is_signed_in, repr(earlier), workflow)
        self._marked: tuple[int, str] | None = None
        self._passed_over: list[str] = []
        self._watcher = self._watch(self._question, self.test_rule)
        self._mapper.prepare(self._watcher, None)
        now.code_runner = self._run_block
        self._is_live = self._is_testing = False
        gaps.noticed.clear()
        self._whole.global_context = self._tpv.global_context

    def test_rule(self, rule: Any, run: Any) -> bool:
        if self._is_left_out(rule):
            return False
        if path.is_past_script and now.stage == "rules":
            self._mark_rule(rule, run.args[1]["entity"])
        matched = None
        self._is_testing = True
        try:
            matched = run()
        except Exception as error:
            if not (self._is_live or _needs_galaxy(error)):
                self._has_crashed = True
                raise
        finally:
            self._is_testing = False
        if matched is None or self._is_live:
            matched = path.decide(self._fact(rule))
        if matched and rule.execute and only_writes_params(rule.execute) and self._cannot_run(rule):
            # What it writes is not known. But it cannot move the job, so the example takes it as not matched.
            self._passed_over.append(rule.execute)
            path.decide(self._fact(rule)._replace(kind="is", value=(False,)), is_assumed=True)
            return False
        return matched

    def _is_left_out(self, rule: Any) -> bool:
        """Whether to pass over a rule that cannot move a job.

        The first account that gets to it runs it, which shows whether its condition can crash. A review of settings
        runs it for all, and one of tags and limits for none, since a crash there is the same on both sides.
        """
        if (
            self._compares_settings
            or self._has_crashed
            or not self._states.cannot_move_a_job(layers := origins.layers(rule))
        ):
            return False
        account = path.region.get("email")
        return self._with_digests or self._first_account.setdefault(layers, account) is not account

    def _mark_rule(self, rule: Any, job: Any) -> None:
        """Runs are likely to have met again after a fork, and where the tool's own rules end."""
        layers = origins.layers(rule)
        point = (len(path.choices), layers[-1].definition.kind if layers else "")
        if point != self._marked:
            self._marked = point
            left = dropwhile(lambda other: other is not rule, self._watcher.before_rules.rules.values())
            tested = (
                other for other in left if self._known_result(other) is not False and not self._is_left_out(other)
            )
            self._mark(job, list(map(origins.layers, tested)))

    def _known_result(self, rule: Any) -> bool | None:
        """Return whether the rule matches, if its condition reads nothing but the tool."""
        code = str(rule.if_condition)
        if code not in self._known_results:
            self._known_results[code] = None
            if reads_only_the_tool(code):
                with suppress(Exception):
                    names = {"tool": self._arguments[1], "job": self._arguments[3]}
                    self._known_results[code] = bool(rule.evaluator.eval_code_block(code, names))
        is_skipped = self._known_results[code] and origins.handle(rule) in self._watcher.skip_rules
        return False if is_skipped else self._known_results[code]

    def _mark(self, job: Any, rules_left: list[Any]) -> None:
        if path.is_past_script and self._states.can_meet and not path.unfollowed:
            seen = context_of(self._watcher.before_rules), repr((self._tpv.global_context, self._passed_over))
            path.mark((self._circumstances, self._is_reached, state_of(job), seen, *rules_left))

    def _cannot_run(self, rule: Any) -> bool:
        def tried() -> bool:
            self._is_testing = True
            try:
                copied = {"entity": merging.deepcopy(self._context["entity"])}
                rule.evaluator.eval_code_block(rule.execute, self._context | copied, exec_only=True)
            except Exception as error:
                return _needs_galaxy(error)
            finally:
                self._is_testing = False
            return self._is_live

        return path.remember(("runs", rule.execute, self._circumstances), tried)

    def _fact(self, rule: Any) -> Test:
        """Two sides of a review share the assumption only where the condition is the same, with all that it reads."""
        code = str(rule.if_condition)
        return Test(f"rule:{origins.lasting_name(rule)}:{_digest(code, settled(read_by(code, self._context)))}", "true")

    def _run_block(self, original: Any, loader: Any, code: Any, context: Any, as_text: bool, exec_only: bool) -> Any:
        if code in Formula.by_text:
            return Formula.by_text[code]
        if as_text and type(code) is str and not _SPECIAL_IN_TEMPLATES.search(code):
            return code
        if not (as_text or exec_only) and _PLAIN_NUMBER.fullmatch(code):
            return float(code) if "." in code else int(code)
        self._context = context
        path.code = code

        def run() -> tuple[Any, bool]:
            loader.compile_code_block(code, as_text, exec_only)  # which raises what TPV would
            draws, lacks = chance.draws(), len(gaps.noticed)
            was_inside, path.is_in_config_code = path.is_in_config_code, True
            self._is_live = False
            try:
                value = original(_LOADER, code, context, as_text, exec_only)
                value = bool(value) if self._is_testing else value
            finally:
                path.is_in_config_code = was_inside
                drew = chance.draws() != draws
                self._is_live = len(gaps.noticed) > lacks or (not as_text and _reads_the_clock(code))
                if (drew or self._is_live) and not self._is_testing and now.stage != "rank":
                    path.give_up("live" if self._is_live else "chance")
                self._is_live |= drew and self._is_testing
            return value, self._is_live

        if self._is_testing and self._states.are_known and not exec_only and len(code) > _LONG_CONDITION:
            key = (code, self._circumstances, repr(read_by(code, context)))
            value, self._is_live = path.remember(key, run)
        else:
            value = run()[0]
        return (
            operator.pos(value)
            if isinstance(value, Formula | Derived) and not exec_only and now.stage != "rank"
            else value
        )

    def _match_and_try(self, job: Any, context: dict[str, Any]) -> Mapped:
        chance.seed(0)
        watcher = self._watcher
        watcher.drew()
        try:
            order = self._tpv.match_and_rank_destinations(job, self._tpv.destinations, context)
        except Exception as error:
            outcome, message = self._name(error)
            return Mapped(Answer(outcome=outcome, message=message, candidates=list(map(_id, watcher.candidates))))
        is_live = bool(job.rank and not watcher.skipped_rank and self._is_live)
        kind: Any = "live" if is_live else "chance" if watcher.drew_in_rank else "fixed"
        candidates = {_id(candidate): candidate for candidate in watcher.candidates}
        kind = kind if len(candidates) > 1 else "fixed"
        ranked = {_id(destination): destination for destination in order}
        tried = {name: self._try(job, context, place) for name, place in (candidates | ranked).items()}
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
            answer.order = _digest(*self._ranked_by(job, context, list(candidates.values())))
        if self._with_digests and not self._tpv.destinations:
            written = entities.flatten(job).items()
            answer.request = _digest([item for item in written if item[0] not in (*RESOURCE_FIELDS, "inherits")])
        made = tried[taker][1] if taker else None
        if isinstance(made, str | None):
            answer.message = made
            return Mapped(answer)
        return Mapped(answer, made.resubmit, made.params)

    def _ranked_by(self, job: Any, context: dict[str, Any], candidates: list[Any]) -> Iterator[object]:
        """Yield what the rank code goes by. While that stays the same, so does the order that it gives in Galaxy."""
        code = job.rank
        yield code, [(name, settled(context[name])) for name in names_in(code) if name in (job.context or {})]
        wanted = entities.wanted_tags(job).categories
        for candidate in candidates:
            yield (candidate.params or {}).get("weight") if re.search("weighted|params", code) else None
            yield candidate.context if ".context" in code else None
            if "tag" in code:
                offered = entities.offered_tags(candidate).categories.items()
                yield sorted((tag, how, wanted.get(tag)) for tag, how in offered if _may_count(tag, how, wanted, code))
        if ".score(" in code:
            scores = [candidate.score(job) for candidate in candidates]
            yield [sorted(scores).index(score) for score in scores]

    def _try(self, job: Any, context: dict[str, Any], candidate: Any) -> tuple[Grant, Any]:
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
        passed_over = len(self._passed_over)
        try:
            made = self._one.map_to_destination(*self._arguments)
        except Exception as error:
            outcome, message = self._name(error)
            return Grant(destination=name, outcome=outcome, passes_on=failures.ran_out_of_candidates(error)), message
        amounts = {resource: _amount(getattr(self._watcher.final, resource)) for resource in RESOURCES}
        grant = Grant(destination=name, runner=made.runner and fields.text(made.runner), **amounts)
        if self._compares_settings:
            params = sorted((made.params or {}).items(), key=lambda item: str(item[0]))
            grant.settings = _digest(made.id, params, made.env, made.resubmit, made.tags, self._passed_over)
        del self._passed_over[passed_over:]
        return grant, made

    def _name(self, error: Exception) -> tuple[Outcome, str | None]:
        if isinstance(error, JobNotReadyException):
            return "deferred", None
        if isinstance(error, JobMappingException):
            message = fields.text(error.failure_message)
            is_unplaced = failures.is_unplaced(error, message)
            return ("unplaced", None) if is_unplaced else ("refused", failures.without_entity_dump(message))
        if not _needs_galaxy(error):
            return "error", fields.text(type(error).__name__)
        path.unfollowed = path.unfollowed and path.unfollowed.model_copy(update={"why": "live"})
        path.give_up("live")
        return "undecided", None

    def _locate(self) -> dict[str, Any]:
        """Return the line of config code that runs, or that ran last."""
        frame = gaps.config_frame()
        entered = [*self._watcher.reached[::-1], self._watcher.before_rules]
        near = [layer.definition for entity in entered if entity for layer in origins.layers(entity)[::-1]]
        definitions: list[Definition] = [*near, *self._mapper.loaded.definitions[::-1]]
        found = ((at, code) for at in definitions for code in code_fields(at) if code.text == path.code)
        return next(({"file": at.file, "line": code.line(frame.f_lineno if frame else 1)} for at, code in found), {})


@cache
def _reads_the_clock(code: str) -> bool:
    return bool(_READS_THE_CLOCK.search(code))


def _keys_to_try(entries: dict[str, Any], default: str | None, asked: Exploration) -> list[str]:
    """An abstract entry such as `_staff` is only there to be inherited, and no real name is taken to start so."""
    parents = {key for key, entry in entries.items() if entry.abstract and re.fullmatch(r"[\w-]+", key)}
    return [key for key in entries if key != default and (key not in parents or key in asked.real_keys)]


def _needs_galaxy(error: Exception) -> bool:
    return gaps.behind(error) is not None


def _may_count(tag: str, category: str, wanted: dict[str, Any], code: str) -> bool:
    return tag in wanted or category == "prefer" or f'"{tag}"' in code or f"'{tag}'" in code


def _tag_names(tags: Any) -> list[str]:
    return list(entities.tags(tags).categories)


def _id(destination: Any) -> str:
    return fields.text(entities.id_or(destination, destination))


def _amount(value: Any) -> Any:
    return value.text if isinstance(value, Formula) else fields.plain(value)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]
