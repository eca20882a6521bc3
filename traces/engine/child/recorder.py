"""Records each step of one mapping. Its hooks are in place only while a trace is made."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tpv.core import entities
from tpv.core.loader import TPVConfigLoader

from traces.documents.base import RESOURCE_FIELDS, Location
from traces.documents.code import line_within
from traces.documents.config import Definition, Written
from traces.documents.decision import Question
from traces.documents.trace import Attempt, Change, Evaluation, Gap, LogLine, RuleStep, Snippet
from traces.engine.child import chance, fields, gaps, origins, output, reads
from traces.engine.child.hooks import around
from traces.engine.child.loading import LoadedConfig
from traces.engine.child.watcher import Watcher, handle, rank_code

MAX_LOG_LINES = 200
_FAILURES = ("live", "module", "attribute", "parameter")  # the gaps that raise an error in config code
Original = Callable[..., Any]


class Recorder(Watcher):
    def __init__(self, question: Question, skip_rules: frozenset[str], loaded: LoadedConfig) -> None:
        super().__init__(question, skip_rules)
        self.loaded = loaded
        self.lookups: list[tuple[type, str, list[Any]]] = []
        self.start: dict[str, Any] = {}
        self.rules: list[RuleStep] = []
        self.attempts: list[Attempt] = []
        self.verdicts: list[tuple[Any, Any, bool]] = []
        self.requested: dict[str, Evaluation] = {}
        self.evaluated: dict[str, Evaluation] = {}
        self.gaps: list[tuple[gaps.Lack, Gap]] = []
        self.log: list[LogLine] = []
        self.job_history: tuple[tuple[origins.Layer, ...], dict[str, Any]] | None = None
        self.chance_at: dict[bool, Location] = {}  # by whether it was the rank step
        self.failed_at: Location | None = None
        self.crash_line: int | None = None
        self.failed_rule: str | None = None
        self.failed_field = ""
        self.subject: Any = None  # the entity that is being built up
        self._fields: dict[str, Any] = {}  # the subject before the rule in hand
        self._steps: dict[int, RuleStep] = {}
        self._step: RuleStep | None = None
        self._applying: RuleStep | None = None
        self._holder: Any = None  # whose code runs next
        self._field = ""
        self._resources: list[str] = []
        self._results = self.requested
        self._in_config_code = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        hooks: list[tuple[type, str, Original]] = [
            (TPVConfigLoader, "eval_code_block", self._code),
            (TPVConfigLoader, "evaluate_complex_property", self._templates),
            (entities.Entity, "evaluate_resources", self._evaluate_resources),
            (entities.Entity, "inherit", self._inherit),
            (entities.EntityWithRules, "evaluate_rules", self._evaluate_rules),
            (entities.Rule, "evaluate", self._apply_rule),
            (entities.Destination, "matches", self._matches),
            (entities.Destination, "evaluate", self._attempt),
        ]
        with ExitStack() as stack:
            for owner, name, hook in hooks:
                stack.enter_context(around(owner, name, self._unless_nested(hook)))
            stack.enter_context(output.captured(self._say))
            yield

    def _unless_nested(self, hook: Original) -> Original:
        """Config code may call TPV itself, and those calls are no steps of the mapping."""

        def call(original: Original, *args: Any, **kwargs: Any) -> Any:
            return original(*args, **kwargs) if self._in_config_code else hook(original, *args, **kwargs)

        return call

    def found(self, kind: type, name: str, entities: list[Any]) -> None:
        self.lookups.append((kind, name, entities))

    def ranking_starts(self, entity: Any) -> None:
        self._holder, self._field = entity, "rank"
        self._results = {}  # pools evaluate the request once more

    def condition(self, test: Callable[[Any, Any], bool], rule: Any, context: dict[str, Any]) -> bool:
        if self._in_config_code:
            return test(rule, context)
        step = self._step = self._steps[id(rule)]
        step.status, self._holder, self._field = "stopped", rule, "if"
        matched = super().condition(test, rule, context)
        step.status = "matched" if matched else "skipped" if step.handle in self.skip_rules else "not_matched"
        return matched

    def _evaluate_rules(self, original: Original, entity: Any, context: dict[str, Any]) -> Any:
        self.subject, self._fields = entity, fields.flatten(entity, as_job=True)
        self._steps = {id(rule): self._unreached(rule) for rule in entity.rules.values()}
        if self.attempts:
            self.attempts[-1].rules = list(self._steps.values())
        else:
            self.rules, self.start = list(self._steps.values()), self._fields
        result = self.subject = original(entity, context)
        self._step = None
        if not self.attempts:
            self.job_history = (origins.layers(result), fields.flatten(result))
        return result

    def _unreached(self, rule: Any) -> RuleStep:
        definitions = [layer.definition for layer in origins.layers(rule)]
        step = RuleStep(name=fields.text(rule.id), handle=handle(rule), status="not_reached")
        if definitions:
            last = definitions[-1]
            step.name, step.kind, step.key, step.file, step.line = (
                last.rule or "",
                last.kind,
                last.key,
                last.file,
                last.line,
            )
        step.source = [Snippet.of(self.loaded.lines, each.file, each.line) for each in definitions]
        if rule.fail or rule.execute:
            step.ignored = sorted(fields.flatten(rule).keys() - {"if", "fail" if rule.fail else "execute"})
        return step

    def _apply_rule(self, original: Original, rule: Any, context: dict[str, Any]) -> Any:
        assert self._step
        self._field, self._step.status = "fail" if rule.fail else "execute", "stopped"
        if rule.fail:
            self.failed_at, self.failed_rule = self._location(), self._step.handle
        before = fields.flatten(context["entity"], as_job=True) if rule.execute else {}
        result = original(rule, context)
        if rule.execute and (source := self._source()):
            changes = _changes(before, fields.flatten(result, as_job=True))
            line = source.fields["execute"].line
            written = {change.field: Written(value=change.after, line=line) for change in changes}
            origins.add(result, origins.Layer(source.model_copy(update={"fields": written}), how="execute"))
        self._step.status, self._applying = "matched", self._step
        return result

    def _inherit(self, original: Original, winner: Any, loser: Any) -> Any:
        step, self._applying = self._applying, None  # TPV's next merge applies the rule that has just matched
        result = original(winner, loser)
        if step:
            before, self._fields = self._fields, fields.flatten(result, as_job=True)
            step.changes, self.subject = _changes(before, self._fields), result
        return result

    def _evaluate_resources(self, original: Original, entity: Any, context: dict[str, Any]) -> Any:
        self._holder = entity
        self._resources = [name for name in RESOURCE_FIELDS if getattr(entity, name) is not None]
        result = original(entity, context)
        for name in RESOURCE_FIELDS:
            if evaluation := self._results.get(name):
                evaluation.final = fields.plain(getattr(result, name))
                if evaluation.final != evaluation.value:
                    is_cap = fields.plain(getattr(result, f"max_{name}")) == evaluation.final
                    evaluation.bound = f"max_{name}" if is_cap else f"min_{name}"
        self._field = "destination_name_override"  # the only template that TPV evaluates outside a section
        return result

    def _templates(self, original: Original, loader: Any, held: Any, context: dict[str, Any]) -> Any:
        name = next((each for each in ("env", "params", "resubmit") if getattr(self._holder, each) is held), None)

        def one(field: str, value: Any, shown: Callable[[Any], Any] = lambda value: value) -> Any:
            self._field = field
            result = original(loader, value, context)
            read = self._results[field].reads if field in self._results else {}
            final = fields.plain(shown(result))
            code = fields.text(fields.plain(shown(value)))
            self._results[fields.text(field)] = Evaluation(code=code, value=final, final=final, reads=read)
            self._field = "destination_name_override"
            return result

        if name and isinstance(held, dict):
            return {key: one(f"{name}.{key}", value) for key, value in held.items()}
        if name and isinstance(held, list) and all(isinstance(item, dict) for item in held):
            return [one(f"{name}.{fields.env_name(item)}", item, fields.env_value) for item in held]
        return one(name or "handler_tags", held)

    def _matches(self, original: Original, destination: Any, entity: Any, context: dict[str, Any]) -> Any:
        matched = original(destination, entity, context)
        self.verdicts.append((destination, entity, matched))
        return matched

    def _attempt(self, original: Original, combined: Any, context: dict[str, Any]) -> Any:
        attempt = Attempt(destination=fields.text(self.last_tried))
        self.attempts.append(attempt)
        self._results = self.evaluated = {}
        try:
            result = original(combined, context)
        except (entities.TryNextDestinationOrFail, entities.TryNextDestinationOrWait) as refusal:
            attempt.result = "waits" if isinstance(refusal, entities.TryNextDestinationOrWait) else "passed"
            attempt.message, self._step = fields.text(refusal) or None, None
            raise
        attempt.result = "taken"
        self.failed_at = self.failed_rule = self.crash_line = None
        return result

    def _code(self, original: Original, loader: Any, code: str, context: dict[str, Any], **how: bool) -> Any:
        if self._resources:
            self._field = self._resources.pop(0)
        evaluation = Evaluation(code=fields.text(code))
        read = (self._step or self._results.setdefault(self._field, evaluation)).reads
        noticed, dice, self._in_config_code = len(gaps.noticed), chance.draws(), True
        logged = len(self.log)
        try:
            with reads.watching(read):
                result = original(loader, code, context, **how)
        except BaseException as error:
            self.failed_at, self.failed_rule = self._location(), self._handle()
            self.failed_field = self._field
            self.crash_line = self._location(_last_config_line(error)).line
            raise
        finally:
            self._in_config_code = False
            self._note_gaps(gaps.noticed[noticed:])
            for line in self.log[logged:]:
                line.may_be_ours = any(lack.kind in _FAILURES for lack in gaps.noticed[noticed:])
            if chance.draws() != dice:
                self.chance_at.setdefault(self._field == "rank", self._location())
        if self._field in RESOURCE_FIELDS:
            evaluation.value = fields.plain(result)
        if {"now", "today", "utcnow"} & reads.names_in(loader.compile_code_block(code, **how)):
            self._note_gaps([gaps.Lack("clock", "the date and time", "", 0)])
        return result

    def _note_gaps(self, lacks: list[gaps.Lack]) -> None:
        for lack in lacks:
            gap = Gap(kind=lack.kind, name=fields.text(lack.name), detail=fields.text(lack.detail), field=self._field)
            at = self._location(lack.line)
            gap.file, gap.line, gap.rule = at.file, at.line, self._handle()
            self.gaps.append((lack, gap))

    def _handle(self) -> str | None:
        """What would skip the code that is running."""
        if self._field == "rank" and (code := rank_code(self._holder)):
            return code.rank_handles[0]
        return self._step.handle if self._step else None

    def _source(self) -> Definition | None:
        layers = origins.layers(self._holder) if self._holder else ()
        return next((each.definition for each in reversed(layers) if self._field in each.definition.fields), None)

    def _location(self, within: int = 0) -> Location:
        if not (source := self._source()):
            return Location()
        written = source.fields[self._field]
        return Location(file=source.file, line=line_within(written, within) if within else written.line)

    def _say(self, level: str, text: str) -> None:
        if len(self.log) < MAX_LOG_LINES:
            frame = gaps.config_frame()
            at = self._location(frame.f_lineno if frame else 0)
            shown = fields.text(text) if len(text) <= 10_000 else f"(a line of {len(text)} characters)"
            self.log.append(LogLine(level=level, text=shown, file=at.file, line=at.line))
        elif len(self.log) == MAX_LOG_LINES:
            self.log.append(LogLine(level="note", text=f"Only the first {MAX_LOG_LINES} lines are kept."))


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    changed = [field for field in before | after if before.get(field) != after.get(field)]
    return [Change(field=field, before=before.get(field), after=after.get(field)) for field in changed]


def _last_config_line(error: BaseException) -> int:
    line, entry = 0, error.__traceback__
    while entry:
        if gaps.is_config_code(entry.tb_frame):
            line = entry.tb_lineno or line
        entry = entry.tb_next
    return line
