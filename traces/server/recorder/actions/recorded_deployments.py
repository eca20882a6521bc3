"""What records say of deployments: when each began, and whether production runs the one that is marked."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Min
from django.utils import timezone

from traces.server.deployments.actions import deployments
from traces.server.models import Deployment, FollowedBranch, RecordedConfig, Revision, Run, Site, StoredRecord
from traces.server.recorder.actions.recorded_configs import AUTHOR, commits_to_deploy, revision_at

RECORDS_COMPARED = 200
TOLD_FOR = timedelta(days=7)
# Galaxy's clock may be this far ahead of ours. A record from further in the future dates nothing.
CLOCKS_APART = timedelta(minutes=10)


def note_deployments(config: RecordedConfig, new: Iterable[StoredRecord]) -> None:
    """Each load of a config is dated by its first job."""
    first_jobs: dict[datetime, datetime] = {}  # by the time of the load
    for record in sorted(new, key=lambda record: record.first_at):
        first_jobs.setdefault(record.loaded_at, record.first_at)
    deployed = [first_at for loaded_at, first_at in first_jobs.items() if _note_load(config, loaded_at, first_at)]
    if deployed:
        # Records come in any order. A later load may have passed for no change, and now be a rollback.
        later = config.site.records.filter(last_at__gt=deployed[0], loaded_at__gt=deployed[0]).exclude(exact=None)
        loads = (
            later.filter(first_at__lte=timezone.now())
            .values_list("config", "loaded_at")
            .annotate(start=Min("first_at"))
            .order_by("start")
        )
        for number, loaded_at, first_at in loads:
            _note_load(RecordedConfig.objects.get(pk=number), loaded_at, first_at)


def _note_load(config: RecordedConfig, loaded_at: datetime, first_at: datetime) -> bool:
    """Return whether it made a deployment. A handler that loaded before the one in effect is behind, and takes none
    back.
    """
    if not (config.is_main and config.revision) or first_at > timezone.now() + CLOCKS_APART:
        return False
    first_at = min(first_at, timezone.now())
    in_effect = config.site.deployments.filter(at__lte=first_at).first()
    is_known = in_effect and config.same_as.filter(pk=in_effect.revision_id).exists()
    is_behind = in_effect and config.is_dated and loaded_at < in_effect.at
    if not config.is_dated:
        config.is_dated = True
        config.save(update_fields=["is_dated"])
    if is_known or is_behind:
        return False
    deployments.deploy(revision_at(config, first_at) or config.revision, by=AUTHOR, at=first_at, anyway=True)
    return True


@dataclass
class Drift:
    """Production runs another config than the one that is or was marked as deployed, or than any commit has."""

    marked: Deployment | None  # none if it is the repository that lacks the config
    expected: Revision
    running: Revision | None  # none for one that does not load here
    handlers: list[str]  # those that run it; none if the deployment has followed it


def drift(site: Site) -> Drift | None:
    if not (deployment := site.deployment):
        return None
    # A handler's word counts once it has mapped a job since the deployment.
    newest = site.records.filter(config__is_main=True, last_at__lte=timezone.now() + CLOCKS_APART).order_by("-last_at")
    seen = sorted(newest.values_list("first_at", "handler", "config")[:RECORDS_COMPARED])
    configs = {handler: config for at, handler, config in seen if at > deployment.at}
    others = site.recorded_configs.filter(pk__in=configs.values()).exclude(same_as=deployment.revision)
    if other := others.exclude(revision=None, problem="").order_by("-id").first():
        handlers = sorted(name for name, each in configs.items() if each == other.pk)
        return Drift(deployment, deployment.revision, other.revision, handlers)
    if deployment.by != AUTHOR:
        return None
    running = deployment.revision
    before = site.deployments.filter(at__lt=deployment.at).first()
    is_news = timezone.now() - deployment.at < TOLD_FOR
    if is_news and before and before.by != AUTHOR and not running.recorded_configs.filter(same_as=before.revision):
        return Drift(before, before.revision, running, [])
    # A commit may be deployed before it is fetched, so the branch must have been read since.
    if not head_read_since(deployment) or commits_to_deploy(site) is not None:
        return None
    loaded = site.loaded_revisions.filter(as_commit__is_off_branch=False)
    expected = loaded.filter(deployments__isnull=False).order_by("-deployments__at").first() or loaded.first()
    return Drift(None, expected, running, []) if expected else None


def head_read_since(deployment: Deployment) -> str | None:
    """Return the head of the followed branch, if all of it has been read and loaded since the deployment."""
    site = deployment.site
    read = FollowedBranch.objects.filter(site=site, reached_at__gt=deployment.at, failure=[], past_from="")
    head = read.values_list("head", flat=True).first()
    return head if head and not site.commits.filter(revision__run__state__in=Run.UNFINISHED).exists() else None
