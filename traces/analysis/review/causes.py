"""Tries a job's possible causes one by one: each change alone is taken back, or alone is made."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from traces.analysis.review import differences
from traces.documents.decision import Edit, Outline, Question
from traces.documents.job import Job
from traces.documents.review import ConfigChange

Side = Literal[0, 1]
BEFORE: Side = 0
AFTER: Side = 1
Ask = Callable[[Side, list[Question]], list[Outline]]


def _edits(change: ConfigChange, side: Side) -> list[Edit] | None:
    """What makes this side like the other in this one change. None where that takes loading another config."""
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


def _tries(job: Job, changes: Sequence[ConfigChange], side: Side) -> Iterator[tuple[ConfigChange, Question]]:
    for change in changes:
        if edits := _edits(change, side):
            yield change, Question(job=job, edits=edits)


def confirmed(job: Job, changes: Sequence[ConfigChange], sides: Sequence[Outline], ask: Ask) -> tuple[list[int], bool]:
    """The numbers of the changes that make a difference to this job, and whether each of them could be tried."""
    tried: set[int] = set()
    guilty: set[int] = set()
    has_left = sides[BEFORE].outcome == "scheduled" and (
        sides[AFTER].outcome != "scheduled" or sides[BEFORE].destination_key != sides[AFTER].destination_key
    )
    for side in (AFTER, BEFORE):
        # Other params in a place that the job leaves do not tell why it leaves.
        differ = differences.differ_in_placement if has_left and side == BEFORE else differences.differ
        # Of two changes that would each be enough, taking one back shows nothing. Making one alone does.
        tries = list(_tries(job, [change for change in changes if change.number not in guilty], side))
        answers = ask(side, [question for _, question in tries]) if tries else []
        for (change, _), answer in zip(tries, answers, strict=True):
            tried.add(change.number)
            if differ(answer, sides[side]):
                guilty.add(change.number)
    untried = {change.number for change in changes} - tried
    if not guilty and not untried:
        return sorted(tried), False
    return sorted(guilty | untried), not untried or (len(untried) == 1 and not guilty)
