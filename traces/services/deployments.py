from datetime import datetime

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.models import Deployment, Revision, Site
from traces.services import audit, replays, sites


@transaction.atomic
def deploy(revision: Revision, *, by: str, at: datetime | None = None) -> Deployment:
    """With `at`, it takes its place in the timeline, and lasts until the deployment after it."""
    if revision.number is None:
        raise bad_input("Only a revision that TPV has loaded can be marked as deployed.")
    site: Site = sites.locked(revision.site)
    now = timezone.now()
    if at and at > now:
        raise bad_input("The time of a deployment cannot lie in the future.")
    if not at and site.deployment and site.deployment.revision_id == revision.pk:
        return site.deployment
    at = at or now
    earlier = site.deployments.filter(at__lte=at).first()
    later = site.deployments.filter(at__gt=at).last()
    if earlier and (earlier.revision_id, earlier.at) == (revision.pk, at):
        return earlier
    deployment = next((beside for beside in (earlier, later) if beside and beside.revision_id == revision.pk), None)
    if deployment:
        deployment.at = at
        deployment.save(update_fields=["at"])
        audit.record(by, "dated", f"the deployment of {deployment}", site)
    else:
        deployment = Deployment.objects.create(site=site, revision=revision, by=by, at=at, until=at)
        audit.record(by, "deployed", revision, site)
    _join_up(site)
    replays.refresh(Site.objects.get(pk=site.pk))
    if at < now and site.replays.filter(revision=None).exists():  # past jobs may belong to another revision now
        replays.request_replay(site, None)
    deployment.refresh_from_db()
    return deployment


def _join_up(site: Site) -> None:
    """Each deployment ends where the next begins. Oldest first, since only one at a time may be without an end."""
    timeline = list(site.deployments.reverse())
    ends = [*(deployment.at for deployment in timeline[1:]), None]
    for deployment, end in zip(timeline, ends, strict=True):
        if deployment.until != end:
            site.deployments.filter(pk=deployment.pk).update(until=end)
