"""A review in three steps, so that a terminal and a fleet of workers can share them: plan, compare, conclude."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from traces.config import tpv_changes
from traces.documents.changes import ConfigChange
from traces.documents.config import Config
from traces.documents.decision import Question
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool, tool_family
from traces.engine import parallel
from traces.engine.client import Engine
from traces.lint import identity, job_conf, site_findings
from traces.review import config_diff, routing_review, row_examples
from traces.review.documents import ChangedJob, Expected, Review, Tally
from traces.review.effects import Comparer
from traces.review.narrowing import proof
from traces.review.narrowing.proof import Proof
from traces.review.narrowing.sides import Side
from traces.review.past_routing import past_routing
from traces.review.row_changes import ChangedRow, Effect
from traces.review.sides import Sides
from traces.review.tables import Compared, TableComparer
from traces.review.verdicts import verdict
from traces.review.why import why
from traces.table.tools import name_of
from traces.workflows import pins

CHUNK = 500
# So many jobs are mapped whatever can be proven. They show whether most jobs are undecided.
ALWAYS_MAPPED = CHUNK
_EXPLAINED_GROUPS = 40


def changes_between(before: Engine, after: Engine) -> list[ConfigChange]:
    """Return the changes in the merged config, after those in the job_conf and in other dispatchers' files."""
    of_tpv = list(tpv_changes.changes(before.tpv, after.tpv))
    every = [*of_tpv, *routing_review.changes(before, after)]
    if not of_tpv or [file.text for file in before.files] != [file.text for file in after.files]:
        every += config_diff.config_changes(*_comparable(before.config, after.config))
    return [change.model_copy(update={"number": number}) for number, change in enumerate(every, 1)]


def _comparable(*configs: Config) -> list[Config]:
    """Return the decision without what TPV itself gives every destination, if only one version does."""
    if len({config.tpv_version for config in configs}) == 1:
        return list(configs)
    return [config.without_built_ins() for config in configs]


def comparer_for(before: Engine, after: Engine, changes: list[ConfigChange], site: SiteFacts) -> Comparer:
    dispatchers = [engine.routing.dispatcher if engine.routing else None for engine in (before, after)]
    return Comparer(before.config, after.config, changes, dispatchers, site.test_accounts)


def proof_for(before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str]) -> Proof | None:
    """Return None if every job must be mapped."""
    others = [engine.routing and (engine.routing.others, engine.routing.lacking) for engine in (before, after)]
    if before.plain or after.plain or others[0] != others[1] or any(change.is_beyond_config for change in changes):
        return None
    if bool(before.routing) != bool(after.routing) or routing_review.has_unknown_job_conf(before, after):
        return None
    return proof.between(*(Side(engine.config, engine.files, skip_rules) for engine in (before, after)))


def count_as_proven(tally: Tally, jobs: int) -> None:
    tally.recorded.total += jobs
    tally.recorded.proven += jobs


def needing_a_map(jobs: Iterable[Job], is_proven: Callable[[Job], bool], tally: Tally) -> Iterator[Job]:
    """The others are counted in the tally."""
    for chunk in parallel.chunks(jobs, CHUNK):
        needed = []
        for job in chunk:
            if not is_proven(job):
                needed.append(job)
            elif job.usage and job.usage.mem_gb is not None:
                tally.used.measured[tool_family(job.tool.id)] += 1
        count_as_proven(tally, len(chunk) - len(needed))
        yield from needed


def compare(
    sides: Sides,
    comparer: Comparer,
    jobs: Iterable[Job],
    *,
    examples: dict[str | None, Effect | None] | None = None,
    keep: Callable[[list[ChangedJob]], object] = lambda changed: None,
    advance: Callable[[int], object] = lambda jobs: None,
) -> Tally:
    """Map jobs on both sides, a few chunks at a time. After each, `keep` gets its changed jobs."""
    tally = Tally()
    asked = ([Question(job=job) for job in chunk] for chunk in parallel.chunks(jobs, CHUNK))
    for questions, (old, new) in sides.ask_both(asked):
        part, changed = comparer.compare([question.job for question in questions], old, new, sides.ask, examples)
        tally.merge(part)
        keep(changed)
        advance(len(questions))
    return tally


def compare_tables(
    sides: Sides,
    comparer: Comparer,
    tables: TableComparer,
    tools: Sequence[Tool],
    *,
    first: int = 1,
    keep: Callable[[list[ChangedJob]], object] = lambda changed: None,
    advance: Callable[[int], object] = lambda tools: None,
) -> Tally:
    """Find the rows that differ for these tools. Their examples, numbered from `first`, are mapped to find causes."""
    compared = tables.compare(tools, advance)
    if len(comparer.changes) > 1:
        compared.examples += [(job, None) for job in _of_other_rows(compared, tools, tables, comparer)]
    jobs = [job if job.id else job.but(id=f"example-{n}") for n, (job, _) in enumerate(compared.examples, first)]
    effects = {job.id: effect for job, (_, effect) in zip(jobs, compared.examples, strict=True)}
    compared.tally.merge(compare(sides, comparer, jobs, examples=effects, keep=keep))
    return compared.tally


def _of_other_rows(compared: Compared, tools: Sequence[Tool], tables: TableComparer, comparer: Comparer) -> list[Job]:
    """Of the tools that change alike, one stands for all whose own entries are not edited."""
    named = {name_of(tool): tool for tool in tools}
    jobs: dict[str, Job] = {}
    for group in compared.tally.rows.values():
        for place, name in enumerate(group.tools):
            if name in named and (not place or tables.reach.is_edited(named[name])):
                jobs |= {repr(job): job for job in row_examples.of_group(group, named[name], comparer.configs)}
    leading = {repr(job) for job, _ in compared.examples}
    return [job for key, job in jobs.items() if key not in leading and not job.id]


def count_in_rows(tally: Tally, changed_jobs: Iterable[ChangedJob]) -> None:
    """Add to each changed row the recorded jobs that it holds for."""
    rows: dict[str, list[ChangedRow]] = defaultdict(list)
    for group in tally.rows.values():
        for name in group.tools if not group.accounts else ():
            rows[name] += group.rows
    for changed in changed_jobs:
        for row in rows.get(name_of(changed.job.tool), ()):
            row.jobs += not changed.probe and row.holds_for(changed.job)


def conclude(
    before: Engine,
    after: Engine,
    changes: list[ConfigChange],
    tally: Tally,
    findings: tuple[list[Finding], list[Finding]],
    pinned: Sequence[Expected],
    skip_rules: Sequence[str],
    site: SiteFacts,
    *,
    has_tables: bool,
) -> Review:
    """`findings` are lint's, made by the same checks and with the same tools on both sides."""
    for _, group in tally.worst_first[:_EXPLAINED_GROUPS]:
        job = group.example.job
        group.why = why(before.trace(job, skip_rules), after.trace(job, skip_rules))
    results = [pins.check(expected, before, after) for expected in pinned]
    if not (before.tpv.has_adapter and after.tpv.has_adapter):  # one side has none
        findings = [], []
    compared = identity.compare(_identified(before, findings[0], site), _identified(after, findings[1], site))
    forced = {side.dispatcher for side in (before.routing, after.routing) if side and side.forced}
    untried = [*past_routing(changes, [*compared.new, *compared.new_folded], after), *tally.untried.values()]
    rows = sorted(tally.rows.values(), key=lambda group: group.place_in_review)
    new_errors = sum(finding.severity == "error" for finding in compared.new)
    return Review(
        verdict=verdict(changes, tally, results, untried, rows if has_tables else None, new_errors),
        rows=rows,
        untried=untried,
        tpv_version=after.config.tpv_version,
        tpv_before=before.tpv,
        tpv_after=after.tpv,
        config=changes,
        tally=tally.model_copy(update={"rows": {}, "untried": {}}),
        files=config_diff.file_diffs(site_findings.files_of(before), site_findings.files_of(after)),
        new_findings=compared.new,
        mended_findings=compared.fixed,
        new_folded_findings=compared.new_folded,
        mended_folded_findings=compared.fixed_folded,
        expectations=results,
        skipped_rules=list(
            dict.fromkeys([*before.config.known_rules(skip_rules), *after.config.known_rules(skip_rules)])
        ),
        assumed_dispatchers=sorted(forced),
        job_conf_is_unknown=routing_review.has_unknown_job_conf(before, after),
    )


def _identified(engine: Engine, findings: list[Finding], site: SiteFacts) -> list[identity.Identified]:
    of_job_conf = [finding for finding in job_conf.check(engine.routing) if finding not in findings]
    return identity.identified(engine.config, site_findings.on_engine(engine, [*of_job_conf, *findings], site))
