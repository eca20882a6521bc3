"""Compares the routing tables of two configs, and keeps the rows that differ."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from traces.documents.answers import RARE_SUBJECTS, Unfollowed
from traces.documents.base import InputError
from traces.documents.changes import ConfigChange
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool
from traces.engine.client import Engine
from traces.engine.regions import Region, example_job
from traces.review.causes import AFTER
from traces.review.documents import Tally
from traces.review.past_routing import retry_targets
from traces.review.reach import Reach
from traces.review.row_changes import EFFECTS, ChangedRow, ChangedTools, Effect
from traces.review.sides import Pair, Sides
from traces.review.tree_diff import FoundRow, TreeComparer, TreeDiff
from traces.review.untried import Untried
from traces.table import building
from traces.table import tools as tool_lists
from traces.table.amounts import at_size
from traces.table.trees import Advance

MOST_FOLDED_ROWS = 8


@dataclass
class Compared:
    tally: Tally = field(default_factory=Tally)
    # A job for each tool and effect. It has no effect yet where only its mapping can tell.
    examples: list[tuple[Job, Effect | None]] = field(default_factory=list)


class TableComparer:
    def __init__(
        self, pair: Pair, changes: list[ConfigChange], skip_rules: Sequence[str], site: SiteFacts, processes: int = 2
    ) -> None:
        self._pair = pair
        self._processes_a_side = max(processes // 2, 1)
        self._changes = changes
        self._skip_rules = skip_rules
        self._site = site
        self._of_other_tools: set[str] = set()
        self.reach = Reach(*pair, changes, skip_rules, site)
        self._trees = TreeComparer(Sides(pair, skip_rules), changes, self.reach.renamed_rules, site.test_accounts)

    def compare(self, tools: Sequence[Tool], advance: Advance = lambda tools: None) -> Compared:
        compared = Compared()
        if not all(engine.tpv.has_adapter for engine in self._pair):
            self._sample(compared, tools)
            advance(len(tools))
            return compared
        tested_ids: set[str] = set()
        for tool, found in self._explore(tools, tested_ids, advance):
            self._add(compared, tool, found)
        for tool, found in self._explore(self.reach.named_in_code(tested_ids), set()):
            self._add(compared, tool, found)
        self._try_own_requirements(compared, tools)
        is_first_part = [tool.id for tool in tools[:1]] == [tool.id for tool in self.reach.tools[:1]]
        if is_first_part:
            self._try_retries(compared)
            if not _broken(compared.tally):
                self._try_other_ids(compared)
        return compared

    def _try_own_requirements(self, compared: Compared, tools: Sequence[Tool]) -> None:
        """Note a request in a tool's own file that would break its jobs. It is not known which tools make one."""
        broken = _broken(compared.tally)
        asking = self.reach.with_own_requirements([tool for tool in tools if tool_lists.name_of(tool) not in broken])
        for tool, amount in asking:
            if any(self._breaking([tool])):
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
        for key in self.reach.untried_parents():
            compared.tally.untried[f"abstract {key}"] = Untried(change=0, shortfall="abstract", field=key)
        for key, others in self.reach.edited_broad_keys():
            untried = Untried(change=0, shortfall="sample", field=key)
            for tool in self._breaking(others):
                untried = untried.but(shortfall="overlap", tools=[str(tool.sample_of)], hides_the_change=True)
            compared.tally.untried[f"sample {key}"] = untried

    def _breaking(self, tools: Sequence[Tool]) -> Iterator[Tool]:
        """Yield the tools whose jobs would break, and not only those of named accounts."""
        for tool, found in self._explore(tools, set()):
            if any(one.row.effect == "broken" and one.row.kind != "named" for one in found.rows):
                yield tool

    def _explore(
        self, tools: Sequence[Tool], tested_ids: set[str], advance: Advance = lambda tools: None
    ) -> Iterator[tuple[Tool, TreeDiff]]:
        before, after = self._pair
        for asked in self.reach.explorations(tools):
            with ThreadPoolExecutor(1) as beside:
                olds = beside.submit(building.in_parallel, before, asked, tested_ids, self._processes_a_side)
                news = building.in_parallel(after, asked, tested_ids, self._processes_a_side, advance)
            known: dict[tuple[int, int], TreeDiff] = {}
            for tool, old, new in zip(asked.tools, olds.result(), news, strict=True):
                if (id(old), id(new)) not in known:
                    known[id(old), id(new)] = self._trees.compare(tool, old, new)
                yield tool, known[id(old), id(new)]

    def _add(self, compared: Compared, tool: Tool, found: TreeDiff) -> None:
        name = tool_lists.name_of(tool)
        part = Tally(tables=1)
        untried = [one.but(tools=[name]) for one in found.untried.values()]
        for unfollowed, is_undecided in found.unfollowed.values():
            untried.append(self._trees.untried(unfollowed).but(tools=[name]))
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
        compared.tally.untried["version"] = self._trees.untried(Unfollowed(why="version"))


def _broken(tally: Tally) -> set[str]:
    return {name for group in tally.rows.values() if group.effect == "broken" for name in group.tools}


def _groups(name: str, rows: list[FoundRow]) -> Iterator[ChangedTools]:
    """Named accounts get rows of their own only for what happens to nobody else."""
    for effect in EFFECTS:
        own = [found for found in rows if found.row.effect == effect]
        of_others = [found.row for found in own if found.row.kind != "named"]
        if of_others:
            shown = [row for row in of_others if not row.is_folded] or _some_of_each_case(of_others)
            yield ChangedTools(tools=[name], effect=effect, rows=shown)
        for are_listed in (False, True) if not of_others else (True,):
            if named := [found.row for found in own if found.is_listed == are_listed]:
                accounts = sorted({account for row in named for account in row.accounts})
                yield ChangedTools(
                    tools=[name], effect=effect, rows=named[:1], accounts=accounts, are_test_accounts=are_listed
                )


def _some_of_each_case(rows: list[ChangedRow]) -> list[ChangedRow]:
    """Keep a few rows, so that the sizes of one case do not crowd out another case."""
    first_of_case: dict[str, int] = {}
    for place, row in enumerate(rows):
        first_of_case.setdefault(row.without_size, place)
    firsts = list(first_of_case.values())
    others = [place for place in range(len(rows)) if place not in firsts]
    return [rows[place] for place in sorted([*firsts, *others][:MOST_FOLDED_ROWS])]


def _telling_example(tool: Tool, row: ChangedRow, region: Region) -> Job:
    """Two formulas can cross at the size that the example happens to have."""
    job = example_job(tool, region)
    sizes = [job.size_gb * factor for factor in (1, 1.37, 0.61, 13.7, 137)]
    inside = (size for size in sizes if row.from_gb < size < (row.to_gb or math.inf))
    changes = row.amounts[:1]
    telling = (size for size in inside for one in changes if at_size(one.before, size) != at_size(one.after, size))
    size = next(telling, job.size_gb)
    return job if size == job.size_gb else job.with_size(size)
