"""Keeps track of how far the jobs went with each change, so that a review can say what it did not try."""

from collections import Counter
from collections.abc import Iterable, Iterator

from traces.config import reading
from traces.config.changed_code import changed_context
from traces.config.mentions import names_read_by
from traces.documents.base import RESOURCES, Location
from traces.documents.changes import ConfigChange, FieldChange
from traces.documents.code import Code, code_fields
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline
from traces.review import differences
from traces.review.documents import Tally
from traces.review.untried import Shortfall, Untried

# What can be seen of a change. The last three are followed by a field's name.
MET = "met"
DECIDED = "decided"
APPLIED = "applied"
TRUE = "true"
FALSE = "false"
CAUSE = "cause"
LOSES_ANSWER = "loses answer"  # it may be why a recorded answer no longer holds
FLIPPED = "flipped "
CROSSED = "crossed "
SHOWN = "shown "


def _conditions(config: Config) -> Iterator[tuple[int, Definition, Code]]:
    """Each rule's index as outlines give it, with the condition that is in force."""
    for rule in config.rules:
        setter = config.setters(rule)["if"]
        yield from ((rule.layers[-1], setter, code) for code in code_fields(setter) if code.field == "if")


def met(before: Outline, after: Outline) -> list[str]:
    return [MET] if "undecided" in (before.outcome, after.outcome) else [MET, DECIDED]


class Trials:
    def __init__(self, before: Config, after: Config, changes: Iterable[ConfigChange]) -> None:
        self.configs = (before, after)
        names = {name for change in changes for name in changed_context(change)}
        # For each changed context value, the rules on each side whose condition reads it.
        self.readers: dict[str, list[dict[int, Definition]]] = {name: [{}, {}] for name in names}
        if not names:
            return
        for side, config in enumerate(self.configs):
            for index, setter, code in _conditions(config):
                for name in names & names_read_by(code):
                    self.readers[name][side][index] = setter

    def seen(self, change: ConfigChange, before: Outline, after: Outline) -> Iterator[str]:
        """Of a change that this job met."""
        yield from (reached := met(before, after))
        if DECIDED not in reached:
            return
        if change.rule:
            was = change.before_rule in before.matched
            now = change.after_rule in after.matched
            side, index = (before, change.before_rule) if change.after_rule is None else (after, change.after_rule)
            if index in side.reached:
                yield TRUE if index in side.matched else FALSE
            if was != now:
                yield FLIPPED + "if"
            if not (was or now):
                return
        yield APPLIED
        for field in change.fields:
            if self._flips(field, before, after):
                yield FLIPPED + field.field
            if field.is_bound and _crosses(change, field, before, after):
                yield CROSSED + field.field
            # A job whose resources change too is grouped under what changed those, so this is no `CAUSE`.
            if differences.differ_in_setting(before, after, field.field):
                yield SHOWN + field.field

    def _flips(self, field: FieldChange, *sides: Outline) -> bool:
        if not field.field.startswith("context."):
            return False
        readers = self.readers.get(field.field.removeprefix("context."), [{}, {}])
        was, now = (_matched_among(held, side) for held, side in zip(readers, sides, strict=True))
        return was != now

    def untried(self, changes: Iterable[ConfigChange], tally: Tally) -> Iterator[Untried]:
        for change in changes:
            seen = tally.seen.get(change.number, set())
            for shortfall, field in self._shortfalls(change, seen):
                at = field.at if field and field.at and field.at.file else change.location
                untried = Untried(change=change.number, shortfall=shortfall, field=field and field.field, **dict(at))
                untried.condition = self._reader_of(field) if field else None
                yield untried

    def _reader_of(self, field: FieldChange) -> Location | None:
        before, after = self.readers.get(field.field.removeprefix("context."), [{}, {}])
        setter = next(iter((after or before).values()), None) if field.field.startswith("context.") else None
        return setter.at("if") if setter else None

    def _shortfalls(self, change: ConfigChange, seen: set[str]) -> Iterator[tuple[Shortfall, FieldChange | None]]:
        if LOSES_ANSWER in seen and CAUSE not in seen:
            yield "no_recorded_answer", None
            return
        if DECIDED not in seen and CAUSE not in seen:
            if not self._is_inert(change):
                yield "undecided" if MET in seen else "not_met", None
            return
        if change.is_beyond_config:
            if change.dispatcher and CAUSE not in seen:
                yield "same_answers", None
            return
        condition = next((field for field in change.fields if field.field == "if"), None)
        if change.rule and (shortfall := _of_condition(change, condition, seen)):
            yield shortfall, condition
            return
        if change.action == "changed":
            yield from self._of_fields(change, seen)
        elif CAUSE not in seen and (change.action == "reordered" or change.fields):
            yield "same_answers", None

    def _of_fields(self, change: ConfigChange, seen: set[str]) -> Iterator[tuple[Shortfall, FieldChange]]:
        is_only_cause = CAUSE in seen and len(change.fields) == 1
        if is_only_cause:
            return
        for field in change.fields:
            if self._reader_of(field):
                if FLIPPED + field.field not in seen:
                    yield "same_truth", field
            elif field.is_bound:
                if CROSSED + field.field not in seen:
                    yield "not_between", field
            elif field.field != "if" and not seen & {CAUSE, SHOWN + field.field} and not self._is_unread(field):
                yield "same_answers", field

    def _is_unread(self, field: FieldChange) -> bool:
        if not field.field.startswith("context."):
            return False
        name = field.field.removeprefix("context.")
        codes = (code for config in self.configs for held in config.definitions for code in code_fields(held))
        return not any(name in code.text for code in codes)

    def _is_inert(self, change: ConfigChange) -> bool:
        """An abstract entry that nothing inherits from has no jobs to try."""
        entries = [config.by_key.get((change.kind, change.key)) for config in self.configs]
        is_abstract = all(entry.abstract for entry in entries if entry) and any(entries)
        return is_abstract and not change.heirs and change.key not in {config.default for config in self.configs}


def _matched_among(rules: dict[int, Definition], side: Outline) -> Counter[tuple[str, str | None]]:
    """In terms that both sides share. A rule without an id can have moved."""
    matched = (rules[index] for index in side.matched if index in rules)
    return Counter((rule.key, rule.rule if rule.named else None) for rule in matched)


def _of_condition(change: ConfigChange, condition: FieldChange | None, seen: set[str]) -> Shortfall | None:
    if not seen & {TRUE, FALSE}:
        return None if CAUSE in seen else "not_met"
    in_force = condition and (condition.before if condition.after is None else condition.after)
    is_constant = condition is not None and not reading.free_names(str(in_force))
    if TRUE not in seen and not is_constant and (condition or APPLIED not in seen):
        return None if CAUSE in seen and FALSE not in seen else "never_true"
    if condition and FALSE not in seen and not is_constant:
        return "never_false"
    if condition and change.action == "changed" and FLIPPED + "if" not in seen and CAUSE not in seen:
        return "same_truth"
    return None


def _crosses(change: ConfigChange, field: FieldChange, before: Outline, after: Outline) -> bool:
    resource = field.field.rpartition("_")[2]
    if "_accepted_" in field.field:
        shifted = set(before.candidates) ^ set(after.candidates)
        asked = dict(zip(RESOURCES, after.asked, strict=False)).get(resource)
        bounds = [bound for bound in (field.before, field.after) if isinstance(bound, int | float)]
        is_between = isinstance(asked, int | float) and (len(bounds) < 2 or min(bounds) <= asked <= max(bounds))
        return is_between and bool(shifted & {change.key, *change.heirs})
    if resource not in RESOURCES:
        return False
    place = RESOURCES.index(resource)
    asked_otherwise = before.asked[place : place + 1] != after.asked[place : place + 1]
    return asked_otherwise or getattr(before, resource) != getattr(after, resource) or before.outcome != after.outcome
