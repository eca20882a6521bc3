"""Has TPV take a job that is left open through its entries and rules, and ends each run as early as it can."""

import copy
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile, starmap
from types import SimpleNamespace
from typing import Any

from traces.documents.answers import VERSION_KEYS, Answer, Exploration, Scope
from traces.documents.code import code_fields, condition_mark, only_writes_params, only_writes_tags, without_layout
from traces.documents.conditions import IN_A_WORKFLOW, Test
from traces.documents.config import Definition
from traces.documents.decision import Decision, Question
from traces.documents.job import Job, Tool
from traces.documents.version_keys import VersionKeys, before_open_version
from traces.engine.child import gaps
from traces.engine.child.galaxy import world
from traces.engine.child.galaxy.stand_in import StandIn
from traces.engine.child.paths import open_job
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula
from traces.engine.child.paths.texts import settled
from traces.engine.child.tpv import origins, states, symbol_hooks
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.tpv.open_candidates import Candidates, Mapped, Run, outcome_of
from traces.engine.child.tpv.open_code import OpenCode, executed_on_a_copy
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.scope import ChangedDestinations

_QUEUE = SimpleNamespace(**{name: Formula(f"queue:{name}") for name in ("tool_jobs", "user_tool_jobs")})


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
        self._asked = asked
        scope = asked.scope or Scope()
        self._tests_of_scope = [Test("email", "matches", key) for key in scope.users]
        self._tests_of_scope += [Test("roles", "matches", key) for key in scope.roles]
        config = self._tpv.config
        users, roles = (_keys_to_try(entries, mapper.default_key, asked) for entries in (config.users, config.roles))
        self._user_tests = [Test("email", "matches", key) for key in users]
        self._role_tests = [Test("roles", "first", (key, *sorted({*roles} - {key}))) for key in roles]
        self._version_keys = VersionKeys(() if VERSION_KEYS in asked.fixed else config.tools)
        self._states = states.States.watching(mapper, asked.watched)
        self._changed = ChangedDestinations(scope.destinations)
        self._candidates = Candidates(self._tpv, asked)
        self._whole = copy.copy(self._tpv)
        self._whole.inherit_matching_entities = self._look_up
        self._whole.combine_entities = self._combine
        self._whole.match_and_rank_destinations = self._after_rules
        self._entries: dict[tuple[str, str], Any] = {}
        self._entry_numbers: dict[int, int] = {}  # by the entry's identity. Equal entries have one number
        self._numbers: dict[Hashable, int] = {}
        self._has_crashed = False
        self._offered = {tag for entry in config.destinations.values() for tag in entry.tpv_dest_tags.all_tag_values()}
        self._offered |= self._changed.tags  # a user may prefer one that only the other side of a review has
        path.forget()
        path.fixed = asked.fixed
        path.tries_missing = asked.tries_missing
        path.locate = self._locate
        path.tags = lambda: self._tags_that_matter(self._run.code.context["entity"])

    def _tags_that_matter(self, job: Any) -> list[str]:
        """Return those of the destinations and of the job, and those that its rules and rank code name."""
        holders = (job, *self._run.watcher.before_rules.rules.values())
        named = (states.tags_named_by(layer) for holder in holders for layer in origins.layers(holder))
        return sorted(self._offered.union(job.tpv_tags.all_tag_values(), *named))

    def entry_key(self, tool: Tool) -> object:
        """Return what is equal for tools whose merged entries are, and which Galaxy describes alike."""
        self._start_tool(tool)
        if self._version_tests:  # its entry depends on its version
            return None
        self._mapper.prepare(self._watch(self._question, self._test_rule), None)
        try:
            (entry,) = self._whole._find_matching_entities({"tool": self._real}, self._real, None)
        except Exception:
            return None
        return self._states.are_known and (self._kind_of_tool, self._number_of(entry))

    def run(self, earlier: tuple[str, dict[str, Any]] | None) -> Mapped:
        """Map the job on the current path. `earlier` is where its last attempt went, with its params."""
        if path.tool is not self._question.job.tool:
            self._start_tool(path.tool)
        scope = self._asked.scope
        is_signed_in = path.decide(open_job.SIGNED_IN)
        # A job that the change does not reach by way of its user may still meet a changed destination.
        self._is_reached = not scope or (is_signed_in and any(map(path.decide, self._tests_of_scope)))
        mapped = Mapped(None)
        if not (self._is_reached or (scope and scope.destinations)):
            return mapped
        try:
            self._start(is_signed_in, earlier)
            self._whole.map_to_destination(*self._run.arguments)
        except _Done as done:
            mapped = done.result
        except Exception as error:
            outcome, message = outcome_of(error)
            mapped = Mapped(Answer(outcome=outcome, message=message) if self._is_reached or path.unfollowed else None)
        if not mapped.answer:
            return mapped
        return mapped._replace(answer=self._run.code.without_guesses(mapped.answer, self._asked.with_digests))

    def of_example(self, real: Decision) -> Answer:
        """Return what is known of the current path where the last run differs from an ordinary one on its example."""
        path.give_up()
        self._run.code.doubt_all(real)
        return self._run.code.without_guesses(Answer.of(real), self._asked.with_digests)

    def _start_tool(self, tool: Tool) -> None:
        self._question = Question(job=Job(tool=tool))
        self._entries = {key: entry for key, entry in self._entries.items() if key[0] != "tools"}
        self._entry_numbers = {id(entry): self._entry_numbers[id(entry)] for entry in self._entries.values() if entry}
        patterns = self._version_keys.of(tool.id).values() if before_open_version(tool) else ()
        self._version_tests = [Test("version", "matches", pattern) for pattern in sorted(set(patterns))]
        self._known_results: dict[str, bool | None] = {}
        self._first_account: dict[Any, object] = {}
        self._real = world.World(self._question.job).tool
        described = tool.model_dump(exclude={"id", "version"})
        self._kind_of_tool = repr((described, tool.effective_version is None, "/repos/" in tool.id))
        self._app = StandIn("app", model=world.Model(self._question.job.facts), _queue=_QUEUE, _counted=vars(_QUEUE))

    def _start(self, is_signed_in: bool, earlier: Any) -> None:
        user = open_job.User(self._user_tests, self._role_tests) if is_signed_in else None
        tool = open_job.Tool(self._real)
        job = open_job.Job(user, tool, earlier)
        wrapper = open_job.JobWrapper(self._app, tool, job)
        # Galaxy hands a workflow's id over as it is stored, in JSON's quotes.
        workflow = '"other"' if self._states.reads_workflow and path.decide(IN_A_WORKFLOW) else None
        arguments = (self._app, tool, user, job, wrapper, wrapper.get_resource_parameters(), workflow)
        self._circumstances = (self._kind_of_tool, is_signed_in, repr(earlier), workflow)
        code = OpenCode(self._states, self._circumstances)
        self._run = Run(arguments, self._watch(self._question, self._test_rule), code, passed_over=[])
        self._marked: tuple[int, str] | None = None
        self._may_be_put_off: Callable[[Any], bool] = lambda rule: False
        self._put_off: list[tuple[Any, Any]] = []  # rules, each with its condition
        self._mapper.prepare(self._run.watcher, None)
        now.code_runner = code.run_block
        gaps.noticed.clear()
        self._whole.global_context = self._tpv.global_context

    def _look_up(self, context: Any, entity_type: Any, kind: str, name: str) -> Any:
        if kind == "tools" and self._version_tests and name == path.tool.id:
            # TPV matches keys against plain text, so it gets an example of the versions that are on this path.
            for test in self._version_tests:
                path.decide(test)
            name = before_open_version(path.tool) + path.values("version").example
        if (kind, name) not in self._entries:
            if entry := self._tpv.inherit_matching_entities(context, entity_type, kind, name):
                # A tool's scores are kept by its id, so they stay plain numbers where its versions have other entries.
                entry = self._states.reduced(entry, is_tool=kind == "tools" and not self._version_tests)
                self._entry_numbers[id(entry)] = self._number_of(entry)
            self._entries[kind, name] = entry
        entry = self._entries[kind, name]
        return entry if self._mapper.shares_objects else copy.deepcopy(entry)

    def _number_of(self, entry: Any) -> int:
        if id(entry) in self._entry_numbers:
            return self._entry_numbers[id(entry)]
        key = (type(entry), states.state_of(entry), *map(origins.layers, entry.rules.values()))
        return self._numbers.setdefault(key, len(self._numbers))

    def _combine(self, entries: list[Any]) -> Any:
        if self._may_mark:
            path.mark((self._circumstances, self._is_reached, *map(self._number_of, entries)))
        job = self._tpv.combine_entities(entries)
        if not self._is_reached and self._states.can_meet:
            if not self._changed.may_be_met_by(job, self._known_result):
                raise _Done(Mapped(None))
            self._may_be_put_off = partial(self._changed.are_ruled_out_by, job)
        return job

    def _test_rule(self, rule: Any, condition: Any) -> bool:
        if self._is_left_out(rule):
            return False
        context = condition.args[1]
        if now.stage == "rules":
            if self._may_be_put_off(rule):
                # Whether it matches is of interest only if the job meets a changed destination without it.
                self._put_off.append((rule, partial(condition.func, rule, dict(context))))
                return False
            if self._may_mark and not self._put_off:
                self._mark_rule(rule, context["entity"])
        matched = self._matches(rule, condition)
        if not (matched and rule.execute):
            return matched
        if only_writes_params(rule.execute) and (block := self._run.code.passed_over(rule, context)):
            # What it writes is not known. But it cannot move the job, so the example takes it as not matched.
            self._run.passed_over.append(block)
            path.decide(self._fact(rule, context)._replace(kind="is", value=(False,)), is_assumed=True)
            return False
        may_end_early = now.stage == "rules" and self._states.can_meet and not (self._is_reached or path.unfollowed)
        if may_end_early and only_writes_tags(rule.execute):
            self._end_if_ruled_out_by(rule, context)
        return True

    def _end_if_ruled_out_by(self, rule: Any, context: dict[str, Any]) -> None:
        """End the run if this rule's code requires a tag that no changed destination offers.

        Code may require whatever tag a user prefers. Which of those lead nowhere is remembered for the next tool.
        """

        def required() -> set[str]:
            with suppress(Exception):
                return set(executed_on_a_copy(rule, context).tpv_tags.require or ())
            return set()

        rules_out = self._changed.test_of_required(list(self._rules_from(rule))[1:])
        known = states.read_by(rule.execute, context), self._tags_that_matter(context["entity"])
        key = ("requires", rule.execute, self._circumstances, repr(known))
        if rules_out(path.remember(key, required, rules_out)) and not path.unfollowed:
            raise _Done(Mapped(None))

    def _rules_from(self, rule: Any) -> Iterator[Any]:
        return dropwhile(lambda other: other is not rule, self._run.watcher.before_rules.rules.values())

    def _matches(self, rule: Any, condition: Any) -> bool:
        try:
            matched = self._run.code.is_true(condition)
        except Exception:
            self._has_crashed = True
            raise
        return path.decide(self._fact(rule, condition.args[1])) if matched is None else matched

    def _fact(self, rule: Any, context: dict[str, Any]) -> Test:
        """Two sides of a review share the assumption only where the condition is the same, with all that it reads."""
        code = without_layout(str(rule.if_condition))
        name = origins.lasting_name(rule)
        name = self._asked.rule_names.get(name + condition_mark(rule.if_condition), name)
        return Test(f"rule:{name}:{states.digest(code, settled(states.read_by(code, context)))}", "true")

    def _after_rules(self, job: Any, destinations: Any, context: dict[str, Any]) -> None:
        if not self._put_off:
            self._mark(job, [])
        is_met = self._is_reached or not self._states.can_meet or self._changed.are_met_by(job, context)
        if not (is_met or path.unfollowed):
            raise _Done(Mapped(None))
        if self._put_off:
            if self._any_put_off_matches():
                # Past code that could not be followed, the caller asks TPV about the example.
                raise _Done(Mapped(Answer(outcome="undecided") if path.unfollowed else None))
            self._mark(job, [])
        raise _Done(self._candidates.answer(self._run, job, context))

    def _any_put_off_matches(self) -> bool:
        read = [states.read_by(str(rule.if_condition), condition.args[1]) for rule, condition in self._put_off]
        key = (*(origins.layers(rule) for rule, _ in self._put_off), self._circumstances, repr(read))
        is_dead_end = None if path.unfollowed else bool
        return path.remember(key, lambda: any(starmap(self._matches, self._put_off)), is_dead_end)

    def _is_left_out(self, rule: Any) -> bool:
        """Return whether to pass over a rule that cannot move a job.

        The first account that gets to it runs it, which shows whether its condition can crash. A review of settings
        runs it for all, and one of tags and limits for none, since a crash there is the same on both sides.
        """
        layers = origins.layers(rule)
        if self._candidates.compares_settings or self._has_crashed or not self._states.cannot_move_a_job(layers):
            return False
        account = path.region.get("email")
        return self._asked.with_digests or self._first_account.setdefault(layers, account) is not account

    @property
    def _may_mark(self) -> bool:
        return path.is_past_script and self._states.can_meet and not path.unfollowed

    def _mark_rule(self, rule: Any, job: Any) -> None:
        """Runs are likely to have met again after a fork, and where the tool's own rules end."""
        layers = origins.layers(rule)
        point = (len(path.choices), layers[-1].definition.kind if layers else "")
        if point != self._marked:
            self._marked = point
            left = self._rules_from(rule)
            tested = (
                other for other in left if self._known_result(other) is not False and not self._is_left_out(other)
            )
            self._mark(job, list(map(origins.layers, tested)))

    def _mark(self, job: Any, rules_left: list[Any]) -> None:
        if self._may_mark:
            context = states.context_of(self._run.watcher.before_rules)
            seen = context, repr((self._tpv.global_context, self._run.passed_over))
            path.mark((self._circumstances, self._is_reached, states.state_of(job), seen, *rules_left))

    def _known_result(self, rule: Any) -> bool | None:
        """Return whether the rule matches, if its condition reads nothing but the tool."""
        code = str(rule.if_condition)
        if code not in self._known_results:
            self._known_results[code] = None
            if states.reads_only_the_tool(code):
                with suppress(Exception):
                    names = {"tool": self._run.arguments[1], "job": self._run.arguments[3]}
                    self._known_results[code] = bool(rule.evaluator.eval_code_block(code, names))
        is_skipped = self._known_results[code] and origins.handle(rule) in self._run.watcher.skip_rules
        return False if is_skipped else self._known_results[code]

    def _locate(self) -> dict[str, Any]:
        """Return the line of config code that runs, or that ran last."""
        frame = gaps.config_frame()
        entered = [*self._run.watcher.reached[::-1], self._run.watcher.before_rules]
        near = [layer.definition for entity in entered if entity for layer in origins.layers(entity)[::-1]]
        definitions: list[Definition] = [*near, *self._mapper.loaded.definitions[::-1]]
        found = ((at, code) for at in definitions for code in code_fields(at) if code.text == path.code)
        return next(({"file": at.file, "line": code.line(frame.f_lineno if frame else 1)} for at, code in found), {})


def _keys_to_try(entries: dict[str, Any], default: str | None, asked: Exploration) -> list[str]:
    """An abstract entry such as `_staff` is only there to be inherited, and no real name is taken to start so."""
    parents = {key for key, entry in entries.items() if entry.abstract and re.fullmatch(r"[\w-]+", key)}
    return [key for key in entries if key != default and (key not in parents or key in asked.real_keys)]
