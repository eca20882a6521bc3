"""Sizes tools: measures their jobs, fits a suggestion, and has TPV check it on each tool's whole routing table."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import median

from traces.config.loading.assembly import Imported
from traces.config.matching import matching
from traces.documents.answers import Tree
from traces.documents.files import Upload, with_texts
from traces.documents.job import Job, Tool, tool_family
from traces.engine.client import Engine
from traces.sizing import figures, lines, overriding, reruns, stranding
from traces.sizing.documents import Band, Checked, ShortJob, Sizing, Suggestion, ToolSizing, mem_at
from traces.sizing.lookup import Lookup
from traces.sizing.suggesting import Suggester
from traces.sizing.writing import SizeWriter
from traces.table import cases
from traces.table import tools as tool_lists

# A suggestion that strands jobs is fitted again within the limits that this showed, up to so many times in all.
ROUNDS = 6
MOST_SHORT_JOBS = 20
# Gives one tool's jobs, oldest first. They are read anew for each step, so that they need not all be held.
Jobs = Callable[[], Iterable[Job]]


@dataclass
class Editor:
    """What it takes to write suggestions into a config, and to load the result."""

    writer: SizeWriter
    uploads: list[Upload]
    assemble: Callable[[list[Upload]], Imported]

    def edited(self, tools: Sequence[ToolSizing]) -> list[Upload]:
        return with_texts(self.uploads, self.writer.texts_with(tools))


@dataclass
class Options:
    shared_peaks: Collection[float]  # among all the site's tools
    may_fail: float | None = None
    skip_rules: Sequence[str] = ()
    test_accounts: Sequence[str] = ()  # whose jobs may be stranded
    processes: int = 1


def size(
    engine: Engine,
    editor: Editor,
    measured: Mapping[str, Jobs],
    options: Options,
    advance: Callable[[int], object] = lambda jobs: None,
) -> Sizing:
    """Size each tool. `measured` has its jobs, by its id without the version."""
    versions = {name: _versions(jobs()) for name, jobs in measured.items()}
    for tool in tool_lists.for_each_entry([engine]):  # a key may name a version that no measured job has
        own = versions.get(tool_family(tool.id), []) if "/repos/" in tool.id else []
        if own and _keys(engine, tool) not in (_keys(engine, version) for version in own):
            own.insert(0, tool)
    lookup = partial(Lookup, skip_rules=options.skip_rules, processes=options.processes)
    today = lookup(engine, chain.from_iterable(versions.values()))
    found = []
    pending = []
    for name, jobs in measured.items():
        points = [figures.point(job, given, options.shared_peaks) for job, given in today.given(jobs())]
        advance(len(points))
        if points:
            sizer = _Sizer(editor.writer, today, figures.of(name, points), jobs, versions[name], points, options)
            found.append(sizer.tool)
            pending += [sizer] if sizer.suggest() else []
    for rounds_left in reversed(range(ROUNDS)):
        uploads = editor.edited([sizer.tool for sizer in pending])
        if not (pending := [sizer for sizer in pending if not sizer.tool.withheld]):
            break
        with editor.assemble(uploads).engine() as edited:
            after = lookup(edited, (tool for sizer in pending for tool in sizer.versions))
            pending = [sizer for sizer in pending if not sizer.check(after, rounds_left) and sizer.suggest()]
    return Sizing(
        tpv_version=engine.tpv.label,
        tools=[],
        shared_peaks=sorted(options.shared_peaks),
        skipped_rules=engine.config.known_rules(options.skip_rules),
    ).with_tools(found)


def _keys(engine: Engine, tool: Tool) -> list[str]:
    return [entry.key for entry, _ in matching(engine.config, "tools", tool.id)]


def _versions(jobs: Iterable[Job]) -> list[Tool]:
    """Return the tool in each form that its jobs describe, with the one that came last at the end."""
    return list({job.tool.model_dump_json(): job.tool for job in jobs}.values())


class _Sizer:
    """Takes one tool through the rounds."""

    def __init__(
        self,
        writer: SizeWriter,
        today: Lookup,
        tool: ToolSizing,
        jobs: Jobs,
        versions: list[Tool],
        points: list[figures.Point],
        options: Options,
    ) -> None:
        self.tool = tool
        self.versions = versions
        self._today = today
        self._jobs = jobs
        self._test_accounts = options.test_accounts
        self._usual_size = median(point.size_gb or 0 for point in points)
        config = today.engine.config
        stretches = lines.stretches(today, versions[-1])
        tool.line = lines.joined(stretch.band for stretch in stretches)
        if usual := self._usual(stretches):
            tool.reruns = reruns.of(today, usual)
            tool.told = list(overriding.told(config, usual))
        self._overrides = list(overriding.of(config, tool, stretches, writer.spared(tool)))
        ceilings = stranding.ceilings(config, tool.line, today.tree(versions[-1]), options.test_accounts)
        tool.limits = self._ceilings = stranding.tightest(ceilings)
        fits_all = any(lost.rule and not lost.is_of_default for lost in self._overrides)
        self._suggester = Suggester(tool, points, options.may_fail, writer.editable(tool), fits_all)

    def _usual(self, stretches: list[lines.Stretch]) -> lines.Stretch | None:
        return max(stretches, key=lambda stretch: stretch.band.covers(self._usual_size), default=None)

    def suggest(self) -> bool:
        """Return whether there is a suggestion to check."""
        found = self._suggester.suggest() if self._today.engine.tpv.has_adapter else "version"
        if not isinstance(found, Suggestion):
            self.tool.withhold(found)
        elif any(tool.uuid for tool in self.versions):
            self.tool.withhold("dynamic")
        elif any(tool.id_is_guessed for tool in self.versions):
            self.tool.withhold("guessed_id")
        else:
            adds_rules = not all(band.at for band in found.bands)
            found.overrides = [lost for lost in self._overrides if adds_rules or lost.names]
            self.tool.suggestion = found
        return not self.tool.withheld

    def check(self, after: Lookup, rounds_left: int) -> bool:
        """Return whether the tool is done with. If not, it has new limits, within which to fit again."""
        tool = self.tool
        assert tool.suggestion
        trees = self._tree_pairs(after)
        config = self._today.engine.config
        stranded = [
            limit for old, new in trees for limit in stranding.limits(config, tool.line, old, new, self._test_accounts)
        ]
        stretches = lines.stretches(after, self.versions[-1])
        line = lines.joined(stretch.band for stretch in stretches)
        limits = stranded or (list(stranding.caps(tool.suggestion.bands, line)) if rounds_left else [])
        if not stranded and _amounts(line) == _amounts(tool.line):
            tool.withhold("overridden")
        elif limits:
            on_memory = [limit for limit in limits if limit.least_gb or limit.most_gb]
            tighter = stranding.tightest([*tool.limits, *on_memory])
            is_stuck = tighter == tool.limits
            blames_cores = any(band.cores for band in tool.suggestion.bands) and (is_stuck or on_memory != limits)
            self._suggester.lowers_cores &= not blames_cores
            # Fewer cores can take a new rule, which strands other jobs than a changed number does.
            tool.limits = self._ceilings if is_stuck and blames_cores and rounds_left > 1 else tighter
            if rounds_left and (blames_cores or not is_stuck):
                return False
            tool.withhold("strands")
        else:
            checked = tool.suggestion.checked = self._on_jobs(after, tool.suggestion)
            checked.line = line
            answers = (answer for pair in trees for tree in pair for _, answer in cases.leaves(tree, {}))
            checked.unfollowed = list({at.why: at for answer in answers if (at := answer.unfollowed)}.values())
            losers = (case for pair in trees for case in stranding.taken_from(tool.line, line, *pair))
            tool.suggestion.takes_from = list(dict.fromkeys(losers))
            usual = self._usual(stretches)
            if tool.reruns.get_more and usual:
                tool.suggestion.loses_reruns = not reruns.of(after, usual).get_more
        return True

    def _tree_pairs(self, after: Lookup) -> list[tuple[Tree, Tree]]:
        pairs = ((self._today.tree(version), after.tree(version)) for version in self.versions)
        return list({(id(old), id(new)): (old, new) for old, new in pairs}.values())

    def _on_jobs(self, after: Lookup, suggestion: Suggestion) -> Checked:
        points = self._suggester.points
        pairs = zip(points, after.given(self._jobs()), strict=True)
        known = [(point, job.id, new) for point, (job, new) in pairs if point.today.places and new.mem is not None]
        short = [(point, number, new) for point, number, new in known if point.lacks(new.mem)]
        # Those come first that have enough today.
        short.sort(key=lambda one: (one[0].lacks(one[0].today.mem or 0), -(one[0].need_gb or 0)))
        moved = (
            (point.today.places, new.places) for point, _, new in known if not {*point.today.places} & {*new.places}
        )
        wanted = ((mem_at(suggestion.bands, point.size_gb or 0), new.mem) for point, _, new in known)
        return Checked(
            jobs=len(known),
            as_suggested=sum(mem is None or abs(mem - given) < 0.11 for mem, given in wanted),
            too_small=len(short),
            short=[
                ShortJob(
                    id=number,
                    size_gb=point.size_gb,
                    peak_gb=point.peak_gb,
                    was_killed=point.kind == "killed",
                    before_gb=point.today.mem,
                    after_gb=new.mem,
                )
                for point, number, new in short[:MOST_SHORT_JOBS]
            ],
            moves=Counter(f"{' or '.join(old)} → {' or '.join(new)}" for old, new in moved),
            before_gb=sum(point.today.mem or 0 for point, _, _ in known),
            after_gb=sum(new.mem for _, _, new in known),
        )


def _amounts(line: Sequence[Band]) -> list[Band]:
    return lines.joined(band.but(at=None, rule=None) for band in line)
