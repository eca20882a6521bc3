"""Explores the parts of the routing tables that lint reads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from traces.config.mentions import definitions_of
from traces.documents.answers import VERSION_KEYS, Answer, Exploration
from traces.documents.decision import Outline, Question
from traces.documents.job import Job, Tool, User, tool_family
from traces.engine.client import Engine
from traces.engine.regions import Region, example_job, in_version_of
from traces.lint.survey import ALL_BUT_THE_USER, NEVER_VARIED, Fixed, code_in, not_read_by, own_code, own_entries
from traces.table import cases
from traces.table import tools as tool_lists

# A config in which more tools than this have one fault has a general fault, which the first few show.
MAX_FOLLOWED_UP = 50
_MOST_HANGS = 2
_MOST_PATHS = 100  # for one tool. A formula that rounds the input size has a path for each step.
_MOST_REPRESENTATIVES = 6


@dataclass(eq=False)
class Path:
    """One way through the config, with the tools that share it."""

    tools: list[Tool]
    region: Region
    answer: Answer

    @cached_property
    def job(self) -> Job:
        return example_job(self.tools[0], self.region)

    def job_of(self, tool_id: str) -> Job:
        return in_version_of(self.job, next(tool for tool in self.tools if tool.id == tool_id))

    @property
    def is_of_ordinary_user(self) -> bool:
        return self.job.user == User()

    @property
    def guesses_parameters(self) -> bool:
        """Return whether code that could not be followed was given a parameter that no real job may have."""
        return bool(self.answer.unfollowed and self.job.params)

    @property
    def assumes_a_match(self) -> bool:
        return any(self.job.facts.rules.values())

    @property
    def is_sure(self) -> bool:
        """Return whether any ordinary user can send its example."""
        return self.is_of_ordinary_user and not (self.assumes_a_match or self.guesses_parameters)

    @property
    def has_hung(self) -> bool:
        return bool(self.answer.unfollowed and self.answer.unfollowed.why == "stopped")


class Survey:
    def __init__(
        self, engine: Engine, is_ours: Callable[[Job], bool], installed: Sequence[str], only: Collection[str] | None
    ) -> None:
        """`is_ours` tells whether the job_conf gives a job to this engine's files. `only` is as for `findings`."""
        self.engine = engine
        self.config = config = engine.config
        self._is_ours = is_ours
        self._hangs = 0
        self._tested_ids: set[str] = set()
        self.untried = 0  # tools, since code hung too often
        self.reading_history: list[Path] = []
        self.matched_rules: set[int] = set()

        known = tool_lists.for_each_entry([engine], map(tool_lists.in_any_version, installed))
        tools = [tool for tool in known if only is None or tool_family(tool.id) in only]
        tools = [tool for tool in tools if not tool.resources]  # whose float cores would not be the config's fault
        code = own_code(config, tools)
        # Code may take a version apart in ways that cannot be followed, so each installed one is tried.
        by_version = {
            tool_family(name): text for name, text in code.items() if "tool.version" in text or "tool.id" in text
        }
        for name in installed:
            if name not in code and tool_family(name) in by_version:
                code[name] = by_version[tool_family(name)]
                tools.append(Tool.by_id(name))
        self.of_tools = self.explore((tool, not_read_by(code[tool.id])) for tool in tools)
        self.tools = {tool.id: tool for path in self.of_tools for tool in path.tools}
        self.own_entries = own_entries(config, self.tools.values())
        self.paths_of: dict[str, list[Path]] = defaultdict(list)
        for path in self.of_tools:
            for tool in path.tools:
                self.paths_of[tool.id].append(path)

        # The code of the default entry, roles, users and destinations is the same for all tools, so a few try it.
        general = [tool_lists.other_tools()[0], *tool_lists.named_in_code(self._tested_ids, known, [config])]
        self.of_everyone = self.explore(((tool, NEVER_VARIED) for tool in general), 20 * _MOST_PATHS)
        self.paths = self.of_tools + self.of_everyone
        self.paths += self.explore((tool, ALL_BUT_THE_USER) for tool in self._representatives(tools))
        self.paths += self.explore(self._for_destinations())

    def explore(self, wanted: Iterable[tuple[Tool, Fixed]], most: int = _MOST_PATHS) -> list[Path]:
        """Explore each tool with those subjects fixed. Give up on a config whose code hangs again and again."""
        shares: dict[Fixed, list[Tool]] = defaultdict(list)
        for tool, fixed in wanted:
            if self._is_ours(Job(tool=tool)):
                shares[fixed].append(tool)
        paths = []
        for fixed, tools in shares.items():
            asked = Exploration(tools=tools, fixed=[*fixed, VERSION_KEYS], most_paths=most)
            trees = self.engine.explore(asked, self._tested_ids, self.matched_rules)
            self.untried += len(tools)
            while self._hangs < _MOST_HANGS and (explored := next(trees, None)):
                sharing = [tools[place] for place in explored[0]]
                found = [Path(sharing, *leaf) for leaf in cases.leaves(explored[1], {})]
                found.sort(key=lambda path: sum(not values.is_usual for values in path.region.values()))
                self._hangs += any(path.has_hung for path in found)
                self.untried -= len(sharing)
                paths += found
                if "history" not in fixed:
                    self.reading_history += [path for path in found[:MAX_FOLLOWED_UP] if not path.has_hung]
        return paths

    def up_to_candidates(self, jobs: Iterable[Job]) -> list[Outline]:
        """Have TPV match these jobs with destinations, and stop before it ranks them."""
        return list(self.engine.outline([Question(job=job, stop_at_candidates=True) for job in jobs]))

    def _representatives(self, tools: list[Tool]) -> list[Tool]:
        """Return tools with different tags, to try with every role and user."""
        by_tags: dict[str, Tool] = {}
        for tool in tools:
            if len(by_tags) < _MOST_REPRESENTATIVES and (entry := self.own_entries.get(tool.id)):
                by_tags.setdefault(self.config.tags(entry).model_dump_json(), tool)
        return list(by_tags.values())

    def _for_destinations(self) -> Iterator[tuple[Tool, Fixed]]:
        """Yield a tool for each destination that only some tools reach, to vary what the destination's code reads."""
        reached = {name for path in self.of_everyone for name in path.answer.candidates}
        fitting = {name: path.tools[0] for path in reversed(self.paths) for name in path.answer.candidates}
        wanted = {}
        for entry in self.config.destinations:
            if entry.key in fitting and entry.key not in reached:
                fixed = not_read_by(code_in(definitions_of(self.config, [entry])))
                wanted[fitting[entry.key].id, fixed] = (fitting[entry.key], fixed)
        yield from wanted.values()
