"""Makes the routing table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from traces.documents.answers import Answer, Exploration, Fork, Tree
from traces.documents.base import bad_input
from traces.documents.conditions import Test
from traces.documents.job import Tool
from traces.engine.client import Engine
from traces.engine.regions import example_job, in_version_of
from traces.table import cases
from traces.table import tools as tool_lists
from traces.table.documents import Row, ToolTable
from traces.table.trees import Advance, trees_of

_TOOLS_WORTH_A_PROCESS = 50


def tables(
    engine: Engine,
    tools: Sequence[Tool],
    skip_rules: Sequence[str] = (),
    *,
    fixed: Sequence[str] = (),
    params: Sequence[str] = (),
    adds_tools: bool = False,
    tested_ids: set[str] | None = None,
    processes: int = 1,
    advance: Advance = lambda tools: None,
) -> Iterator[ToolTable]:
    """Explore these tools, and then yield their tables. `fixed` and `params` are as in `Exploration`.

    `adds_tools` also gives a table to each other tool that the config's code looks for. `tested_ids` gets the
    texts that it looks for.
    """
    if not engine.tpv.has_adapter:
        raise bad_input(f"TPV {engine.tpv.label} cannot be looked into, so it has no routing table. 3.1 to 3.3 can.")
    listed = list(tools)
    old_tools = _without_galaxys_python(listed)
    explored = [*listed, *old_tools.values()]
    asked = Exploration(tools=explored, skip_rules=list(skip_rules), fixed=list(fixed), tries_missing=not fixed)
    asked.params = list(params)
    asked.watched = [f"params.{name}" for name in params]
    tested_ids = set() if tested_ids is None else tested_ids
    found = in_parallel(engine, asked, tested_ids, processes, advance)
    trees = found[: len(listed)]
    for place, without in zip(old_tools, found[len(listed) :], strict=True):
        if _answer_keys(without) != _answer_keys(trees[place]):
            trees[place] = Fork(Test("galaxy_python", "true"), trees[place], without)
    if adds_tools and (more := tool_lists.named_in_code(tested_ids, listed, engine.config.with_others)):
        trees += trees_of(engine, asked.model_copy(update={"tools": more}), set())
        listed = [*listed, *more]
    return _tables(listed, trees)


def count_of(tools: Sequence[Tool]) -> int:
    """Return how many tools `advance` will be told of."""
    return len(tools) + len(_without_galaxys_python(tools))


def _without_galaxys_python(tools: Sequence[Tool]) -> dict[int, Tool]:
    """Galaxy's list of the old tools that need its Python changes with its version, and a job may say otherwise."""
    return {
        place: tool.model_copy(update={"requires_galaxy_python_environment": False})
        for place, tool in enumerate(tools)
        if tool.type == "default"
        and tool.requires_galaxy_python_environment
        and Tool.by_id(tool.id, tool.version).requires_galaxy_python_environment
    }


def _answer_keys(tree: Tree) -> list[str]:
    return [answer.key for _, answer in cases.leaves(tree, {})]


def _tables(tools: list[Tool], trees: list[Tree]) -> Iterator[ToolTable]:
    uses = Counter(map(id, trees))
    made: dict[int, ToolTable] = {}
    for tool, tree in zip(tools, trees, strict=True):
        if id(tree) not in made:
            made[id(tree)] = _table(tool, tree)
        uses[id(tree)] -= 1
        table = made[id(tree)] if uses[id(tree)] else made.pop(id(tree))
        rows = [row.model_copy(update={"example": in_version_of(row.example, tool)}) for row in table.rows]
        yield table.model_copy(update={"id": tool.id, "name": tool_lists.name_of(tool), "rows": rows})


def in_parallel(
    engine: Engine, asked: Exploration, tested_ids: set[str], processes: int, advance: Advance = lambda tools: None
) -> list[Tree]:
    """Neighbours in a config are often alike and then share their work, so each process gets runs of them."""
    count = min(processes, 1 + len(asked.tools) // _TOOLS_WORTH_A_PROCESS)
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(count))
        engines = [engine, *(stack.enter_context(engine.twin()) for _ in range(count - 1))]
        run = min(25, 1 + len(asked.tools) // (2 * count))
        shares = [[n for n in range(len(asked.tools)) if n // run % count == turn] for turn in range(count)]

        def explore(engine: Engine, places: list[int]) -> list[Tree]:
            share = asked.model_copy(update={"tools": [asked.tools[place] for place in places]})
            return trees_of(engine, share, tested_ids, advance)

        found = zip(shares, threads.map(explore, engines, shares), strict=True)
        trees = {place: tree for places, part in found for place, tree in zip(places, part, strict=True)}
    return [trees[place] for place in range(len(trees))]


def _table(tool: Tool, tree: Tree) -> ToolTable:
    paths = list(cases.leaves(tree, {}))
    answers: dict[str, Answer] = {answer.key: answer for _, answer in paths}
    rows = []
    for key, case, region in cases.merged((region, answer.key) for region, answer in paths):
        told = {name: value for name, value in answers[key] if name in Row.model_fields}
        rows.append(Row.model_construct(**dict(case), **told, example=example_job(tool, region)))
    if len(rows) > 1 and rows[0].when == cases.ANY_JOB:
        rows[0].when = cases.ORDINARY_JOB
    unfollowed = {
        repr(at): at for answer in answers.values() for at in (answer.unfollowed, *answer.also_unfollowed) if at
    }
    return ToolTable(id=tool.id, name="", complete=not unfollowed, unfollowed=list(unfollowed.values()), rows=rows)
