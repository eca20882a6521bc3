"""Keeps each step of a job that is traced."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from traces.documents.base import RESOURCE_FIELDS, Location
from traces.documents.code import line_within
from traces.documents.config import Written
from traces.documents.recording import BlockOutcome, BlockRecording
from traces.documents.trace import Attempt, Change, Evaluation, Gap, LogLine, RecordedBlock, RuleStep, Snippet
from traces.engine.child import chance, fields, gaps
from traces.engine.child.tpv import entities, origins, position
from traces.engine.child.tpv.events import RULE_FIELDS, Answered, AttemptResult, Block, Entity, Place, Stage
from traces.engine.child.watchers import reads

MAX_LOG_LINES = 200
_FAILURES = ("live", "module", "attribute", "parameter")  # the gaps that raise an error in config code
_CLOCK_NAMES = {"now", "today", "utcnow"}


@dataclass(frozen=True)
class Verdict:
    destination: Entity
    job: Entity
    matched: bool


class StepWatcher:
    """A `StepListener`."""

    def __init__(self, lines: dict[str, list[str]], skip_rules: frozenset[str], assumed: dict[str, bool]) -> None:
        self._assumed = assumed
        self._lines = lines
        self._skip_rules = skip_rules
        self.start: dict[str, Any] = {}
        self.rules: list[RuleStep] = []
        self.attempts: list[Attempt] = []
        self.verdicts: list[Verdict] = []
        self.requested: dict[str, Evaluation] = {}
        self.evaluated: dict[str, Evaluation] = {}
        self.gaps: list[tuple[gaps.Lack, Gap]] = []
        self.log: list[LogLine] = []
        self.recorded_blocks: list[RecordedBlock] = []
        self._answered: tuple[BlockOutcome, RecordedBlock] | None = None  # the block that is being run
        self.job_history: tuple[tuple[origins.Layer, ...], dict[str, Any]] | None = None
        self.chance_at: dict[bool, Location] = {}  # by whether it was the rank step
        self.failed_at: Location | None = None
        self.crash_line: int | None = None
        self.failed_rule: str | None = None
        self.failed_field = ""
        self.subject: Entity | None = None  # the entity that is being built up
        self._subject_fields: dict[str, Any] = {}
        self._rule_steps: dict[int, RuleStep] = {}  # by the identity of the rule

    def rules_started(self, stage: Stage, entity: Entity, rules: list[Entity]) -> None:
        self.subject = entity
        self._subject_fields = entities.flatten(entity, as_job=True)
        self._rule_steps = {id(rule): self._unreached(rule) for rule in rules}
        if stage == "destination":
            self.attempts[-1].rules = list(self._rule_steps.values())
        else:
            self.rules = list(self._rule_steps.values())
            self.start = self._subject_fields

    def _unreached(self, rule: Entity) -> RuleStep:
        definitions = [layer.definition for layer in origins.layers(rule)]
        step = RuleStep(name=fields.text(entities.id_of(rule)), handle=origins.handle(rule), status="not_reached")
        if definitions:
            last = definitions[-1]
            step.name = last.rule or ""
            step.kind = last.kind
            step.key = last.key
            step.file = last.file
            step.line = last.line
        step.source = [Snippet.of(self._lines, definition.file, definition.line) for definition in definitions]
        step.marked_as = origins.marked_name(rule, self._assumed)
        step.ignored = entities.ignored_fields(rule)
        return step

    def rule_reached(self, rule: Entity) -> None:
        self._rule_steps[id(rule)].status = "stopped"  # unless its test comes to an end

    def rule_tested(self, rule: Entity, matched: bool) -> None:
        step = self._rule_steps[id(rule)]
        if matched:
            step.status = "matched"
        else:
            step.status = "skipped" if step.handle in self._skip_rules else "not_matched"

    def apply_rule(self, place: Place, entity: Entity, run: Callable[[], Entity]) -> Entity:
        step = self._rule_steps[id(place.owner)]
        step.status = "stopped"
        if place.field == "fail":
            self.failed_at = _location(place)
            self.failed_rule = step.handle
        result = _execute(place, entity, run) if place.field == "execute" else run()
        step.status = "matched"
        return result

    def rule_merged(self, rule: Entity, result: Entity) -> None:
        after = entities.flatten(result, as_job=True)
        self._rule_steps[id(rule)].changes = _changes(self._subject_fields, after)
        self.subject = result
        self._subject_fields = after

    def rules_finished(self, stage: Stage, result: Entity) -> None:
        self.subject = result
        if stage != "destination":
            self.job_history = (origins.layers(result), entities.flatten(result))

    def resources_evaluated(self, stage: Stage, result: Entity) -> None:
        evaluations = self._evaluations(stage)
        for name in RESOURCE_FIELDS:
            if evaluation := evaluations.get(name):
                evaluation.final = fields.plain(entities.amount(result, name))
                if evaluation.final != evaluation.value:
                    is_cap = fields.plain(entities.amount(result, f"max_{name}")) == evaluation.final
                    evaluation.bound = f"max_{name}" if is_cap else f"min_{name}"

    def template_filled(self, place: Place, template: Any, value: Any) -> None:
        evaluations = self._evaluations(place.stage)
        read = evaluations[place.field].reads if place.field in evaluations else {}
        final = fields.plain(value)
        code = fields.text(fields.plain(template))
        evaluations[fields.text(place.field)] = Evaluation(code=code, value=final, final=final, reads=read)

    def destination_tested(self, destination: Entity, job: Entity, matched: bool) -> None:
        self.verdicts.append(Verdict(destination, job, matched))

    def attempt_started(self, destination: str) -> None:
        self.attempts.append(Attempt(destination=fields.text(destination)))
        self.evaluated = {}

    def attempt_ended(self, result: AttemptResult, message: str | None) -> None:
        self.attempts[-1].result = result
        self.attempts[-1].message = message
        if result == "taken":
            self.failed_at = self.failed_rule = self.crash_line = None

    def run_block(self, block: Block) -> Any:
        place = block.place
        evaluation = Evaluation(code=fields.text(block.code))
        shown_in = self._rule_step(place) or self._evaluations(place.stage).setdefault(place.field, evaluation)
        lacks_before = len(gaps.noticed)
        lines_before = len(self.log)
        draws_before = chance.draws()
        reads_before = dict(shown_in.reads)
        self._answered = None
        try:
            with reads.watching(shown_in.reads):
                result = block.run()
        except BaseException as error:
            self.failed_at = _location(place)
            self.failed_rule = self._handle(place)
            self.failed_field = place.field
            self.crash_line = _location(place, _last_config_line(error)).line
            raise
        finally:
            if self._answered:
                self._take_from_record(place, shown_in, reads_before, lines_before)
            lacks = gaps.noticed[lacks_before:]
            self._note_gaps(place, lacks)
            for line in self.log[lines_before:]:
                line.may_be_ours = any(lack.kind in _FAILURES for lack in lacks)
            if chance.draws() != draws_before:
                self.chance_at.setdefault(place.field == "rank", _location(place))
        if place.field in RESOURCE_FIELDS:
            evaluation.value = fields.plain(result)
        if _CLOCK_NAMES & block.names() and not self._answered:
            self._note_gaps(place, [gaps.Lack("clock", "the date and time", "", 0)])
        return result

    def block_answered(self, outcome: BlockOutcome, how: Answered) -> None:
        self._answered = outcome, RecordedBlock(field="", **asdict(how))

    def _take_from_record(
        self, place: Place, shown_in: RuleStep | Evaluation, reads_before: dict[str, str], lines_before: int
    ) -> None:
        """Put what the block read and logged in Galaxy in the place of what it did here."""
        assert self._answered
        outcome, block = self._answered
        if block.is_live:
            shown_in.reads = reads_before
        if isinstance(outcome, BlockRecording):
            block.assigned = outcome.assigned
            block.withheld = outcome.withheld
            block.lines_left_out = outcome.lines_left_out
            for line in outcome.log:
                at = _location(place, line.line)
                block.log.append(LogLine(level=line.level, text=line.text, file=at.file, line=at.line))
        self.log[lines_before:] = block.log
        if place.stage != "pools" and (block.is_live or block.assigned or block.log or block.withheld):
            at = _location(place)
            where = {"file": at.file, "line": at.line, "field": fields.text(place.field), "rule": self._handle(place)}
            self.recorded_blocks.append(block.model_copy(update=where))

    def note_output(self, level: str, text: str) -> None:
        if len(self.log) < MAX_LOG_LINES:
            frame = gaps.config_frame()
            at = _location(position.place(), frame.f_lineno if frame else 0)
            shown = fields.text(text) if len(text) <= 10_000 else f"(a line of {len(text)} characters)"
            self.log.append(LogLine(level=level, text=shown, file=at.file, line=at.line))
        elif len(self.log) == MAX_LOG_LINES:
            self.log.append(LogLine(level="note", text=f"Only the first {MAX_LOG_LINES} lines are kept."))

    def _evaluations(self, stage: Stage) -> dict[str, Evaluation]:
        """A trace shows neither the value of rank code nor the request as pools evaluate it once more."""
        return {"request": self.requested, "destination": self.evaluated}.get(stage, {})

    def _rule_step(self, place: Place) -> RuleStep | None:
        return self._rule_steps[id(place.owner)] if place.field in RULE_FIELDS else None

    def _note_gaps(self, place: Place, lacks: list[gaps.Lack]) -> None:
        for lack in lacks:
            at = _location(place, lack.line)
            gap = Gap(
                kind=lack.kind,
                name=fields.text(lack.name),
                detail=fields.text(lack.detail),
                in_words=lack.in_words,
                field=place.field,
                file=at.file,
                line=at.line,
                rule=self._handle(place),
            )
            self.gaps.append((lack, gap))

    def _handle(self, place: Place) -> str | None:
        """Return what would skip the code at this place."""
        if place.field == "rank" and (code := origins.definition_of(place.owner, "rank")):
            return code.rank_handles[0]
        step = self._rule_step(place)
        return step.handle if step else None


def _execute(place: Place, entity: Entity, run: Callable[[], Entity]) -> Entity:
    """Make the block the origin of whatever it changes."""
    before = entities.flatten(entity, as_job=True)
    result = run()
    if source := origins.definition_of(place.owner, "execute"):
        line = source.fields["execute"].line
        changes = _changes(before, entities.flatten(result, as_job=True))
        written = {change.field: Written(value=change.after, line=line) for change in changes}
        origins.add(result, origins.Layer(source.model_copy(update={"fields": written}), how="execute"))
    return result


def _location(place: Place, within: int = 0) -> Location:
    source = origins.definition_of(place.owner, place.field) if place.owner else None
    if not source:
        return Location()
    written = source.fields[place.field]
    return Location(file=source.file, line=line_within(written, within) if within else written.line)


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    changed = [field for field in before | after if before.get(field) != after.get(field)]
    return [Change(field=field, before=before.get(field), after=after.get(field)) for field in changed]


def _last_config_line(error: BaseException) -> int:
    line: int = getattr(error, "recorded_line", 0)
    entry = error.__traceback__
    while entry:
        if gaps.is_config_code(entry.tb_frame):
            line = entry.tb_lineno or line
        entry = entry.tb_next
    return line
