"""Reads routing tables for lint, and follows up the jobs that crash or that no destination takes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from traces.config.mentions import definitions_of
from traces.documents.answers import Answer, Exploration
from traces.documents.decision import Question
from traces.documents.findings import Finding, Mistake
from traces.documents.job import Job, Tool, User, tool_family, tool_name
from traces.documents.sentences import Several
from traces.documents.trace import Trace
from traces.engine.client import Engine
from traces.engine.regions import Region, example_job, in_version_of
from traces.explain import misses, routes
from traces.lint.crashes import Crash, Tried
from traces.lint.order import SameGoesFor
from traces.lint.survey import ALL_BUT_THE_USER, NEVER_VARIED, Fixed, Survey, code_in, not_read_by
from traces.lint.unplaced import LintCutShort, ProbeUnplaced, ToolUnplaced
from traces.table import cases, words
from traces.table import tools as tool_lists
from traces.workflows import explaining

# A config in which more tools than this have one fault has a general fault, which the first few show.
MAX_FOLLOWED_UP = 50
_MOST_HANGS = 2
_MOST_PATHS = 100  # for one tool. A formula that rounds the input size has a path for each step.
_UNPLACED = ("unplaced", "undecided", "error")


@dataclass
class Path:
    """One way through the config, with the tools that share it."""

    tools: list[Tool]
    region: Region
    answer: Answer

    @cached_property
    def job(self) -> Job:
        return example_job(self.tools[0], self.region)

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


class Surveyor:
    def __init__(
        self, engine: Engine, is_ours: Callable[[Job], bool], installed: Sequence[str], only: Collection[str] | None
    ) -> None:
        """`is_ours` tells whether the job_conf gives a job to this engine's files. `only` is as for `findings`."""
        self.engine = engine
        self.config = engine.config
        self.is_ours = is_ours
        self.survey = Survey(self.config)
        self._hangs = 0
        self._reading_history: list[Path] = []
        self._unplaced: list[Job] = []
        self._left = Counter[str]()  # how many were left undone, by the limit that was reached
        self._tested_ids: set[str] = set()
        self.matched_rules: set[int] = set()
        tools = tool_lists.every_tool([engine], map(tool_lists.in_any_version, installed))
        known = tools
        tools = [tool for tool in tools if only is None or tool_family(tool.id) in only]
        tools = [tool for tool in tools if not tool.resources]  # whose float cores would not be the config's fault
        code = {tool.id: self.survey.own_code(tool) for tool in tools}
        # Code may take a version apart in ways that cannot be followed, so each installed one is tried.
        by_version = {
            tool_family(name): text for name, text in code.items() if "tool.version" in text or "tool.id" in text
        }
        for name in installed:
            if name not in code and tool_family(name) in by_version:
                code[name] = by_version[tool_family(name)]
                tools.append(Tool.by_id(name))
        self._tools = {tool.id: tool for tool in tools}
        self.of_tools = self._paths((tool, not_read_by(code[tool.id])) for tool in tools)
        # The code of the default entry, roles, users and destinations is the same for all tools, so a few try it.
        general = [tool_lists.other_tools()[0], *tool_lists.named_in_code(self._tested_ids, known, [self.config])]
        self.of_everyone = self._paths(((tool, NEVER_VARIED) for tool in general), 20 * _MOST_PATHS)
        self.paths = self.of_tools + self.of_everyone
        tools = [tool for tool in tools if is_ours(Job(tool=tool))]
        self.paths += self._paths((tool, ALL_BUT_THE_USER) for tool in self.survey.representatives(tools))
        self.paths += self._paths(self._for_destinations(self.of_everyone))

    def _paths(self, wanted: Iterable[tuple[Tool, Fixed]], most: int = _MOST_PATHS) -> list[Path]:
        """Explore each tool with those subjects fixed. Give up on a config whose code hangs again and again."""
        shares: dict[Fixed, list[Tool]] = defaultdict(list)
        for tool, fixed in wanted:
            if self.is_ours(Job(tool=tool)):
                shares[fixed].append(tool)
        paths = []
        for fixed, tools in shares.items():
            asked = Exploration(tools=tools, fixed=list(fixed), most_paths=most)
            trees = self.engine.explore(asked, self._tested_ids, self.matched_rules)
            self._left["hangs"] += len(tools)
            while self._hangs < _MOST_HANGS and (explored := next(trees, None)):
                sharing = [tools[place] for place in explored[0]]
                found = [Path(sharing, *leaf) for leaf in cases.leaves(explored[1], {})]
                found.sort(key=lambda path: sum(not values.is_usual for values in path.region.values()))
                self._hangs += any(_has_hung(path.answer) for path in found)
                self._left["hangs"] -= len(sharing)
                paths += found
                if "history" not in fixed:
                    self._reading_history += [path for path in found[:MAX_FOLLOWED_UP] if not _has_hung(path.answer)]
        return paths

    def _for_destinations(self, general: list[Path]) -> Iterator[tuple[Tool, Fixed]]:
        """Yield a tool for each destination that only some tools reach, to vary what the destination's code reads."""
        reached = {name for path in general for name in path.answer.candidates}
        fitting = {name: path.tools[0] for path in reversed(self.paths) for name in path.answer.candidates}
        wanted = {}
        for entry in self.config.destinations:
            if entry.key in fitting and entry.key not in reached:
                fixed = not_read_by(code_in(definitions_of(self.config, [entry])))
                wanted[fitting[entry.key].id, fixed] = (fitting[entry.key], fixed)
        yield from wanted.values()

    def _try(self, asked: Iterable[tuple[Path, Question]]) -> list[Tried]:
        """Have TPV map the examples, since a table does not say which definitions a job used."""
        questions: dict[str, Question] = {}
        tools: dict[str, list[str]] = defaultdict(list)
        for path, question in asked:
            questions[question.text] = question
            tools[question.text] += [tool.id for tool in path.tools]
        outlines = list(self.engine.outline(list(questions.values())))
        return list(map(Tried, questions.values(), outlines, tools.values()))

    def _crashing(self) -> Iterator[tuple[Path, Question]]:
        hung = [path for path in self.paths if _has_hung(path.answer)]
        for path in [
            *(path for path in self.paths if not (_has_hung(path.answer) or path.guesses_parameters)),
            *hung[:1],
        ]:
            if path.answer.outcome == "error" or _has_hung(path.answer):
                yield path, Question(job=path.job)
            for grant in path.answer.gets:
                if grant.outcome == "error":
                    yield path, Question(job=path.job, only=grant.destination)
        # A table takes only Galaxy's own tools to run without a history. Lint warns of that for any tool.
        yield from ((path, Question(job=path.job.but(has_history=False))) for path in self._reading_history)

    def crashes(self) -> list[Crash]:
        waiting = [tried for tried in self._try(self._crashing()) if tried.outline.outcome == "error"]
        by_cause: dict[tuple[str, str], Crash] = {}
        for _ in range(MAX_FOLLOWED_UP):
            if not waiting:
                break
            first, *others = waiting
            trace = self.engine.trace(first.question)
            crash = Crash.of(self.config, first, trace)
            alike = [tried for tried in others if crash.explains(self.config, tried)]
            waiting = [tried for tried in others if not crash.explains(self.config, tried)]
            if trace.outcome == "error":
                by_cause.setdefault(crash.cause, crash).tools += [
                    name for tried in (first, *alike) for name in tried.tools
                ]
        self._left["crashes"] = len(waiting)
        return list(by_cause.values())

    def float_cores(self) -> Iterator[Finding]:
        doubtful = (path for path in self.of_tools if isinstance(path.answer.asks.get("cores"), float | str))
        floats: dict[str, Job] = {}
        for tried in self._try((path, Question(job=path.job, stop_at_candidates=True)) for path in doubtful):
            if tried.outline.asked and isinstance(tried.outline.asked[0], float):
                for name in tried.tools:
                    floats.setdefault(name, tried.question.job)
        for name, job in list(floats.items())[:MAX_FOLLOWED_UP]:
            found = explaining.prepare(self.engine)[0].of(self.engine.trace(in_version_of(job, self._tools[name])))
            yield from (finding for finding in found if finding.code == "float-cores")

    def unplaced(self) -> Iterator[Finding]:
        """Tools that miss the same destination for the same lines share a finding."""
        # TPV runs rank code even on no candidates, so such a job can also end undecided, or crash.
        stopped = (path for path in self.of_tools if not path.answer.candidates and path.answer.outcome in _UNPLACED)
        usual = (path for path in stopped if path.is_of_ordinary_user and not path.assumes_a_match)
        sure = (path for path in usual if not (path.guesses_parameters or _has_hung(path.answer)))
        missed: dict[str, Job] = {}
        for tried in self._try((path, Question(job=path.job, stop_at_candidates=True)) for path in sure):
            if tried.outline.outcome != "unplaced":
                continue
            self._unplaced.append(tried.question.job)
            for tool in map(self._tools.__getitem__, tried.tools):
                if self.survey.entry_of(tool):
                    missed.setdefault(tool.id, in_version_of(tried.question.job, tool))
        self._left["unplaced"] = max(len(missed) - MAX_FOLLOWED_UP, 0)
        by_cause: dict[tuple[str, ...], list[Finding]] = {}
        for tool_id, job in list(missed.items())[:MAX_FOLLOWED_UP]:
            trace = self.engine.trace(Question(job=job, stop_at_candidates=True))
            if trace.outcome == "unplaced" and (finding := self._without_destination(self._tools[tool_id], trace)):
                by_cause.setdefault((finding.code, *_cause(trace)), []).append(finding)
        for first, *others in by_cause.values():
            tools = [tool for finding in others for tool in finding.tools_hit]
            names = [name for name in dict.fromkeys(map(tool_name, tools)) if name != tool_name(first.tools_hit[0])]
            hit = [] if first.severity == "note" else first.tools_hit + tools
            merged = first.adding(SameGoesFor(names=names, most=3)) if names else first
            yield merged.but(tools_hit=hit)

    def cut_short(self) -> Iterator[Finding]:
        """Ask last. Without it, a list that stops early would read as whole."""
        if self._left.total():
            yield LintCutShort(**self._left).finding(None)

    def _without_destination(self, tool: Tool, trace: Trace) -> Finding | None:
        if set(trace.tags.require) - {tag for verdict in trace.destinations for tag in verdict.tags.offered}:
            return None  # tag-never-offered says it better
        why = Several(parts=[*routes.taken(trace), *misses.why_none_fits(trace)])
        entry = self.survey.entry_of(tool)
        assert entry
        own = [
            path for path in self.of_tools if path.is_of_ordinary_user and any(other is tool for other in path.tools)
        ]
        is_too_large = any(
            verdict.reasons and all(reason.kind == "limit" for reason in verdict.reasons)
            for verdict in trace.destinations
        )
        mistake: Mistake
        is_unsure = False
        if any(path.answer.candidates and not path.assumes_a_match for path in own):
            if not is_too_large or trace.job.tool != tool:
                return None
            band = next(
                words.band_of(path.region.get("size"))
                for path in own
                if not path.answer.candidates and in_version_of(path.job, tool) == trace.job
            )
            mistake = ProbeUnplaced(job=trace.job, is_unsure=False, why=why, sizes=words.band_in_words(band))
        else:
            if not is_too_large:
                others = (path for path in self._paths([(tool, ALL_BUT_THE_USER)]) if not path.is_of_ordinary_user)
                if any(path.answer.candidates and not path.assumes_a_match for path in others):
                    return None  # its tags keep it for some users
            others = (path for path in own if path.job not in self._unplaced)
            is_unsure = any(path.answer.candidates or path.answer.unfollowed for path in others)
            mistake = ToolUnplaced(tool=tool_name(tool.id), is_unsure=is_unsure, why=why)
        severity = "note" if is_unsure else "warning"
        at = self.config.last(entry)
        return mistake.finding(at, at.key, severity=severity, tools_hit=[tool.id])


def _has_hung(answer: Answer) -> bool:
    return bool(answer.unfollowed and answer.unfollowed.why == "stopped")


def _cause(trace: Trace) -> list[str]:
    nearest = misses.nearest_miss(trace)
    if not nearest:
        return [""]
    sides = (side for reason in nearest.reasons for side in (reason.at, reason.against))
    return [nearest.id, *(side.place for side in sides if side)]
