"""Runs a block of config code on a job that is left open, and notices when only Galaxy could work it out."""

import operator
import re
from collections.abc import Callable, Hashable
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from traces.documents.answers import Answer
from traces.documents.base import RESOURCES, Location
from traces.documents.code import without_layout
from traces.documents.decision import Decision
from traces.engine.child import chance, gaps
from traces.engine.child.paths import calls
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula
from traces.engine.child.paths.texts import Derived, settled
from traces.engine.child.tpv import entities
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.speedups import merging
from traces.engine.child.tpv.states import States, digest, names_in, params_needed, read_by
from traces.engine.regions import NOT_KNOWN

_LONG_CONDITION = 300  # characters. Running a shorter one again is quicker than remembering it
_DRAWS = 100
_LOADER = SimpleNamespace(compile_code_block=calls.compile_code_block)
_READS_THE_CLOCK = re.compile(
    r"\b(now|utcnow|today|(local|gm|c|asc)?time|time_ns|monotonic|perf_counter)\(|\btime\.strftime\("
)
_SPECIAL_IN_TEMPLATES = re.compile(r"[{}\\'\r\0]")
_PLAIN_NUMBER = re.compile(r"(0|[1-9]\d*)(\.\d+)?")


class PassedOver(NamedTuple):
    """A live block that would write params."""

    code: str
    mark: str  # a digest of the code and of what it reads
    may_crash_at: Location | None


class OpenCode:
    """It serves one run of TPV. `circumstances` holds all that code can read of the job without a test."""

    def __init__(self, states: States, circumstances: Hashable) -> None:
        self._states = states
        self._circumstances = circumstances
        self.context: dict[str, Any] = {}  # of the last block
        # The resources whose amounts hold only for one example, each with a digest of what it is worked out from.
        self._guessed: dict[str, str] = {}
        self._guessed_in_request: set[str] = set()
        self.is_live = False  # whether the last block needed Galaxy, the clock or, in a condition, chance

    def is_true(self, condition: Callable[[], object]) -> bool | None:
        """Return None if the condition is live, or could not be followed. It may then go either way."""
        path.is_testing = True
        given_up = path.times_given_up
        try:
            result = bool(condition())
        except Exception as error:
            if not (self.is_live or gaps.behind(error)):
                raise
            return None
        finally:
            path.is_testing = False
        return None if self.is_live or path.times_given_up > given_up else result

    def passed_over(self, rule: Any, context: dict[str, Any]) -> PassedOver | None:
        """Try a block that only writes params. Return None if it is not live, or if other code needs what it writes."""
        read = read_by(rule.execute, context)
        key = ("runs", rule.execute, self._circumstances, repr(read))
        result = path.remember(key, lambda: self._try_out(rule, context))
        if result == "is fixed" or self._states.is_relied_on(rule.execute, can_run=result != "needs Galaxy"):
            return None
        path.code = rule.execute
        of_context = [item for item in read if isinstance(item, tuple) and item[0] in context]
        has_params = [name in (context["entity"].params or {}) for name in params_needed(rule.execute)]
        mark = digest(without_layout(rule.execute), settled(of_context), has_params)
        return PassedOver(rule.execute, mark, None if result == "draws" else Location(**path.locate()))

    def _try_out(self, rule: Any, context: dict[str, Any]) -> Literal["is fixed", "draws", "may crash", "needs Galaxy"]:
        """Run a rule's block, often if it draws. A template that it writes may crash when TPV fills it in.

        A block that crashes without a draw counts as fixed, so that TPV runs it and shows the crash.
        """
        params = context["entity"].params or {}
        draws, lacks = chance.draws(), len(gaps.noticed)
        may_crash = False
        path.is_testing = True
        try:
            for seed in range(_DRAWS):
                chance.seed(seed)
                after = executed_on_a_copy(rule, context).params or {}
                written = (value for name, value in after.items() if value is not params.get(name))
                may_crash |= any(isinstance(value, str) and "{" in value for value in written)
                if len(gaps.noticed) > lacks:
                    return "needs Galaxy"
                if chance.draws() == draws:
                    break
        except Exception as error:
            if gaps.behind(error) or len(gaps.noticed) > lacks:
                return "needs Galaxy"
            return "may crash" if chance.draws() > draws else "is fixed"
        finally:
            path.is_testing = False
        if not self.is_live:
            return "is fixed"
        return "may crash" if may_crash or _reads_the_clock(path.code) else "draws"

    def run_block(self, original: Any, loader: Any, code: Any, context: Any, as_text: bool, exec_only: bool) -> Any:
        """This is a `CodeRunner`."""
        if code in Formula.by_text:
            return Formula.by_text[code]
        if as_text and type(code) is str and not _SPECIAL_IN_TEMPLATES.search(code):
            return code
        if not (as_text or exec_only) and _PLAIN_NUMBER.fullmatch(code):
            return float(code) if "." in code else int(code)
        self.context = context
        path.code = code
        given_up = path.times_given_up
        try:
            return self._value(original, loader, code, as_text, exec_only)
        finally:
            if path.times_given_up > given_up or (self._guessed and self._guessed.keys() & names_in(code)):
                self._note_guess(code)

    def _note_guess(self, code: str) -> None:
        for resource in self._states.resources_set_by.get(code, ()):
            source = digest(without_layout(code), read_by(code, self.context | self._guessed))
            self._guessed.setdefault(resource, source)
            if now.stage != "destination":
                self._guessed_in_request.add(resource)

    def doubt_all(self, real: Decision) -> None:
        """Note that the last block broke on a symbol, so that only a run on the example has given amounts."""
        self._note_guess(path.code)
        self._guessed = {name: str(real.amount(name)) for name in RESOURCES if real.amount(name)} | self._guessed

    def without_guesses(self, answer: Answer, with_digests: bool) -> Answer:
        """Return the answer without the amounts that hold only for its example."""
        if not self._guessed or answer.outcome == "undecided":
            return answer
        unknown = {name: f"{NOT_KNOWN} {mark}" if with_digests else NOT_KNOWN for name, mark in self._guessed.items()}
        asks = answer.asks | {name: unknown[name] for name in self._guessed_in_request}
        gets = [grant.model_copy(update=unknown) if grant.outcome == "scheduled" else grant for grant in answer.gets]
        # Caps and tags that make no difference to the example may make one to other amounts.
        written = entities.flatten(self.context["entity"], as_job=True).items() if "entity" in self.context else ()
        bearing = [(name, value) for name, value in written if name.startswith(("min_", "max_", "tags."))]
        return answer.but(asks=asks, gets=gets, request=digest(answer.key, bearing) if with_digests else "")

    def _value(self, original: Any, loader: Any, code: Any, as_text: bool, exec_only: bool) -> Any:
        arguments = (original, loader, code, as_text, exec_only)
        if path.is_testing and self._states.are_known and not exec_only and len(code) > _LONG_CONDITION:
            key = (code, self._circumstances, repr(read_by(code, self.context)))
            value, self.is_live = path.remember(key, lambda: (self._run(*arguments), self.is_live))
        else:
            value = self._run(*arguments)
        is_symbol = isinstance(value, Formula | Derived)
        return operator.pos(value) if is_symbol and not exec_only and now.stage != "rank" else value

    def _run(self, original: Any, loader: Any, code: Any, as_text: bool, exec_only: bool) -> Any:
        loader.compile_code_block(code, as_text, exec_only)  # which raises what TPV would
        draws = chance.draws()
        lacks = len(gaps.noticed)
        was_inside = path.is_in_config_code
        path.is_in_config_code = True
        self.is_live = False
        try:
            value = original(_LOADER, code, self.context, as_text, exec_only)
            return bool(value) if path.is_testing else value
        finally:
            path.is_in_config_code = was_inside
            drew = chance.draws() != draws
            self.is_live = len(gaps.noticed) > lacks or (not as_text and _reads_the_clock(code))
            if (drew or self.is_live) and not path.is_testing and now.stage != "rank":
                path.give_up("live" if self.is_live else "chance")
            self.is_live |= drew and path.is_testing


def executed_on_a_copy(rule: Any, context: dict[str, Any]) -> Any:
    """Run the rule's `execute` on a copy of the job, and return that copy."""
    copied = context | {"entity": merging.deepcopy(context["entity"])}
    rule.evaluator.eval_code_block(rule.execute, copied, exec_only=True)
    return copied["entity"]


@cache
def _reads_the_clock(code: str) -> bool:
    return bool(_READS_THE_CLOCK.search(code))
