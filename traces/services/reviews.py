from datetime import date
from functools import lru_cache

from django.db import transaction

from traces.analysis.config.installed import Installed
from traces.analysis.review import verdicts
from traces.analysis.review.effects import Comparer
from traces.documents.base import Document, bad_input
from traces.documents.job import Job, tool_name
from traces.documents.review import ChangedJob, ConfigChange, Tally
from traces.engine.client import Engine
from traces.models import Expectation, ReviewedJob, Revision, Run, StoredJob, StoredReview, pack, unpack
from traces.services import contents, findings, runs, site_tools, usage
from traces.workflows import parallel, reviewing
from traces.workflows.sides import Pair, Sides


class _Plan(Document):
    changes: list[ConfigChange]
    numberings: list[str] = []  # of the two configs that the changes point into


class _Chunk(Document):
    first: int  # the position of its first job in the review
    recorded: list[int] = []
    probes: list[Job] = []


@transaction.atomic
def request_review(
    before: Revision | None,
    after: Revision,
    *,
    by: str,
    since: date | None = None,
    until: date | None = None,
    probes: bool = True,
) -> StoredReview:
    """Without `before`, against the deployed revision."""
    site = after.site
    if not before and not site.deployment:
        raise bad_input("No revision is marked as deployed, so say which one to compare with.")
    before = before or site.current
    assert before
    if before.site_id != after.site_id or None in (before.number, after.number):
        raise bad_input("Both revisions must belong to one site, and TPV must have loaded them.")
    if since and until and since > until:
        raise bad_input("The first day lies after the last.")
    choices = {"since": since, "until": until, "probes": probes, "skip_rules": site.skip_rules}
    return StoredReview.objects.create(
        site=site, before=before, after=after, author=by, run=runs.enqueue("review", Run.Queue.BULK), **choices
    )


def _engines(review: StoredReview) -> Pair:
    return contents.engine(review.before), contents.engine(review.after)


def _numberings(*engines: Engine) -> list[str]:
    return [engine.config.numbering for engine in engines]


def plan(run: Run) -> runs.Step:
    review = run.review
    before, after = _engines(review)
    changes = reviewing.changes_between(before, after)
    jobs = review.site.recorded_jobs
    if review.since:
        jobs = jobs.filter(time__date__gte=review.since)
    if review.until:
        jobs = jobs.filter(time__date__lte=review.until)
    ids = list(jobs.order_by("id").values_list("id", flat=True))
    size = reviewing.CHUNK
    parts = [_Chunk(first=number * size, recorded=chunk) for number, chunk in enumerate(parallel.chunks(ids, size))]
    if review.probes and changes:
        probes = reviewing.probes_for(before, after, changes, review.skip_rules, site_tools.ids(review.site))
        for number, chunk in enumerate(parallel.chunks(probes, size)):
            parts.append(_Chunk(first=len(ids) + number * size, probes=chunk))
    return runs.Step(result=_Plan(changes=changes, numberings=_numberings(before, after)), parts=parts)


def _planned_changes(before: Engine, after: Engine, packed_plan: bytes) -> list[ConfigChange]:
    planned = unpack(_Plan, packed_plan)
    if planned.numberings != _numberings(before, after):
        raise runs.StartOver
    return planned.changes


@lru_cache(maxsize=2)
def _comparer(before: Engine, after: Engine, packed_plan: bytes) -> Comparer:
    return reviewing.comparer_for(before, after, _planned_changes(before, after, packed_plan))


def compare(run: Run) -> runs.Step:
    assert run.parent
    review = run.parent.review
    chunk = unpack(_Chunk, run.arguments)
    recorded = list(StoredJob.objects.filter(pk__in=chunk.recorded).order_by("id"))
    jobs = usage.jobs_with_usage(review.site, recorded)
    engines = _engines(review)
    comparer = _comparer(*engines, bytes(run.parent.result))
    changed_jobs: list[ChangedJob] = []
    tally = reviewing.compare(Sides(engines, review.skip_rules), comparer, jobs, chunk.probes, keep=changed_jobs.extend)
    places = {job.id: place for place, job in enumerate(chunk.probes or jobs)}
    rows = [
        ReviewedJob(
            review=review,
            position=chunk.first + places[changed.id],
            group=changed.group_key,
            effect=changed.effect,
            tool=tool_name(changed.job.tool.id),
            killed_gets_more=changed.killed_gets_more,
            recorded=None if changed.probe else recorded[places[changed.id]],
            packed=pack(changed),
        )
        for changed in changed_jobs
    ]

    def store() -> None:
        # Some may have been erased.
        kept = set(StoredJob.objects.filter(pk__in=chunk.recorded).values_list("id", flat=True))
        ReviewedJob.objects.bulk_create([row for row in rows if row.recorded_id is None or row.recorded_id in kept])

    return runs.Step(store, result=tally)


def conclude(run: Run) -> runs.Step:
    review = run.review
    before, after = _engines(review)
    changes = _planned_changes(before, after, bytes(run.result))
    tally = Tally()
    for part in run.parts.order_by("id").values_list("result", flat=True).iterator():
        tally.merge(unpack(Tally, part))
    pinned = Expectation.objects.filter(trace__site=review.site).select_related("trace").order_by("id")
    expectations = [expectation.document for expectation in pinned]
    site = site_tools.facts(review.site)
    installed = Installed(site).ids
    found = (findings.by_todays_checks(review.before, installed), findings.by_todays_checks(review.after, installed))
    document = reviewing.conclude(before, after, changes, tally, found, expectations, review.skip_rules, site)
    result = {"packed": pack(document), "verdict": document.verdict, "tone": verdicts.tone(document)}
    return runs.Step(lambda: StoredReview.objects.filter(pk=review.pk).update(**result))
