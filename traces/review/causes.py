"""Tries a job's possible causes one by one: each change alone is taken back, or alone is made."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from traces.documents.changes import ConfigChange
from traces.documents.decision import Edit, Outline, Question
from traces.review import differences
from traces.review.row_changes import Effect

Side = Literal[0, 1]
BEFORE: Side = 0
AFTER: Side = 1
Ask = Callable[[Side, list[Question]], list[Outline]]


def _edits(change: ConfigChange, side: Side) -> list[Edit] | None:
    """Return the edits that make this side like the other in this one change, or None if that takes loading another
    config.
    """
    if change.kind == "job_conf" or change.dispatcher or change.action == "reordered":
        return None
    rule = (change.before_rule, change.after_rule)[side]
    where = {"kind": change.kind, "key": change.key, "rule": rule, "with_heirs": True}
    if change.action != "changed":
        has_it = (change.action == "added") == (side == AFTER)
        return [Edit.model_validate(where | {"field": ""})] if has_it and (change.rule or not change.heirs) else None
    if any(field.field.startswith(("order of", "oversize", "resource_pool")) for field in change.fields):
        return None
    values = ((field.field, (field.after, field.before)[side]) for field in change.fields)
    return [Edit.model_validate(where | {"field": name, "value": value}) for name, value in values]


def _tries(question: Question, changes: Sequence[ConfigChange], side: Side) -> Iterator[tuple[ConfigChange, Question]]:
    for change in changes:
        if edits := _edits(change, side):
            yield change, Question(job=question.job, only=question.only, edits=edits)


class Confirmed(NamedTuple):
    causes: list[int]  # the numbers of the changes that bring about the job's effect
    is_certain: bool  # each of them could be tried
    made_a_difference: list[int]  # of any kind
    none_has_a_part: bool = False  # on its own


def confirmed(
    question: Question, changes: Sequence[ConfigChange], sides: Sequence[Outline], effect: Effect, ask: Ask
) -> Confirmed:
    tried: set[int] = set()
    guilty: set[int] = set()
    felt: set[int] = set()
    for side in (AFTER, BEFORE):
        # Of two changes that would each be enough, taking one back shows nothing. Making one alone does.
        tries = list(_tries(question, [change for change in changes if change.number not in guilty], side))
        answers = ask(side, [asked for _, asked in tries]) if tries else []
        for (change, _), answer in zip(tries, answers, strict=True):
            tried.add(change.number)
            if differences.differ_in(effect, answer, sides[side]):
                guilty.add(change.number)
            if side == AFTER and differences.differ(answer, sides[side]):
                felt.add(change.number)
    untried = {change.number for change in changes} - tried
    if not guilty and not untried:
        return Confirmed(sorted(tried), False, sorted(felt), none_has_a_part=True)
    is_certain = not untried or (len(untried) == 1 and not guilty)
    return Confirmed(sorted(guilty | untried), is_certain, sorted(felt))
