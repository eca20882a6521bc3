"""Compares the routing tables of two configs, and keeps the rows that differ."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from traces.config import reading
from traces.documents.answers import RARE_SUBJECTS, Answer, Tree, Unfollowed
from traces.documents.base import InputError
from traces.documents.changes import ConfigChange
from traces.documents.code import Code, running_code, without_mark
from traces.documents.decision import FAILURES, Question
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool
from traces.engine.client import Engine
from traces.engine.regions import NOT_KNOWN, Region, example_job
from traces.review import answers, unknown_amounts
from traces.review.candidates import BothSides, ask_the_others
from traces.review.causes import AFTER, BEFORE
from traces.review.documents import Tally
from traces.review.missing import Missing
from traces.review.narrowing.code import may_give_tags
from traces.review.past_routing import retry_targets
from traces.review.reach import Reach
from traces.review.row_changes import EFFECTS, ChangedRow, ChangedTools, Difference, Effect
from traces.review.sides import Pair, Sides
from traces.review.untried import Untried
from traces.table import building, cases, words
from traces.table import tools as tool_lists
from traces.table.amounts import at_size
from traces.table.trees import Advance

MOST_FOLDED_ROWS = 5


@dataclass
class Compared:
    tally: Tally = field(default_factory=Tally)
    # A job for each tool and effect. It has no effect yet where only its mapping can tell.
    examples: list[tuple[Job, Effect | None]] = field(default_factory=list)


class _Row(NamedTuple):
    row: ChangedRow
    region: Region  # for its example
    is_listed: bool  # it would be broken, but that the site lists its accounts as test accounts


class _OfTrees(NamedTuple):
    rows: list[_Row]
    unfollowed: list[tuple[Unfollowed, bool]]  # with whether the answer there is undecided
    untried: list[Untried]  # where the two sides cannot be held against each other


class TableComparer:
    def __init__(
        self, pair: Pair, changes: list[ConfigChange], skip_rules: Sequence[str], site: SiteFacts, processes: int = 2
    ) -> None:
        self._pair = pair
        self._sides = Sides(pair, skip_rules)
        self._processes_a_side = max(processes // 2, 1)
        self._changes = changes
        self._skip_rules = skip_rules
        self._site = site
        self._of_other_tools: set[str] = set()
        self._has_other_destinations = any(change.kind == "destinations" for change in changes)
        edited = (change for change in changes if change.action == "changed" and change.rule)
        edited = (change for change in edited if any(one.field == "if" for one in change.fields))
        self._changed_conditions = {name for one in edited for name in (str(one.rule), f"{one.key}:{one.rule}")}
        self._code_at = cache(self._running_at)
        self.reach = Reach(*pair, changes, skip_rules, site)

    def compare(self, tools: Sequence[Tool], advance: Advance = lambda tools: None) -> Compared:
        compared = Compared()
        if not all(engine.tpv.has_adapter for engine in self._pair):
            self._sample(compared, tools)
            advance(len(tools))
        else:
            tested_ids: set[str] = set()
            for tool, found in self._explore(tools, tested_ids, advance):
                self._add(compared, tool, found)
            for tool, found in self._explore(self.reach.named_in_code(tested_ids), set()):
                self._add(compared, tool, found)
            self._try_own_requirements(compared, tools)
            if [tool.id for tool in tools[:1]] == [tool.id for tool in self.reach.tools[:1]]:  # once, if in parts
                self._try_retries(compared)
                self._try_other_ids(compared)
        return compared

    def _try_own_requirements(self, compared: Compared, tools: Sequence[Tool]) -> None:
        """Note a request in a tool's own file that would break its jobs. It is not known which tools make one."""
        broken = _broken(compared.tally)
        asking = self.reach.with_own_requirements([tool for tool in tools if tool_lists.name_of(tool) not in broken])
        for tool, amount in asking:
            for _, found in self._explore([tool], set()):
                if any(one.row.effect == "broken" and one.row.kind != "named" for one in found.rows):
                    untried = Untried(change=0, shortfall="requirement", field=amount, hides_the_change=True)
                    compared.tally.untried[f"requirement {amount}"] = untried.but(tools=[tool_lists.name_of(tool)])
                    return

    def _try_retries(self, compared: Compared) -> None:
        """Compare the tables of each dispatcher that takes failed jobs. Which jobs get there is not known."""
        for name in sorted(retry_targets(self._pair[AFTER]) & {change.dispatcher for change in self._changes}):
            before, after = (engine.dispatcher(name) for engine in self._pair)
            assert before and after, "their files have been compared"
            changes = [change.but(dispatcher=None) for change in self._changes if change.dispatcher == name]
            other = TableComparer((before, after), changes, self._skip_rules, self._site)
            tally = other.compare(other.reach.tools).tally
            if _broken(tally) or any(one.hides_the_change for one in tally.untried.values()):
                untried = Untried(change=changes[0].number, shortfall="resubmit", **dict(changes[0].location))
                compared.tally.untried[f"resubmit {name}"] = untried.but(hides_the_change=True)

    def _try_other_ids(self, compared: Compared) -> None:
        """Note the edited keys that may match tools for which no sample stands, and whether such a tool would break."""
        for key, shortfall, others in () if _broken(compared.tally) else self.reach.keys_for_unknown_tools():
            untried = Untried(change=0, shortfall=shortfall, field=key)
            for tool, found in self._explore(others, set()):
                if any(one.row.effect == "broken" and one.row.kind != "named" for one in found.rows):
                    untried = untried.but(shortfall="overlap", tools=[str(tool.sample_of)], hides_the_change=True)
            compared.tally.untried[f"{shortfall} {key}"] = untried

    def _explore(
        self, tools: Sequence[Tool], tested_ids: set[str], advance: Advance = lambda tools: None
    ) -> Iterator[tuple[Tool, _OfTrees]]:
        before, after = self._pair
        for asked in self.reach.explorations(tools):
            with ThreadPoolExecutor(1) as beside:
                olds = beside.submit(building.in_parallel, before, asked, tested_ids, self._processes_a_side)
                news = building.in_parallel(after, asked, tested_ids, self._processes_a_side, advance)
            known: dict[tuple[int, int], _OfTrees] = {}
            for tool, old, new in zip(asked.tools, olds.result(), news, strict=True):
                if (id(old), id(new)) not in known:
                    known[id(old), id(new)] = self._of_trees(tool, old, new)
                yield tool, known[id(old), id(new)]

    def _of_trees(self, tool: Tool, old: Tree, new: Tree) -> _OfTrees:
        unfollowed: dict[str, tuple[Unfollowed, bool]] = {}
        untried: dict[str, Untried] = {}
        known: dict[tuple[int, int, bool], Difference | None] = {}
        labels: dict[tuple[str, bool], Difference] = {}
        paths: list[tuple[Region, tuple[str, bool] | None]] = []
        missing = Missing(old, new)
        for region, before, after in cases.pairs(old, new):
            doubts = [
                (side.unfollowed, side.outcome == "undecided") for side in (before, after) if side and side.unfollowed
            ]
            others = [(at, False) for side in (before, after) if side for at in side.also_unfollowed]
            unfollowed |= {repr(doubt): doubt for doubt in (*doubts, *others)}
            if before and before.outcome == "scheduled" and not after and (needed := missing.needed_anew(region)):
                untried[repr(needed)] = needed
            if not (before and after):
                continue
            is_listed = bool(self._site.test_accounts) and words.is_of_accounts(region, self._site.test_accounts)
            if (key := (id(before), id(after), is_listed)) not in known:
                known[key] = answers.difference(before, after)
                untried |= {} if is_listed else {repr(one): one for one in answers.untried_anew(before, after)}
                if after.unfollowed and not (is_listed or "amount" in untried):
                    untried |= self._of_other_amounts(example_job(tool, region), before, after, after.unfollowed)
            found = known[key]
            changed = self._changed_conditions if any(at.why in ("code", "input") for at, _ in doubts) else set()
            if found and (rule := _rule_assumed_both_ways(region, self.reach.renamed_rules, changed)):
                unknown = untried.setdefault(rule, self._of_changed_condition(rule, doubts))
                unknown.hides_the_change |= found.effect == "broken"
                continue
            if found and doubts and found.effect != "undecided":
                is_crash = (found.effect, found.after) == ("broken", "error") and not is_listed
                found = self._of_example(example_job(tool, region), found)
                if is_crash and not found and doubts[-1][0].why in ("live", "chance"):  # the example passes over it
                    untried["crash"] = answers.may_crash(doubts[-1][0].location)
            label = None
            if found and found.effect == "undecided":
                may_stop_running = found.before not in FAILURES and found.after in (*FAILURES, "undecided")
                if may_stop_running and doubts and not is_listed:
                    untried["undecided"] = self._untried(doubts[-1][0], []).but(hides_the_change=True)
            elif found:
                label = found.model_dump_json(), found.effect == "broken" and is_listed
                labels[label] = found
            if label or before.outcome == "scheduled":  # other jobs are no exception worth naming
                paths.append((region, label))
        rows = []
        for label, case, region in cases.merged(paths) if labels else ():
            effect = {"effect": "outcome"} if label[1] else {}
            rows.append(_Row(ChangedRow(**dict(case) | dict(labels[label]) | effect), region, label[1]))
        if sum(not one.row.is_folded for one in rows) > 1 and rows[0].row.when == cases.ANY_JOB:
            rows[0].row.when = cases.ORDINARY_JOB
        return _OfTrees(rows, list(unfollowed.values()), list(untried.values()))

    def _of_example(self, job: Job, expected: Difference) -> Difference | None:
        """Where code could not be followed, a difference counts only if a real job shows one."""
        (before,), (after,) = (self._sides.ask(side, [Question(job=job)]) for side in (BEFORE, AFTER))
        sides = BothSides(job, before, after)
        ask_the_others([sides], self._sides.ask)
        found = sides.difference()
        if found and found.amounts:  # they are that one job's, and the row needs those of all
            unknown = {one.resource: one.but(before=NOT_KNOWN, after=NOT_KNOWN, on=[]) for one in found.amounts}
            found.amounts = expected.amounts or list(unknown.values())
        return found

    def _of_changed_condition(self, rule: str, doubts: list[tuple[Unfollowed, bool]]) -> Untried:
        changes = (change for change in self._changes if rule in (change.rule, f"{change.key}:{change.rule}"))
        place = next((dict(change.location) for change in changes), {})
        return self._untried(doubts[0][0] if doubts else Unfollowed(why="live", **place), [])

    def _add(self, compared: Compared, tool: Tool, found: _OfTrees) -> None:
        name = tool_lists.name_of(tool)
        part = Tally(tables=1)
        untried = [one.model_copy(update={"tools": [name]}) for one in found.untried]
        for unfollowed, is_undecided in found.unfollowed:
            untried.append(self._untried(unfollowed, [name]))
            untried[-1].hides_the_change |= unfollowed.why == "live" and is_undecided and self.reach.is_edited(tool)
        for one in sorted(untried, key=lambda one: one.hides_the_change):
            part.untried[f"{one.shortfall} {one.field} {one.place}"] = one
        part.rows = {group.key: group for group in _groups(name, found.rows)}
        if tool.id.lstrip("~") == tool_lists.OTHER_TOOL:
            self._of_other_tools = set(part.rows)
        elif name.startswith("any other "):  # such a kind of tool is named only for what sets it apart
            part.rows = {key: group for key, group in part.rows.items() if key not in self._of_other_tools}
            self._of_other_tools.update(part.rows if tool.uuid and not tool.resources else ())
        leading = [group.rows[0] for group in part.rows.values()]
        for row, region, _ in found.rows:
            if any(row is other for other in leading):
                compared.examples.append((_telling_example(tool, row, region), row.effect))
        compared.tally.merge(part)

    def _untried(self, unfollowed: Unfollowed, tools: list[str]) -> Untried:
        blocks = self._code_at(unfollowed.file, unfollowed.line or 0)
        read = {f"context.{name}" for code in blocks for name in reading.free_names(code.python)}
        read |= {"default_inherits"} if read else set()  # another default entry may give them other values
        if any(may_give_tags(code.text) for code in blocks):
            offered = (one for change in self._changes if change.kind == "destinations" for one in change.fields)
            read |= {one.field for one in offered if one.field.startswith("tags.") and one.after is None}
        spot = self._pair[AFTER].config.spot(unfollowed)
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
        return Untried(
            change=change, shortfall=unfollowed.why, tools=tools, hides_the_change=hides, **dict(unfollowed.location)
        )

    def _running_at(self, file: str | None, line: int) -> list[Code]:
        """Return the new side's code on this line. Conditions are left out, since they are tried both ways."""
        return [
            code
            for definition in self._pair[AFTER].config.definitions
            if definition.file == file and (definition.line or 0) <= line
            for code in running_code(definition)
            if code.field != "if"
            and (code.line(1) or 0) <= line <= (code.line(code.text.rstrip().count("\n") + 1) or 0)
        ]

    def _of_other_amounts(self, job: Job, before: Answer, after: Answer, at: Unfollowed) -> dict[str, Untried]:
        """An example shows one amount only, and the change may leave another with nowhere to run."""
        is_touched = self._has_other_destinations or before.key != after.key
        if not (is_touched and (amount := unknown_amounts.breaking_amount(self._sides, job, before, after))):
            return {}
        untried = Untried(change=0, shortfall="amount", field=amount, hides_the_change=True, **dict(at.location))
        return {"amount": untried}

    def _sample(self, compared: Compared, tools: Sequence[Tool]) -> None:
        """Take the examples of the rows that a TPV which can be looked into has for the same files."""
        examples = {tool.id: [example_job(tool, {})] for tool in tools}
        for engine in self._pair:
            with Engine(engine.files, routing=engine.routing) as bundled:
                try:
                    tables = list(building.tables(bundled, tools, self._skip_rules, fixed=RARE_SUBJECTS))
                except InputError:
                    continue
            for table in tables:
                examples[table.id] += [row.example for row in table.rows if not row.is_folded]
        unique = {job.model_dump_json(): job for jobs in examples.values() for job in jobs}
        compared.examples = [(job, None) for job in unique.values()]
        compared.tally.tables = len(tools)
        compared.tally.untried["version"] = self._untried(Unfollowed(why="version"), [])


def _broken(tally: Tally) -> set[str]:
    return {name for group in tally.rows.values() if group.effect == "broken" for name in group.tools}


def _rule_assumed_both_ways(region: Region, renamed: set[str], changed: set[str]) -> str | None:
    """Return a live rule whose old and new condition may disagree here. Whether they ever do is not known.

    Where only one of the two could be followed, what is assumed of the other one says nothing about it.
    """
    results: dict[str, list[bool]] = defaultdict(list)
    for subject, values in region.items():
        if subject.startswith("rule:"):
            name = subject.removeprefix("rule:").rpartition(":")[0]
            results[name if name in renamed else without_mark(name)].append(values.example)
    for rule, assumed in results.items():
        if len(set(assumed)) > 1 or (len(assumed) == 1 and rule in changed):
            return without_mark(rule)
    return None


def _groups(name: str, rows: list[_Row]) -> Iterator[ChangedTools]:
    """Named accounts get rows of their own only for what happens to nobody else."""
    for effect in EFFECTS:
        own = [found for found in rows if found.row.effect == effect]
        of_others = [found.row for found in own if found.row.kind != "named"]
        if of_others:
            shown = [row for row in of_others if not row.is_folded] or of_others[:MOST_FOLDED_ROWS]
            yield ChangedTools(tools=[name], effect=effect, rows=shown)
        for are_listed in (False, True) if not of_others else (True,):
            if named := [found.row for found in own if found.is_listed == are_listed]:
                accounts = sorted({account for row in named for account in row.accounts})
                yield ChangedTools(
                    tools=[name], effect=effect, rows=named[:1], accounts=accounts, are_test_accounts=are_listed
                )


def _telling_example(tool: Tool, row: ChangedRow, region: Region) -> Job:
    """Two formulas can cross at the size that the example happens to have."""
    job = example_job(tool, region)
    sizes = [job.size_gb * factor for factor in (1, 1.37, 0.61, 13.7, 137)]
    inside = (size for size in sizes if row.from_gb < size < (row.to_gb or math.inf))
    changes = row.amounts[:1]
    telling = (size for size in inside for one in changes if at_size(one.before, size) != at_size(one.after, size))
    size = next(telling, job.size_gb)
    return job if size == job.size_gb else job.with_size(size)


def _holds_line(change: ConfigChange, unfollowed: Unfollowed) -> bool:
    if change.action == "added" and unfollowed.location == change.location:
        return True
    places = ((field.at, str(field.after).count("\n")) for field in change.fields if field.at)
    line = unfollowed.line or 0
    return any(at.file == unfollowed.file and at.line and at.line <= line <= at.line + more for at, more in places)
