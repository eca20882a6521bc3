from datetime import date
from functools import lru_cache

from django.db import transaction

from traces.analysis.config.installed import Installed
from traces.analysis.review import config_diff
from traces.analysis.review.effects import Comparer
from traces.documents.base import Document, bad_input
from traces.documents.job import Job, tool_name
from traces.documents.review import ConfigChange, Tally
from traces.models import Expectation, ReviewedJob, Revision, Run, StoredJob, StoredReview, pack, unpack
from traces.services import contents, findings, runs, site_tools
from traces.wording import review_wording
from traces.workflows import parallel, reviewing


class _Plan(Document):
    changes: list[ConfigChange]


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


def plan(run: Run) -> runs.Step:
    review = run.review
    changes = config_diff.config_changes(contents.config(review.before), contents.config(review.after))
    if review.before.dispatcher or review.after.dispatcher:
        changes = reviewing.with_routing(changes, contents.engine(review.before), contents.engine(review.after))
    jobs = review.site.recorded_jobs
    if review.since:
        jobs = jobs.filter(time__date__gte=review.since)
    if review.until:
        jobs = jobs.filter(time__date__lte=review.until)
    ids = list(jobs.order_by("id").values_list("id", flat=True))
    size = reviewing.CHUNK
    parts = [_Chunk(first=number * size, recorded=chunk) for number, chunk in enumerate(parallel.chunks(ids, size))]
    if review.probes and changes:
        installed = site_tools.ids(review.site)
        probes = reviewing.probes_for(
            contents.engine(review.before), contents.engine(review.after), changes, review.skip_rules, installed
        )
        parts += [
            _Chunk(first=len(ids) + number * size, probes=chunk)
            for number, chunk in enumerate(parallel.chunks(probes, size))
        ]
    return runs.Step(result=_Plan(changes=changes), parts=parts)


@lru_cache(maxsize=2)
def _comparer(before: Revision, after: Revision, plan: bytes) -> Comparer:
    dispatchers = [side.dispatcher or None for side in (before, after)]
    return Comparer(contents.config(before), contents.config(after), unpack(_Plan, plan).changes, dispatchers)


def compare(run: Run) -> runs.Step:
    assert run.parent
    review, chunk = run.parent.review, unpack(_Chunk, run.arguments)
    recorded = list(StoredJob.objects.filter(pk__in=chunk.recorded).order_by("id"))
    jobs = chunk.probes or [each.document.job for each in recorded]
    comparer = _comparer(review.before, review.after, bytes(run.parent.result))
    engines = contents.engine(review.before), contents.engine(review.after)
    tally, changed = reviewing.compare_chunk(engines, comparer, jobs, review.skip_rules, probes=bool(chunk.probes))
    places = {job.id: place for place, job in enumerate(jobs)}
    rows = [
        ReviewedJob(
            review=review,
            position=chunk.first + places[each.id],
            group=each.group_key,
            effect=each.effect,
            tool=tool_name(each.job.tool.id),
            recorded=None if each.probe else recorded[places[each.id]],
            packed=pack(each),
        )
        for each in changed
    ]

    def store() -> None:
        kept = set(
            StoredJob.objects.filter(pk__in=chunk.recorded).values_list("id", flat=True)
        )  # some may have been erased
        ReviewedJob.objects.bulk_create([row for row in rows if row.recorded_id is None or row.recorded_id in kept])

    return runs.Step(store, result=tally)


def conclude(run: Run) -> runs.Step:
    review, tally = run.review, Tally()
    for part in run.parts.order_by("id").values_list("result", flat=True).iterator():
        tally.merge(unpack(Tally, part))
    expectations = Expectation.objects.filter(trace__site=review.site).select_related("trace").order_by("id")
    site = site_tools.facts(review.site)
    installed = Installed(site).ids
    document = reviewing.conclude(
        contents.engine(review.before),
        contents.engine(review.after),
        unpack(_Plan, run.result).changes,
        tally,
        (findings.by_todays_checks(review.before, installed), findings.by_todays_checks(review.after, installed)),
        [each.document for each in expectations],
        review.skip_rules,
        site,
    )
    result = {"packed": pack(document), "verdict": document.verdict, "tone": review_wording.tone(document)}
    return runs.Step(lambda: StoredReview.objects.filter(pk=review.pk).update(**result))
