"""Sizing in three steps, so that a terminal and a fleet of workers can share them: measure, suggest, check."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import takewhile

from traces.documents.answers import RARE_SUBJECTS, Exploration
from traces.documents.base import Document
from traces.documents.config import Config
from traces.documents.decision import FAILURES, Outline
from traces.documents.files import ConfigFile, Upload
from traces.documents.job import Job, tool_family
from traces.engine.client import Engine
from traces.sizing import lines, overriding, peaks, suggesting
from traces.sizing.documents import Checked, Formula, Lines, Point, Sizing, ToolSizing
from traces.sizing.writing import SizeWriter
from traces.table.cases import leaves
from traces.table.trees import trees_of
from traces.table.words import band_of

CHUNK = 500
_LARGER = tuple(1.01 * 1.25**step for step in range(21))
_ANY_SIZES = (0.001, 0.1, 1, 10, 100)


class Measured(Document):
    points: list[Point] = []
    ids: dict[str, set[str]] = {}  # of each tool's versions
    matched: dict[str, set[int]] = {}  # the rules that each tool's jobs matched
    dynamic: set[str] = set()
    guessed: set[str] = set()

    def merge(self, other: "Measured") -> None:
        self.points += other.points
        self.dynamic |= other.dynamic
        self.guessed |= other.guessed
        for tool, ids in other.ids.items():
            self.matched.setdefault(tool, set()).update(other.matched[tool])
            self.ids.setdefault(tool, set()).update(ids)


def measure(engine: Engine, jobs: Sequence[Job], skip_rules: Sequence[str]) -> Measured:
    measured = Measured()
    for job, outline in zip(jobs, engine.outline(jobs, skip_rules), strict=True):
        point = peaks.mapped_point(job, outline)
        measured.points.append(point)
        measured.ids.setdefault(point.tool, set()).add(job.tool.id)
        measured.matched.setdefault(point.tool, set()).update(outline.matched)
        if job.tool.uuid:
            measured.dynamic.add(point.tool)
        if job.tool.id_is_guessed:
            measured.guessed.add(point.tool)
    return measured


def suggest(engine: Engine, measured: Measured, example_of: Callable[[str], Job], skip_rules: Sequence[str]) -> Sizing:
    """The points are oldest first. `example_of` gives one of a tool's jobs."""
    shared = suggesting.shared_peaks(measured.points)
    by_tool: dict[str, list[Point]] = {}
    for point in measured.points:
        by_tool.setdefault(point.tool, []).append(point)
    cuts_off = any("int(mem)" in file.text for file in engine.files)
    tools = [suggesting.sized(points, shared, needs_whole_gb=cuts_off) for points in by_tool.values()]
    for tool in tools:
        tool.ids = sorted(measured.ids[tool.tool])
        if tool.suggestion and not engine.tpv.has_adapter:
            tool.withhold("version")
        elif tool.suggestion and tool.tool in measured.dynamic:
            tool.withhold("dynamic")
        elif tool.suggestion and tool.tool in measured.guessed:
            tool.withhold("guessed_id")
        elif tool.suggestion:
            job = example_of(tool.tool)
            by_size = _rules_by_size(engine, tool.suggestion.formula, job, skip_rules)
            tool.suggestion.overrides = list(overriding.of(engine.config, tool, measured.matched[tool.tool], by_size))
            _heed_other_sizes(engine, tool, job, skip_rules)
    tools.sort(key=lambda tool: (-tool.unused_gb_hours, -tool.unused_gb, tool.tool))
    skipped = engine.config.known_rules(skip_rules)
    return Sizing(tpv_version=engine.tpv.label, tools=tools, shared_peaks=sorted(shared), skipped_rules=skipped)


def _rules_by_size(engine: Engine, formula: Formula, job: Job, skip_rules: Sequence[str]) -> set[str]:
    """The sizes seen may have gaps."""
    least = formula.least_gb or 0
    sizes = [least + ((formula.most_gb or 0) - least) * 0.7**step for step in range(20)]
    return {stretch.rule for stretch in lines_of(engine, job, sizes, skip_rules).mem if stretch.rule}


def _heed_other_sizes(engine: Engine, tool: ToolSizing, job: Job, skip_rules: Sequence[str]) -> None:
    assert tool.suggestion
    formula = tool.suggestion.formula
    sizes = _ANY_SIZES if formula.most_gb is None else [formula.most_gb * factor for factor in _LARGER]
    stretches = lines_of(engine, job, sizes, skip_rules).mem
    amounts = [pair for stretch in stretches for pair in stretch.amounts]
    if formula.most_gb is None:
        if len({amount for _, amount in amounts}) > 1:
            tool.withhold("sizes_unknown")
        return
    top = formula.at(formula.most_gb)
    below = list(takewhile(lambda pair: pair[1] < top, amounts))
    formula.stays_level = bool(below)
    if below and len(below) < len(amounts):
        formula.level_to_gb = float(f"{below[-1][0]:.3g}")


def plotted_lines(engine: Engine, job: Job, sizes: Sequence[float], skip_rules: Sequence[str]) -> Lines:
    """Add the sizes at which the tool's routing table changes, so that a line misses no step and no narrow band."""
    edges: set[float] = set()
    if engine.tpv.has_adapter and sizes:
        asked = Exploration(tools=[job.tool], skip_rules=list(skip_rules), fixed=list(RARE_SUBJECTS), most_paths=200)
        (tree,) = trees_of(engine, asked, set())
        edges = {band_of(region.get("size"))[0][0] for region, _ in leaves(tree, {})}
    near = (edge * factor for edge in edges if min(sizes) < edge < max(sizes) for factor in (0.9999, 1.0001))
    return lines_of(engine, job, sorted({*sizes, *near}), skip_rules)


def lines_of(engine: Engine, job: Job, sizes: Sequence[float], skip_rules: Sequence[str]) -> Lines:
    outlines = list(engine.outline([job.with_size(size) for size in sizes], skip_rules))
    return lines.lines(engine.config, sizes, outlines)


def written(
    config: Config,
    files: Sequence[ConfigFile],
    uploads: Sequence[Upload],
    foreign: Collection[str],
    tools: Sequence[ToolSizing],
) -> dict[str, str]:
    """The new text of each upload that changes."""
    writer = SizeWriter(config, files, uploads, foreign)
    refused = writer.write([tool for tool in tools if tool.suggestion])
    for tool in tools:
        if error := refused.get(tool.tool):
            tool.withheld = "not_writable"
            tool.obstacle = error.problems[0].message
    return writer.edited_texts


def to_check(sizing: Sizing) -> dict[str, Formula]:
    return {tool.tool: tool.suggestion.formula for tool in sizing.tools if tool.suggestion and not tool.withheld}


def check(
    before: Engine, after: Engine, formulas: dict[str, Formula], jobs: Sequence[Job], skip_rules: Sequence[str]
) -> dict[str, Checked]:
    checked: dict[str, Checked] = {}
    olds, news = (list(engine.outline(jobs, skip_rules)) for engine in (before, after))
    for job, old, new in zip(jobs, olds, news, strict=True):
        tool = tool_family(job.tool.id)
        if old.outcome == "scheduled":
            checked.setdefault(tool, Checked()).merge(_checked(formulas[tool], job, old, new))
    return checked


def _checked(formula: Formula, job: Job, old: Outline, new: Outline) -> Checked:
    assert job.usage
    mem = peaks.amount(new, "mem")
    found = Checked(
        jobs=1,
        as_suggested=mem is not None and abs(mem - formula.at(job.size_gb)) < 0.11,
        too_small=mem is not None and mem < (job.usage.mem_gb or 0),
        broken=new.outcome in FAILURES,
        unknown=new.outcome in ("deferred", "undecided"),
        before_gb=old.amount("mem"),
        after_gb=new.amount("mem") if new.outcome == "scheduled" else old.amount("mem"),
    )
    if not set(old.possible) & set(new.possible):
        found.moves[f"{old.destination_key} → {new.destination_key or new.outcome}"] = 1
        found.moved_ids = [job.id] if job.id else []
    return found


def conclude(sizing: Sizing, parts: Iterable[dict[str, Checked]]) -> None:
    tools = {tool.tool: tool for tool in sizing.tools}
    for part in parts:
        for name, checked in part.items():
            if suggestion := tools[name].suggestion:
                suggestion.checked.merge(checked)
    for tool in (tools[name] for name in to_check(sizing)):
        assert tool.suggestion
        checked = tool.suggestion.checked
        if not checked.jobs:
            tool.withhold("undecided")
        elif not (checked.as_suggested or checked.broken or checked.unknown) and checked.before_gb == checked.after_gb:
            tool.withhold("overridden")
