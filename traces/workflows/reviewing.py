"""A review in three steps, so that a terminal and a fleet of workers can share them: plan, compare, conclude."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product

from traces.analysis.findings import identity, job_conf
from traces.analysis.review import config_diff
from traces.analysis.review.effects import Comparer
from traces.analysis.review.probes import Probes
from traces.analysis.review.trials import Trials
from traces.documents.decision import Outline, Question
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.documents.review import ChangedJob, ConfigChange, Expected, Review, Tally
from traces.engine.client import Engine
from traces.wording import review_wording
from traces.workflows import pins, routing_review, site_findings

CHUNK = 500
_LADDER = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
_HALVINGS = 8  # of a factor of ten, which leaves 1%
_EXPLAINED_GROUPS = 40
_SEEDS_TRIED = 40


def changes_between(before: Engine, after: Engine) -> list[ConfigChange]:
    return with_routing(config_diff.config_changes(before.config, after.config), before, after)


def with_routing(changes: list[ConfigChange], before: Engine, after: Engine) -> list[ConfigChange]:
    """The changes in the merged config, after those in the job_conf and in other dispatchers' files."""
    every = [*routing_review.changes(before, after), *changes]
    return [change.model_copy(update={"number": number}) for number, change in enumerate(every, 1)]


def probes_for(
    before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str], installed: Sequence[str] = ()
) -> list[Job]:
    """`installed` are the ids of the site's tools, the newest version of each last."""
    prober = partial(_config_probes, skip_rules=skip_rules, installed=installed)
    jobs = prober(before, after, [change for change in changes if not change.is_beyond_config])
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


def _crossings(
    engine: Engine, jobs: list[Job], skip_rules: Sequence[str], *, with_rules: bool
) -> list[tuple[Job, float]]:
    """Input sizes just below and above each point where a job's candidates, or its rules, change. By bisection."""

    def candidates(points: list[tuple[Job, float]]) -> list[object]:
        questions = [Question(job=job.with_size(size), stop_at_candidates=not with_rules) for job, size in points]
        outlines = engine.outline(questions, skip_rules)
        return [(outline.candidates, outline.matched if with_rules else None) for outline in outlines]

    rungs = [(job, size) for job in jobs for size in _LADDER]
    steps = pairwise(zip(rungs, candidates(rungs), strict=True))
    spans = [(job, low, a, high, b) for ((job, low), a), ((other, high), b) in steps if job is other and a != b]
    for _ in range(_HALVINGS):
        middles = [(job, float(f"{math.sqrt(low * high):.4g}")) for job, low, _, high, _ in spans]
        halves = (
            half
            for (job, low, a, high, b), (_, middle), m in zip(spans, middles, candidates(middles), strict=True)
            for half in ((job, low, a, middle, m), (job, middle, m, high, b))
        )
        spans = [half for half in halves if half[2] != half[4]]
    return [(job, size) for job, low, _, high, _ in spans for size in (low, high)] + [
        (job, size) for job in jobs for size in (1.0, 100.0)
    ]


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
    for question, old, new in list(
        zip(others, before.decide(others, skip_rules), after.decide(others, skip_rules), strict=True)
    ):
        for seed in range(1, _SEEDS_TRIED) if old != new and question.job.id not in seeded else ():
            (landed,) = after.decide([question.job.but(seed=seed)], skip_rules)
            if landed.destination_key == question.only or landed.outcome != "scheduled":
                seeded[question.job.id] = question.job.but(seed=seed)
                break
    return [seeded.get(job.id, job) for job in jobs]


def compare_chunk(
    engines: Sequence[Engine], comparer: Comparer, jobs: list[Job], skip_rules: Sequence[str], *, probes: bool
) -> tuple[Tally, list[ChangedJob]]:
    def ask(side: int, questions: list[Question]) -> list[Outline]:
        return list(engines[side].outline(questions, skip_rules))

    if probes:
        jobs = with_telling_seeds(engines[0], engines[1], comparer.altered_destinations, jobs, skip_rules)
    asked = [Question(job=job) for job in jobs]
    return comparer.compare(jobs, ask(0, asked), ask(1, asked), probes=probes, ask=ask)


def with_probes(before: Engine, after: Engine) -> Review:
    """A whole review in one go, without recorded jobs, findings or expectations."""
    changes = changes_between(before, after)
    comparer = Comparer(before.config, after.config, changes)
    tally, _ = compare_chunk((before, after), comparer, probes_for(before, after, changes, []), [], probes=True)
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
        group.why = review_wording.why(*(engine.trace(group.example.job, skip_rules) for engine in (before, after)))
    results = [pins.check(expected, before, after) for expected in expectations]
    site = site or SiteFacts()
    compared = identity.compare(_identified(before, findings[0], site), _identified(after, findings[1], site))
    forced = {side.dispatcher for side in (before.routing, after.routing) if side and side.forced}
    untried = list(Trials(before.config, after.config, changes).untried(changes, tally))
    return Review(
        verdict=review_wording.verdict(changes, tally, results, untried),
        untried=untried,
        tpv_version=after.config.tpv_version,
        config=changes,
        tally=tally,
        files=config_diff.file_diffs(site_findings.files_of(before), site_findings.files_of(after)),
        new_findings=compared.new,
        mended_findings=compared.mended,
        new_folded_findings=compared.new_folded,
        mended_folded_findings=compared.mended_folded,
        expectations=results,
        skipped_rules=list(skip_rules),
        assumed_dispatchers=sorted(forced),
    )


def _identified(engine: Engine, findings: list[Finding], site: SiteFacts) -> list[identity.Identified]:
    of_job_conf = [finding for finding in job_conf.check(engine.routing) if finding not in findings]
    return identity.identified(engine.config, site_findings.on_engine(engine, [*of_job_conf, *findings], site))
