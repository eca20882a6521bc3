"""Replays of a site's recorded jobs, which give its metrics and its rate of agreement with production."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from traces.analysis.config.mentions import Groups
from traces.analysis.jobs import metrics, refusals
from traces.analysis.jobs.agreement import agreement_with
from traces.documents.base import Document, bad_input
from traces.documents.config import Config
from traces.documents.job import tool_name
from traces.documents.metrics import Usage
from traces.models import Replay, ReplayedJob, Revision, Run, Site, StoredJob, pack, unpack
from traces.services import contents, runs
from traces.workflows import parallel

CHUNK = 500
# Nobody waits for a replay as for a review.
PRIORITY = -5
# Records never stop coming, so a replay of a connected site is out of date at once. Pages ask for one only this often.
CONNECTED_EVERY = timedelta(hours=1)


class _Plan(Document):
    numbering: str  # of the config that the parts' counts point into


class _Chunk(Document):
    revision: int
    jobs: list[int]


@transaction.atomic
def request_replay(site: Site, revision: Revision | None) -> Replay:
    if not site.current or (revision and revision.number is None):
        raise bad_input("There is no loaded revision to replay the jobs on.")
    waiting = site.replays.filter(revision=revision, run__state=Run.Status.QUEUED, run__step="start").first()
    if waiting and waiting.skip_rules == site.skip_rules:
        return waiting
    run = runs.enqueue("replay", Run.Queue.BULK, priority=PRIORITY)
    return Replay.objects.create(site=site, revision=revision, skip_rules=site.skip_rules, run=run)


def refresh(site: Site) -> None:
    """Has the figures of Home and Agreement worked out again, if what they rest on has changed."""
    site = Site.objects.get(pk=site.pk)  # the caller's may remember an earlier deployment
    if not site.current:
        return
    if site.recorded_jobs.exists():
        _renew(site, site.current)
    if site.replays.filter(revision=None).exists() and site.comparable_jobs.exists():
        _renew(site, None)


def _renew(site: Site, revision: Revision | None) -> Replay:
    """The newest replay if it has not failed and is not out of date, or else a new one."""
    newest = site.replays.filter(revision=revision).select_related("run").defer("packed").order_by("-id").first()
    if newest and newest.run.state != Run.Status.FAILED and not newest.is_outdated:
        return newest
    if newest and newest.run.state == Run.Status.RUNNING and not newest.basis and newest.skip_rules == site.skip_rules:
        return newest  # it is only now listing its jobs
    return request_replay(site, revision)


def _will_do(replay: Replay) -> bool:
    site = replay.site
    is_recent = timezone.now() - replay.created_at < CONNECTED_EVERY
    return site.is_connected and is_recent and replay.skip_rules == site.skip_rules


def to_show(site: Site, revision: Revision | None) -> tuple[Replay | None, Replay | None]:
    """As `latest`, for a page. Figures that are out of date get a new replay, or go if no job is left."""
    done, pending = latest(site, revision)
    if not (done and done.is_outdated) or _will_do(done):
        return done, pending
    if not (site.recorded_jobs if revision else site.comparable_jobs).exists():
        return None, None
    return done, pending or request_replay(site, revision)


def to_filter_by(site: Site, revision: Revision) -> Replay:
    """One that holds today's jobs, though it may not be done yet."""
    done, pending = latest(site, revision)
    if done and (not done.is_outdated or _will_do(done)):
        return done
    if pending and not pending.run.has_ended and _will_do(pending):
        return pending
    if pending and pending.run.state == Run.Status.FAILED and pending.basis and not pending.is_outdated:
        return pending  # it would fail again
    return _renew(site, revision)


def latest(site: Site, revision: Revision | None) -> tuple[Replay | None, Replay | None]:
    """The last one that is done, and a newer one that is not."""
    replays = site.replays.filter(revision=revision).select_related("run", "revision").order_by("-id")
    newest = replays.first()
    if not newest or newest.run.is_done:
        return newest, None
    return replays.filter(run__state=Run.Status.DONE).first(), newest


def revision_at(site: Site, time: datetime | None) -> tuple[Revision | None, bool]:
    """The revision to replay a job of that time on, and whether it is known to have been deployed then."""
    deployments = site.deployments.select_related("revision")
    if then := time and deployments.filter(at__lte=time).first():
        return then.revision, True
    earliest = deployments.last() if time else None
    return earliest.revision if earliest else site.current, False


def _jobs_by_revision(replay: Replay) -> list[tuple[Revision, QuerySet[StoredJob]]]:
    site = replay.site
    if replay.revision:
        return [(replay.revision, site.recorded_jobs.order_by("id"))]
    jobs = site.comparable_jobs.order_by("id")
    deployments = list(site.deployments.all())  # newest first
    if not deployments:
        assert site.current
        return [(site.current, jobs)]
    spans = []
    for deployment in deployments[:-1]:
        spans.append((deployment.revision, jobs.filter(time__gte=deployment.at)))
        jobs = jobs.filter(time__lt=deployment.at)
    return [*spans, (deployments[-1].revision, jobs)]  # the earliest also stands in for the time before it


def plan(run: Run) -> runs.Step:
    replay = run.replay
    basis = replay.basis_now()  # first, so that a change while the jobs are listed counts as one
    parts = [
        _Chunk(revision=revision.pk, jobs=chunk)
        for revision, jobs in _jobs_by_revision(replay)
        for chunk in parallel.chunks(jobs.values_list("id", flat=True), CHUNK)
    ]
    planned = _Plan(numbering=contents.engine(replay.revision).config.numbering) if replay.revision else None
    return runs.Step(lambda: Replay.objects.filter(pk=replay.pk).update(basis=basis), result=planned, parts=parts)


def _as_planned(config: Config, whole: Run) -> Config:
    if not whole.result or unpack(_Plan, whole.result).numbering != config.numbering:
        raise runs.StartOver
    return config


def count(run: Run) -> runs.Step:
    assert run.parent
    replay = run.parent.replay
    chunk = unpack(_Chunk, run.arguments)
    engine = contents.engine(Revision.objects.get(pk=chunk.revision))
    config = _as_planned(engine.config, run.parent) if replay.revision_id else engine.config
    groups = Groups(config)
    recorded = list(StoredJob.objects.filter(pk__in=chunk.jobs))
    jobs = [row.document.job for row in recorded]
    usage = Usage()
    rows = []
    for row, job, outline in zip(recorded, jobs, engine.outline(jobs, replay.skip_rules), strict=True):
        group = groups.of(job)
        failure = refusals.known_failure(row.failure, row.document.fate.info, outline, config)
        agreement = agreement_with(row.destination, outline, failure) if row.is_comparable else ""
        metrics.count_job(usage, config, job, outline, group)
        if agreement:
            usage.agreement[agreement] += 1
        replayed = ReplayedJob(
            replay=replay,
            job=row,
            tool=tool_name(job.tool.id),
            group=group,
            outcome=outline.outcome,
            destination=(outline.destination or "").replace("\0", ""),
            agreement=agreement,
        )
        rows.append(replayed)

    def store() -> None:
        kept = set(StoredJob.objects.filter(pk__in=chunk.jobs).values_list("id", flat=True))
        ReplayedJob.objects.bulk_create([row for row in rows if row.job_id in kept])

    return runs.Step(store, result=usage)


def conclude(run: Run) -> runs.Step:
    replay = run.replay
    config = _as_planned(contents.engine(replay.revision).config, run) if replay.revision else None
    usage = Usage()
    for result in run.parts.order_by("id").values_list("result", flat=True).iterator():
        usage.merge(unpack(Usage, result))
    document = metrics.metrics_of(usage, config)
    return runs.Step(lambda: Replay.objects.filter(pk=replay.pk).update(packed=pack(document)))
