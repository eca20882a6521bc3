"""Deletes what is older than a site keeps, in batches that are too small to stall a page."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from traces.engine import parallel
from traces.server import audit, sent_forms, sites
from traces.server.configs.actions import blobs, findings, private_texts, revisions, tpv_versions
from traces.server.history.actions import mirrors
from traces.server.jobs.actions import job_names, replays
from traces.server.models import (
    AccessCheck,
    Blob,
    DroppedRecords,
    InactiveVersion,
    JobImport,
    RecordedConfig,
    Replay,
    ReplayedJob,
    ReviewedJob,
    Revision,
    RevisionFile,
    Run,
    Share,
    Site,
    StoredJob,
    StoredRecord,
    StoredReview,
    StoredTable,
    StoredTrace,
    Worker,
)
from traces.server.runs import runs

MOST_REPLAYS = 2000  # in one round
BATCH = 200
PAUSE_SECONDS = 0.01
EVERY = timedelta(hours=1)
# An upload in progress may be about to refer to a stored file.
GRACE = timedelta(hours=1)
_ENDED = Q(run__state__in=Run.ENDED)


@dataclass
class Batch:
    kind: str
    names: list[str]


@dataclass
class _Due:
    """What a site no longer keeps. Each set allows for those before it being gone, so a dry run is exact."""

    reviews: QuerySet[StoredReview]
    replays: QuerySet[Replay]
    access_checks: QuerySet[AccessCheck]
    traces: QuerySet[StoredTrace]
    jobs: QuerySet[StoredJob]
    drafts: QuerySet[Revision]
    imports: QuerySet[JobImport]


def _due(site: Site) -> _Due:
    def older(rows: QuerySet[Any], days: int | None, field: str = "created_at") -> QuerySet[Any]:
        return rows.filter(**{f"{field}__lt": timezone.now() - timedelta(days=days)}) if days else rows.none()

    def cited(model: Any, field: str, going: QuerySet[Any] | None = None) -> Exists:
        rows = model.objects.filter(**{field: OuterRef("pk")})
        return Exists(rows if going is None else rows.exclude(pk__in=going))

    live = Share.live()
    reviews = older(site.reviews.filter(_ENDED), site.keep_reviews_days).exclude(
        Exists(live.filter(review=OuterRef("pk")))
    )
    latest = [replays.latest(site, revision)[0] for revision in (site.current, None)]
    shown = [replay.pk for replay in latest if replay]
    old_replays = older(site.replays.filter(_ENDED), site.keep_reviews_days) | _superseded(site)
    # Listed, since SQLite cannot parse the query once it is nested further. A first one holds its followers' rows.
    numbers = list(old_replays.exclude(pk__in=shown).order_by("-pk").values_list("pk", flat=True)[:MOST_REPLAYS])
    has_follower = Exists(Replay.objects.filter(first=OuterRef("pk")).exclude(pk__in=numbers))
    old_replays = site.replays.filter(pk__in=numbers).exclude(has_follower)
    checks = older(AccessCheck.objects.filter(_ENDED, revision__site=site), site.keep_reviews_days)
    traces = older(site.traces.filter(_ENDED, pin=None), site.keep_traces_days)
    traces = traces.exclude(Exists(live.filter(trace=OuterRef("pk"))))
    jobs = older(site.imported_jobs, site.keep_jobs_days, "time").exclude(cited(StoredTrace, "recorded", traces))
    jobs = jobs.exclude(Exists(ReviewedJob.objects.filter(recorded=OuterRef("pk")).exclude(review__in=reviews)))
    drafts = older(
        site.revisions.filter(_ENDED, Q(draft=True) | Q(number=None), deployments=None), site.keep_drafts_days
    )
    drafts = drafts.filter(as_commit=None)  # one that does not load is still part of the history
    for citer in (
        (StoredTrace, "revision", traces),
        (StoredReview, "before", reviews),
        (StoredReview, "after", reviews),
        (Replay, "revision", old_replays),
        (AccessCheck, "revision", checks),
        (Revision, "base", None),
        (RecordedConfig, "revision", None),
    ):
        drafts = drafts.exclude(cited(*citer))
    drafts = drafts.exclude(Exists(live.filter(snapshot__revision=OuterRef("pk"))))
    # With an import go the cells that its report quotes, and its inactive versions of jobs.
    imports = older(site.job_imports.filter(_ENDED), site.keep_jobs_days)
    return _Due(reviews, old_replays, checks, traces, jobs, drafts, imports)


def _superseded(site: Site) -> QuerySet[Replay]:
    """Return the replays that a later one of the same revision, or another deployment, has superseded.

    A link to such a replay still works for a day.
    """
    done = site.replays.filter(run__state=Run.Status.DONE)
    is_followed = Exists(done.filter(revision=OuterRef("revision"), pk__gt=OuterRef("pk")))
    was_deployed = Exists(site.deployments.filter(revision=OuterRef("revision")).exclude(until=None))
    ended = site.replays.filter(_ENDED, created_at__lt=timezone.now() - timedelta(days=1)).exclude(made_by="")
    return ended.filter(is_followed | was_deployed | Q(revision=None))


def unused_blobs(without: list[_Due]) -> QuerySet[Blob]:
    going: list[QuerySet[Any]] = []
    for due in without:
        going += [*vars(due).values(), RevisionFile.objects.filter(revision__in=due.drafts)]
    return blobs.unused(Blob.objects.filter(stored_at__lt=timezone.now() - GRACE), going)


def clean(*, dry_run: bool, by: str) -> Iterator[Batch]:
    dues = []
    for site in Site.objects.all():
        due = _due(site)
        dues.append(due)
        for kind, rows in vars(due).items():
            total = 0
            for batch in _remove(f"{kind.replace('_', ' ')} of {site}", rows, dry_run):
                total += len(batch.names)
                yield batch
            if total and not dry_run:
                audit.record(by, "deleted", f"{total:,} old {kind.replace('_', ' ')}", site)
                if rows.model is StoredJob:
                    replays.refresh(site)
                    site.sizings.filter(_ENDED).delete()
    yield from _remove("files that nothing refers to", unused_blobs(dues if dry_run else []), dry_run)
    if not dry_run:
        _remove_leftovers()


def _remove(kind: str, rows: QuerySet[Any], dry_run: bool) -> Iterator[Batch]:
    label = {StoredJob: "galaxy_id", Revision: "number"}.get(rows.model, "pk")
    # A review or replay has many rows of its own, which go first and in batches too.
    parts: dict[type, tuple[Any, str]] = {StoredReview: (ReviewedJob, "review"), Replay: (ReplayedJob, "replay")}
    labelled = list(rows.order_by("pk").values_list("pk", label))
    for chunk in parallel.chunks(labelled, 1 if rows.model in parts else BATCH):
        still_due = rows.filter(pk__in=[number for number, _ in chunk])  # it may have been pinned or shared meanwhile
        if not dry_run:
            if rows.model in parts:
                model, field = parts[rows.model]
                # From here on it can neither be opened nor shared, even if the deleting is interrupted.
                going = {"state": Run.Status.FAILED, "failure": [{"message": "Clean-up is deleting it."}]}
                Run.objects.filter(pk__in=still_due.values("run")).update(**going)
                _delete(model.objects.filter(**{f"{field}__in": still_due}))
            _delete(still_due)
        yield Batch(kind, [str(name or "a failed upload")[:40] for _, name in chunk])


def _delete(rows: QuerySet[Any]) -> None:
    while True:
        with transaction.atomic():
            if not (numbers := list(rows.values_list("pk", flat=True)[: BATCH * 5])):
                return
            if rows.model is StoredJob:  # the site before its jobs, as imports lock them
                owners = StoredJob.objects.filter(pk__in=numbers).values("site")
                for site in Site.objects.filter(pk__in=owners).order_by("pk"):
                    sites.locked(site)
            list(rows.model.objects.select_for_update().filter(pk__in=numbers).values_list("pk"))
            still_due = list(rows.filter(pk__in=numbers).values_list("pk", flat=True))  # now that they are locked
            rows.model.objects.filter(pk__in=still_due).only("pk").delete()
        time.sleep(PAUSE_SECONDS)  # lets a waiting writer in


def _remove_leftovers() -> None:
    """Do the bookkeeping that no page shows."""
    now = timezone.now()
    _delete(JobImport.objects.filter(run=None, created_at__lt=now - timedelta(days=1)))
    # A command that was killed cannot end its own import.
    abandoned = Run.objects.filter(kind="job-import", state=Run.Status.RUNNING, claim=None, touched_at__lt=now - EVERY)
    for run in abandoned:
        runs.cancel(run, by="clean-up, since its command had stopped")
    _delete(StoredTable.objects.filter(created_at__lt=now - timedelta(days=7)))
    tpv_versions.unused_wheels().delete()
    for site in Site.objects.all():  # of imports that failed
        with transaction.atomic():
            job_names.prune(sites.locked(site))
    revisions.forget_old_tries()
    sent_forms.forget_old()
    mirrors.remove_unused()
    _delete(InactiveVersion.objects.filter(source__run__state=Run.Status.FAILED))
    has_records = Exists(StoredRecord.objects.filter(config=OuterRef("pk")))
    _delete(RecordedConfig.objects.filter(~has_records, created_at__lt=now - timedelta(days=1)))
    _delete(DroppedRecords.objects.filter(at__lt=now - timedelta(days=90)))
    _delete(runs.ownerless().filter(state__in=Run.ENDED, touched_at__lt=now - 2 * EVERY))
    _delete(Worker.objects.filter(seen_at__lt=now - EVERY))
    _delete(Session.objects.filter(expire_date__lt=now))


def schedule() -> None:
    if not Run.objects.filter(kind="cleanup", created_at__gt=timezone.now() - EVERY).exists():
        runs.enqueue("cleanup", priority=-10)


def run_scheduled(run: Run) -> runs.Step:
    for _ in clean(dry_run=False, by="scheduled clean-up"):
        pass
    for site in Site.objects.all():
        if site.current:
            findings.request_check(site.current)  # after an upgrade
    private_texts.of(Revision.objects.all())  # works out those that a viewer's first request would wait for
    return runs.Step()


def counts_due(site: Site) -> dict[str, int]:
    return {kind.replace("_", " "): count for kind, rows in vars(_due(site)).items() if (count := rows.count())}
