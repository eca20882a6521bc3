"""Replays of a site's recorded jobs, which give its metrics and its rate of agreement with production."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.server import audit
from traces.server.configs.actions import contents
from traces.server.models import Replay, Revision, Run, Site
from traces.server.runs import runs

# Nobody waits for a replay as for a review.
PRIORITY = -5
# Records never stop coming, so a replay of a connected site is out of date at once. Pages ask for one only this often.
CONNECTED_EVERY = timedelta(hours=1)


@transaction.atomic
def request_replay(site: Site, revision: Revision | None) -> Replay:
    if not site.current:
        raise bad_input("There is no loaded revision to replay the jobs on.")
    # One that is still queued takes its inputs anew when it starts.
    if waiting := site.replays.filter(revision=revision, run__state=Run.Status.QUEUED, run__step="start").first():
        return waiting
    inputs = Replay(site=site, revision=revision).inputs_now()
    return site.replays.create(revision=revision, run=runs.enqueue("replay", priority=PRIORITY), **inputs)


def refresh(site: Site) -> None:
    """Renew the replays that are out of date. Reviews use the current revision's to prove jobs unchanged."""
    site = Site.objects.get(pk=site.pk)  # the caller's may remember an earlier deployment
    if not site.current:
        return
    if site.recorded_jobs.exists():
        _renew(site, site.current)
    if site.replays.filter(revision=None).exists() and site.comparable_jobs.exists():
        _renew(site, None)


def _renew(site: Site, revision: Revision | None) -> None:
    newest = site.replays.filter(revision=revision).select_related("run").defer("packed").order_by("-id").first()
    if not newest or newest.run.state == Run.Status.FAILED or newest.is_outdated:
        request_replay(site, revision)


def _will_do(replay: Replay) -> bool:
    """Return whether a page may use the replay, and need not ask for another."""
    site = replay.site
    is_recent = timezone.now() - replay.created_at < CONNECTED_EVERY and replay.run.state != Run.Status.FAILED
    return (site.is_connected and is_recent and replay.skip_rules == site.skip_rules) or not replay.is_outdated


def to_show(site: Site, revision: Revision | None) -> tuple[Replay | None, Replay | None]:
    """Return the replay for a page. Figures that are out of date get a new replay, or go if no job is left."""
    done, pending = latest(site, revision)
    if not done or _will_do(done):
        return done, pending
    if not (site.recorded_jobs if revision else site.comparable_jobs).exists():
        return None, None
    return done, pending or request_replay(site, revision)


def latest(site: Site, revision: Revision | None) -> tuple[Replay | None, Replay | None]:
    """Return the last one that is done, and a newer one that is not."""
    replays = site.replays.filter(revision=revision).select_related("run", "revision").order_by("-id")
    newest = replays.first()
    if not newest or newest.run.is_done:
        return newest, None
    return replays.filter(run__state=Run.Status.DONE).first(), newest


def revision_at(site: Site, time: datetime | None) -> tuple[Revision | None, bool]:
    """Return the revision to replay a job of that time on, and whether it is known to have been deployed then."""
    deployments = site.deployments.select_related("revision")
    if then := time and deployments.filter(at__lte=time).first():
        return then.revision, True
    earliest = deployments.last() if time else None
    return earliest.revision if earliest else site.current, False


@transaction.atomic
def set_skipped_rules(site: Site, handles: Iterable[str], *, by: str) -> None:
    if (handles := list(dict.fromkeys(handles))) != site.skip_rules:
        site.skip_rules = handles
        site.save(update_fields=["skip_rules"])
        audit.record(by, "changed", f"the skipped rules to {', '.join(handles) or 'none'}", site)
        refresh(site)


def skip_rule(revision: Revision, handle: str, *, by: str) -> None:
    if handle not in contents.config(revision).rule_handles:
        raise bad_input(f"{str(revision).capitalize()} has no such rule.")
    set_skipped_rules(revision.site, [*revision.site.skip_rules, handle], by=by)
