"""A worker's side of a replay. It goes on from the last one of its kind, and maps only what has changed since."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum

from traces.config.mentions import Groups
from traces.documents.base import Document
from traces.documents.job import tool_name
from traces.lint.site_findings import checks_digest
from traces.replay import metrics
from traces.replay.agreement import agreement_with, known_failure
from traces.replay.figures import Usage
from traces.server.configs.actions import contents
from traces.server.jobs.actions import replays
from traces.server.models import Replay, ReplayedJob, ReplayedSpan, Revision, Run, Site, StoredJob, pack, unpack
from traces.server.models.jobs import note_change
from traces.server.runs import runs

SPAN = 2000  # ids of jobs
_STATE = {"jobs": Count("id"), "ids": Sum("id"), "editions": Sum("edition"), "newest": Max("time")}


class _Span(Document):
    span: int


class ReplayJobs:
    """Those of one replay, with the revision for each."""

    def __init__(self, replay: Replay) -> None:
        site = replay.site
        self.all: QuerySet[StoredJob] = site.recorded_jobs if replay.revision else site.comparable_jobs
        deployments = [] if replay.revision else list(site.deployments.select_related("revision"))
        self._later = [(deployment.at, deployment.revision) for deployment in deployments[:-1]]  # newest first
        # The earliest also stands in for the time before it.
        earliest = deployments[-1].revision if deployments else replay.revision or site.current
        assert earliest
        self._earliest = earliest

    def in_span(self, number: int) -> QuerySet[StoredJob]:
        return self.all.filter(pk__gte=number * SPAN, pk__lt=(number + 1) * SPAN)

    def revision_at(self, time: datetime) -> Revision:
        return next((revision for at, revision in self._later if at <= time), self._earliest)

    def state(self, jobs: int, ids: Any, editions: Any, newest: datetime | None) -> str:
        revisions = [(at, revision.pk) for at, revision in self._later if newest and at <= newest]
        parts = (jobs, int(ids or 0), int(editions or 0), revisions, self._earliest.pk)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def state_of(self, rows: Sequence[StoredJob]) -> str:
        newest = max((row.time for row in rows), default=None)
        return self.state(len(rows), sum(row.pk for row in rows), sum(row.edition for row in rows), newest)

    def states(self) -> dict[int, str]:
        spans = self.all.annotate(span=F("id") / SPAN).values_list("span").annotate(**_STATE).order_by()
        return {number: self.state(*parts) for number, *parts in spans}


def _alike(site: Site, revision: Revision | None, skip_rules: Sequence[str]) -> QuerySet[Replay]:
    """Return the replays that decide every job alike. Another release of ours may decide otherwise."""
    return site.replays.filter(revision=revision, skip_rules=list(skip_rules), made_by=checks_digest())


def plan(run: Run) -> runs.Step:
    replay = run.replay
    inputs = replay.inputs_now()  # first, so that a change while the jobs are listed counts as one
    earlier = _alike(replay.site, replay.revision, inputs["skip_rules"]).filter(first=None, run__state=Run.Status.DONE)
    replay.first = earlier.defer("packed").order_by("-id").first()
    counted = dict(replay.spans.values_list("number", "state"))
    states = ReplayJobs(replay).states()
    parts = [_Span(span=number) for number in sorted(states | counted) if states.get(number) != counted.get(number)]
    return runs.Step(lambda: Replay.objects.filter(pk=replay.pk).update(first=replay.first, **inputs), parts=parts)


def _as_planned(run: Run) -> Replay:
    replay = runs.owner(run, Replay)
    if replay.made_by != checks_digest():
        raise runs.StartOver
    return replay


def count(run: Run) -> runs.Step:
    replay = _as_planned(run)
    number = unpack(_Span, run.arguments).span
    jobs = ReplayJobs(replay)
    # A site's own manager reads `site` of each row, and would fetch it row by row if it were left out.
    rows = list(jobs.in_span(number).only("site", "edition", "time").order_by("id"))
    counted = replay.spans.filter(number=number).first()
    kept = [row for row in rows if counted and row.pk <= counted.last_job]
    goes_on = counted and jobs.state_of(kept) == counted.state
    after = counted.last_job if counted and goes_on else number * SPAN - 1
    usage = unpack(Usage, counted.packed) if counted and goes_on else Usage()
    new = list(jobs.in_span(number).filter(pk__gt=after).order_by("id"))
    results = list(_replayed(replay, jobs, new, usage))
    rows = [*(kept if goes_on else []), *new]

    def store() -> None:
        list(Replay.objects.select_for_update(no_key=True).filter(pk=replay.holder_id).values_list("id"))
        span = replay.spans.filter(number=number)
        if span.values_list("state", flat=True).first() != (counted and counted.state):
            return  # a replay like it has just done it
        span.delete()
        ReplayedJob.objects.filter(job__gt=after, job__lt=(number + 1) * SPAN, replay=replay.holder_id).delete()
        still_there = set(jobs.in_span(number).values_list("id", flat=True))
        ReplayedJob.objects.bulk_create([result for result in results if result.job_id in still_there])
        if rows:
            fields = {"last_job": rows[-1].pk, "state": jobs.state_of(rows), "packed": pack(usage)}
            ReplayedSpan.objects.create(replay_id=replay.holder_id, number=number, **fields)

    return runs.Step(store)


def _replayed(replay: Replay, jobs: ReplayJobs, rows: list[StoredJob], usage: Usage) -> Iterator[ReplayedJob]:
    by_revision: dict[Revision, list[StoredJob]] = {}
    for row in rows:
        by_revision.setdefault(jobs.revision_at(row.time), []).append(row)
    for revision, own in by_revision.items():
        engine = contents.engine(revision)
        config = engine.config
        groups = Groups(config)
        for row, outline in zip(own, engine.outline([row.document.job for row in own], replay.skip_rules), strict=True):
            job = row.document.job
            group = groups.of(job)
            failure = known_failure(row.failure, row.document.fate.info, outline, config)
            agreement = agreement_with(row.destination, outline, failure) if row.is_comparable else ""
            metrics.count_job(usage, config, job, outline, group)
            if agreement:
                usage.agreement[agreement] += 1
            yield ReplayedJob(
                replay_id=replay.holder_id,
                job=row,
                tool=tool_name(job.tool.id),
                group=group,
                outcome=outline.outcome,
                destination=(outline.destination or "").replace("\0", ""),
                agreement=agreement,
                edition=row.edition,
                candidates=None if outline.over_limit or "\0" in "".join(outline.candidates) else outline.candidates,
            )


def _was_crossed(replay: Replay) -> bool:
    """Return whether a replay like it ran at the same time, and may have stored a span as it was before."""
    others = _alike(replay.site, replay.revision, replay.skip_rules).exclude(pk=replay.pk)
    if not others.filter(Q(run__touched_at__gte=replay.created_at) | Q(run__state__in=Run.UNFINISHED)).exists():
        return False
    return ReplayJobs(replay).states() != dict(replay.spans.values_list("number", "state")) and not replay.is_outdated


def conclude(run: Run) -> runs.Step:
    replay = _as_planned(run)
    if _was_crossed(replay):
        raise runs.StartOver
    usage = Usage()
    for packed in replay.spans.order_by("number").values_list("packed", flat=True).iterator(100):
        usage.merge(unpack(Usage, packed))
    document = metrics.metrics_of(usage, contents.engine(replay.revision).config if replay.revision else None)

    def store() -> None:
        if replay.revision in (None, replay.site.current):  # a draft's messages prove nothing
            _mark_refusals(replay)
        Replay.objects.filter(pk=replay.pk).update(packed=pack(document))

    return runs.Step(store)


def _mark_refusals(replay: Replay) -> None:
    """File the jobs whose message turned out to be a rule's as refused, so that lists agree with each job's page."""
    # With the sum, the database looks a result up by its job, and does not read all those of the replay for each.
    results = ReplayedJob.objects.alias(holder=F("replay_id") + 0).filter(holder=replay.holder_id, job=OuterRef("pk"))
    is_known = Exists(results.filter(edition=OuterRef("edition")).exclude(agreement="unclear"))
    refused = replay.site.jobs.filter(is_known, failure="unclear")
    if refused.exists():
        note_change(replay.site_id)
        refused.update(failure="refused")
        replays.refresh(replay.site)


def known_candidates(revision: Revision, skip_rules: Sequence[str], rows: Sequence[StoredJob]) -> dict[int, list[str]]:
    """Return the candidates of those jobs that have been replayed on this revision, as they are now."""
    alike = _alike(revision.site, revision, skip_rules).filter(first=None)
    editions = {row.pk: row.edition for row in rows}
    results = ReplayedJob.objects.filter(job__in=list(editions), replay__in=list(alike.values_list("pk", flat=True)))
    return {
        job: candidates
        for job, edition, candidates in results.values_list("job", "edition", "candidates")
        if candidates is not None and edition == editions[job]
    }
