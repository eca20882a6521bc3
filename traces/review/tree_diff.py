"""Walks the old and the new tree of a tool together, and finds the rows that differ and what stays untried."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from traces.config import reading
from traces.documents.answers import Answer, Tree, Unfollowed
from traces.documents.changes import ConfigChange
from traces.documents.code import Code, running_code, without_mark
from traces.documents.decision import FAILURES, Question
from traces.documents.job import Tool
from traces.engine.regions import NOT_KNOWN, Region, example_job
from traces.review import answers, missing, unknown_amounts
from traces.review.candidates import BothSides, ask_the_others
from traces.review.causes import AFTER, BEFORE
from traces.review.narrowing.code import may_give_tags
from traces.review.row_changes import ChangedRow, Difference
from traces.review.sides import Sides
from traces.review.untried import Untried
from traces.table import cases, words


class FoundRow(NamedTuple):
    row: ChangedRow
    region: Region  # for its example
    is_listed: bool  # it would be broken, but that the site lists its accounts as test accounts


@dataclass
class TreeDiff:
    rows: list[FoundRow] = field(default_factory=list)
    unfollowed: dict[str, tuple[Unfollowed, bool]] = field(default_factory=dict)  # true if the answer is undecided
    untried: dict[str, Untried] = field(default_factory=dict)  # where the two sides cannot be held against each other


class _Jobs(NamedTuple):
    """A set of jobs that has one answer on each side."""

    tool: Tool
    region: Region
    before: Answer
    after: Answer
    are_listed: bool  # they are those of test accounts
    doubts: list[Unfollowed]  # the code on each side that could not be followed


class TreeComparer:
    def __init__(self, sides: Sides, changes: list[ConfigChange], renamed_rules: set[str], accounts: list[str]) -> None:
        self._sides = sides
        self._changes = changes
        self._renamed_rules = renamed_rules
        self._test_accounts = accounts
        rules = (change for change in changes if change.action == "changed" and change.rule)
        edited = (change for change in rules if any(one.field == "if" for one in change.fields))
        self._changed_conditions = {name for one in edited for name in (str(one.rule), f"{one.key}:{one.rule}")}
        self._code_at = cache(self._running_at)

    def compare(self, tool: Tool, old: Tree, new: Tree) -> TreeDiff:
        diff = TreeDiff()
        known: dict[tuple[int, int, bool], Difference | None] = {}  # many sets of jobs have the same two answers
        labels: dict[tuple[str, bool], Difference] = {}
        paths: list[tuple[Region, tuple[str, bool] | None]] = []
        for region, before, after in cases.pairs(old, new):
            diff.unfollowed |= _unfollowed_in([side for side in (before, after) if side])
            if not (before and after):
                if before and before.outcome == "scheduled" and (needed := missing.needed_anew(old, new, region)):
                    diff.untried[repr(needed)] = needed
                continue
            are_listed = bool(self._test_accounts) and words.is_of_accounts(region, self._test_accounts)
            doubts = [side.unfollowed for side in (before, after) if side.unfollowed]
            jobs = _Jobs(tool, region, before, after, are_listed, doubts)
            if (key := (id(before), id(after), are_listed)) not in known:
                known[key] = answers.difference(before, after)
                if not are_listed:
                    self._note_new_risks(diff, jobs)
            if (found := known[key]) and (rule := self._rule_in_doubt(jobs)):
                untried = diff.untried.setdefault(rule, self._of_changed_condition(rule, doubts))
                untried.hides_the_change |= found.effect == "broken"
            elif found and (found := self._confirmed(diff, jobs, found)):
                label = found.model_dump_json(), found.effect == "broken" and are_listed
                labels[label] = found
                paths.append((region, label))
            elif before.outcome == "scheduled":  # other jobs are no exception worth naming
                paths.append((region, None))
        for label, case, region in cases.merged(paths) if labels else ():
            effect = {"effect": "outcome"} if label[1] else {}
            diff.rows.append(FoundRow(ChangedRow(**dict(case) | dict(labels[label]) | effect), region, label[1]))
        if sum(not one.row.is_folded for one in diff.rows) > 1 and diff.rows[0].row.when == cases.ANY_JOB:
            diff.rows[0].row.when = cases.ORDINARY_JOB
        return diff

    def _note_new_risks(self, diff: TreeDiff, jobs: _Jobs) -> None:
        """Note the live blocks that may now crash, and an amount other than the example's that could no longer run."""
        before, after = jobs.before, jobs.after
        diff.untried |= {repr(one): one for one in answers.untried_anew(before, after)}
        if not after.unfollowed or "amount" in diff.untried:
            return
        if before.key == after.key and not any(change.kind == "destinations" for change in self._changes):
            return
        job = example_job(jobs.tool, jobs.region)
        if amount := unknown_amounts.breaking_amount(self._sides, job, before, after):
            place = dict(after.unfollowed.location)
            diff.untried["amount"] = Untried(change=0, shortfall="amount", field=amount, hides_the_change=True, **place)

    def _rule_in_doubt(self, jobs: _Jobs) -> str | None:
        """Return a live rule whose old and new condition may disagree here. Whether they ever do is not known.

        Where only one of the two could be followed, what is assumed of the other one says nothing about it.
        """
        results: dict[str, list[bool]] = defaultdict(list)
        for subject, values in jobs.region.items():
            if subject.startswith("rule:"):
                name = subject.removeprefix("rule:").rpartition(":")[0]
                results[name if name in self._renamed_rules else without_mark(name)].append(values.example)
        is_unfollowed = any(doubt.why in ("code", "input") for doubt in jobs.doubts)
        for rule, assumed in results.items():
            if len(set(assumed)) > 1 or (len(assumed) == 1 and is_unfollowed and rule in self._changed_conditions):
                return without_mark(rule)
        return None

    def _of_changed_condition(self, rule: str, doubts: list[Unfollowed]) -> Untried:
        changes = (change for change in self._changes if rule in (change.rule, f"{change.key}:{change.rule}"))
        place = next((dict(change.location) for change in changes), {})
        return self.untried(doubts[0] if doubts else Unfollowed(why="live", **place))

    def _confirmed(self, diff: TreeDiff, jobs: _Jobs, expected: Difference) -> Difference | None:
        """Return the difference if it is known to hold. If it is not, note whether the jobs may stop running."""
        if not jobs.doubts:
            return None if expected.effect == "undecided" else expected
        found = expected if expected.effect == "undecided" else self._of_example(jobs, expected)
        if found and found.effect != "undecided":
            return found
        doubt = jobs.doubts[-1]
        is_passed_over = not found and doubt.why in ("live", "chance")  # the example did not run that code
        if is_passed_over and (expected.effect, expected.after) == ("broken", "error") and not jobs.are_listed:
            diff.untried["crash"] = answers.may_crash(doubt.location)
        if found and found.before not in FAILURES and found.after in (*FAILURES, "undecided") and not jobs.are_listed:
            diff.untried["undecided"] = self.untried(doubt).but(hides_the_change=True)
        return None

    def _of_example(self, jobs: _Jobs, expected: Difference) -> Difference | None:
        """Where code could not be followed, a difference counts only if a real job shows one."""
        job = example_job(jobs.tool, jobs.region)
        (before,), (after,) = (self._sides.ask(side, [Question(job=job)]) for side in (BEFORE, AFTER))
        sides = BothSides(job, before, after)
        ask_the_others([sides], self._sides.ask)
        found = sides.difference()
        if found and found.amounts:  # they are that one job's, and the row needs those of all
            unknown = {one.resource: one.but(before=NOT_KNOWN, after=NOT_KNOWN, on=[]) for one in found.amounts}
            found.amounts = expected.amounts or list(unknown.values())
        return found

    def untried(self, unfollowed: Unfollowed) -> Untried:
        """Say which change bears on code that could not be followed, and whether its effect is hidden."""
        blocks = self._code_at(unfollowed.file, unfollowed.line or 0)
        read = {f"context.{name}" for code in blocks for name in reading.free_names(code.python)}
        read |= {"default_inherits"} if read else set()  # another default entry may give them other values
        if any(may_give_tags(code.text) for code in blocks):
            offered = (one for change in self._changes if change.kind == "destinations" for one in change.fields)
            read |= {one.field for one in offered if one.field.startswith("tags.") and one.after is None}
        spot = self._sides.pair[AFTER].config.spot(unfollowed)
        executed_in = (spot.definition.kind, spot.definition.key) if spot and spot.field == "execute" else None
        bearing = (
            change
            for change in self._changes
            if _holds_line(change, unfollowed)
            or any(one.field in read for one in change.fields)
            or (change.action == "added" and not change.rule and (change.kind, change.key) == executed_in)
        )
        change = next((change.number for change in bearing), 0)
        may_do_anything = unfollowed.why in ("code", "input") or (unfollowed.why == "chance" and bool(executed_in))
        hides = unfollowed.why in ("paths", "stopped") or (bool(change) and may_do_anything)
        return Untried(change=change, shortfall=unfollowed.why, hides_the_change=hides, **dict(unfollowed.location))

    def _running_at(self, file: str | None, line: int) -> list[Code]:
        """Return the new side's code on this line. Conditions are left out, since they are tried both ways."""
        return [
            code
            for definition in self._sides.pair[AFTER].config.definitions
            if definition.file == file and (definition.line or 0) <= line
            for code in running_code(definition)
            if code.field != "if"
            and (code.line(1) or 0) <= line <= (code.line(code.text.rstrip().count("\n") + 1) or 0)
        ]


def _unfollowed_in(sides: list[Answer]) -> dict[str, tuple[Unfollowed, bool]]:
    places = [(side.unfollowed, side.outcome == "undecided") for side in sides if side.unfollowed]
    places += [(at, False) for side in sides for at in side.also_unfollowed]
    return {repr(place): place for place in places}


def _holds_line(change: ConfigChange, unfollowed: Unfollowed) -> bool:
    if change.action == "added" and unfollowed.location == change.location:
        return True
    places = ((field.at, str(field.after).count("\n")) for field in change.fields if field.at)
    line = unfollowed.line or 0
    return any(at.file == unfollowed.file and at.line and at.line <= line <= at.line + more for at, more in places)
