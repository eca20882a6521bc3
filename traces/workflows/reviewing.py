"""A review in three steps, so that a terminal and a fleet of workers can share them: plan, compare, conclude."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from traces.config import tpv_changes
from traces.config.probes import Probes
from traces.documents.changes import ConfigChange
from traces.documents.config import Config
from traces.documents.decision import Question
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, tool_family
from traces.engine import parallel
from traces.engine.client import Engine
from traces.lint import identity, job_conf, site_findings
from traces.review import config_diff, routing_review
from traces.review.documents import ChangedJob, Expected, Review, Tally
from traces.review.effects import Comparer
from traces.review.narrowing import proof
from traces.review.narrowing.proof import Proof
from traces.review.narrowing.sides import Side
from traces.review.sides import Pair, Sides
from traces.review.trials import Trials
from traces.review.verdicts import verdict
from traces.review.why import why
from traces.workflows import pins

CHUNK = 500
# So many jobs are mapped whatever can be proven. They show how far each change is tried, and what is undecided.
ALWAYS_MAPPED = 1000
_LADDER = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
_HALVINGS = 8  # of a factor of ten, which leaves 1%
_EXPLAINED_GROUPS = 40
_SEEDS_TRIED = 40


def changes_between(before: Engine, after: Engine) -> list[ConfigChange]:
    """The changes in the merged config, after those in the job_conf and in other dispatchers' files."""
    of_tpv = list(tpv_changes.changes(before.tpv, after.tpv))
    every = [*of_tpv, *routing_review.changes(before, after)]
    if not of_tpv or [file.text for file in before.files] != [file.text for file in after.files]:
        every += config_diff.config_changes(*_comparable(before.config, after.config))
    return [change.model_copy(update={"number": number}) for number, change in enumerate(every, 1)]


def _comparable(*configs: Config) -> list[Config]:
    """Without what TPV itself gives every destination, if only one version does."""
    if len({config.tpv_version for config in configs}) == 1:
        return list(configs)
    return [config.without_built_ins() for config in configs]


def probes_for(
    before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str], installed: Sequence[str] = ()
) -> list[Job]:
    """`installed` are the ids of the site's tools, the newest version of each last."""
    prober = partial(_config_probes, skip_rules=skip_rules, installed=installed)
    jobs = prober(before, after, [change for change in changes if change.kind == "tpv" or not change.is_beyond_config])
    if not (more := list(routing_review.probes(before, after, changes, prober))):
        return jobs
    unique = {job.but(id=None).model_dump_json(): job for job in (*more, *jobs)}
    return [job.but(id=f"probe-{number}") for number, job in enumerate(unique.values(), 1)]


def _config_probes(
    before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str], installed: Sequence[str]
) -> list[Job]:
    if not changes:
        return []
    probes = Probes(before.config, after.config, changes, installed)
    boundaries: dict[str, list[float]] = {}
    searches = [(probes.sized_by_formula(), False), (probes.sized_by_condition(), True)]
    for engine, (jobs, with_rules) in product((before, after), searches):
        for job, size in _crossings(engine, jobs, skip_rules, with_rules=with_rules):
            boundaries.setdefault(job.tool.id, []).append(size)
    return probes.jobs(boundaries)


class _Point(NamedTuple):
    job: Job
    size: float
    answer: object


def _crossings(
    engine: Engine, jobs: list[Job], skip_rules: Sequence[str], *, with_rules: bool
) -> list[tuple[Job, float]]:
    """Input sizes just below and above each point where a job's candidates, or its rules, change. By bisection."""

    def tried(sized: list[tuple[Job, float]]) -> list[_Point]:
        questions = [Question(job=job.with_size(size), stop_at_candidates=not with_rules) for job, size in sized]
        outlines = engine.outline(questions, skip_rules)
        answers = [(outline.candidates, outline.matched if with_rules else None) for outline in outlines]
        return [_Point(job, size, answer) for (job, size), answer in zip(sized, answers, strict=True)]

    rungs = tried([(job, size) for job in jobs for size in _LADDER])
    spans = [(low, high) for low, high in pairwise(rungs) if low.job is high.job and low.answer != high.answer]
    for _ in range(_HALVINGS):
        middles = tried([(low.job, float(f"{math.sqrt(low.size * high.size):.4g}")) for low, high in spans])
        halves = []
        for (low, high), middle in zip(spans, middles, strict=True):
            halves += [(low, middle), (middle, high)]
        spans = [(low, high) for low, high in halves if low.answer != high.answer]
    found = [(point.job, point.size) for span in spans for point in span]
    usual = [(job, size) for job in jobs for size in (1.0, 100.0)]
    return found + usual


def with_telling_seeds(
    before: Engine, after: Engine, altered: set[str], jobs: list[Job], skip_rules: Sequence[str]
) -> list[Job]:
    """A change on a destination shows only if the dice send the probe there, so such probes get a seed that does."""
    if not altered:
        return jobs
    others = [
        Question(job=job, only=name)
        for job, decision in zip(jobs, after.decide(jobs, skip_rules), strict=True)
        for name in decision.possible
        if name in altered and name != decision.destination_key
    ]
    seeded: dict[str | None, Job] = {}
    olds = list(before.decide(others, skip_rules))
    news = list(after.decide(others, skip_rules))
    for question, old, new in zip(others, olds, news, strict=True):
        if old == new or question.job.id in seeded:
            continue
        for seed in range(1, _SEEDS_TRIED):
            (landed,) = after.decide([question.job.but(seed=seed)], skip_rules)
            if landed.destination_key == question.only or landed.outcome != "scheduled":
                seeded[question.job.id] = question.job.but(seed=seed)
                break
    return [seeded.get(job.id, job) for job in jobs]


def comparer_for(before: Engine, after: Engine, changes: list[ConfigChange]) -> Comparer:
    dispatchers = [engine.routing.dispatcher if engine.routing else None for engine in (before, after)]
    return Comparer(before.config, after.config, changes, dispatchers)


def proof_for(before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str]) -> Proof | None:
    """None if every job must be mapped."""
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
    recorded: Iterable[Job],
    probes: list[Job],
    *,
    keep: Callable[[list[ChangedJob]], object] = lambda changed: None,
    advance: Callable[[int], object] = lambda jobs: None,
) -> Tally:
    """Holds a few chunks at a time. After each, `keep` gets its changed jobs, and `advance` its length."""

    def seeded(pair: Pair, chunk: list[Job]) -> list[Job]:
        return with_telling_seeds(*pair, comparer.altered_destinations, chunk, sides.skip_rules)

    tally = Tally()
    recorded_chunks = parallel.chunks(recorded, CHUNK)
    probe_chunks = sides.prepare(seeded, parallel.chunks(probes, CHUNK))
    for chunks, are_probes in ((recorded_chunks, False), (probe_chunks, True)):
        asked = ([Question(job=job) for job in chunk] for chunk in chunks)
        for questions, (old, new) in sides.ask_both(asked):
            jobs = [question.job for question in questions]
            part, changed = comparer.compare(jobs, old, new, probes=are_probes, ask=sides.ask)
            tally.merge(part)
            keep(changed)
            advance(len(jobs))
    return tally


def with_probes(before: Engine, after: Engine) -> Review:
    """A whole review in one go, without recorded jobs, findings or expectations."""
    changes = changes_between(before, after)
    probes = probes_for(before, after, changes, [])
    tally = compare(Sides((before, after), []), comparer_for(before, after, changes), [], probes)
    return conclude(before, after, changes, tally, ([], []), [], [])


def conclude(
    before: Engine,
    after: Engine,
    changes: list[ConfigChange],
    tally: Tally,
    findings: tuple[list[Finding], list[Finding]],
    expectations: Sequence[Expected],
    skip_rules: Sequence[str],
    site: SiteFacts | None = None,
) -> Review:
    """`findings` are lint's, made by the same checks and with the same tools on both sides."""
    for _, group in tally.worst_first[:_EXPLAINED_GROUPS]:
        job = group.example.job
        group.why = why(before.trace(job, skip_rules), after.trace(job, skip_rules))
    results = [pins.check(expected, before, after) for expected in expectations]
    site = site or SiteFacts()
    if not (before.tpv.has_adapter and after.tpv.has_adapter):  # one side has none
        findings = [], []
    compared = identity.compare(_identified(before, findings[0], site), _identified(after, findings[1], site))
    forced = {side.dispatcher for side in (before.routing, after.routing) if side and side.forced}
    own = [change for change in changes if change.kind != "tpv"]
    untried = list(Trials(before.config, after.config, own).untried(own, tally))
    return Review(
        verdict=verdict(changes, tally, results, untried),
        untried=untried,
        tpv_version=after.config.tpv_version,
        tpv_before=before.tpv,
        tpv_after=after.tpv,
        config=changes,
        tally=tally,
        files=config_diff.file_diffs(site_findings.files_of(before), site_findings.files_of(after)),
        new_findings=compared.new,
        mended_findings=compared.mended,
        new_folded_findings=compared.new_folded,
        mended_folded_findings=compared.mended_folded,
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
