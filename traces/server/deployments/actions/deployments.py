from datetime import datetime
from itertools import zip_longest

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.server import audit, sites
from traces.server.configs.actions.drafts import missed_by
from traces.server.jobs.actions import replays
from traces.server.models import Deployment, Revision, Site

FIRST_YEAR = 1991


@transaction.atomic
def deploy(revision: Revision, *, by: str, at: datetime | None = None, anyway: bool = False) -> Deployment:
    """With `at`, it takes its place in the timeline, and lasts until the deployment after it.

    A draft that lacks changes which have been deployed since it was made needs `anyway`.
    """
    if revision.number is None:
        raise bad_input("Only a revision that TPV has loaded can be marked as deployed.")
    site: Site = sites.locked(revision.site)
    now = timezone.now()
    if at and at.year < FIRST_YEAR:
        raise bad_input(f"The year {at.year:04} is not plausible. Give all four digits, as in {now.year}.")
    if at and at > now:
        raise bad_input("The time of a deployment cannot lie in the future.")
    if not at and site.deployment and site.deployment.revision_id == revision.pk:
        return site.deployment
    at = at or now
    earlier = site.deployments.filter(at__lte=at).first()
    later = site.deployments.filter(at__gt=at).last()
    if earlier and (earlier.revision_id, earlier.at) == (revision.pk, at):
        return earlier
    if not (anyway or later) and (missed := missed_by(site.revisions.get(pk=revision.pk))):
        raise bad_input(
            f"{str(revision).capitalize()} was made from {revision.base}, and lacks the changes of {missed}, which is "
            f"deployed. Make the edit again on {missed}. If Galaxy really runs the draft, mark it anyway: "
            "on its page, or with `anyway` in the API."
        )
    deployment = next((beside for beside in (earlier, later) if beside and beside.revision_id == revision.pk), None)
    if deployment:
        deployment.at = at
        deployment.save(update_fields=["at"])
        audit.record(by, "dated", f"the deployment of {deployment}", site)
    else:
        deployment = Deployment.objects.create(site=site, revision=revision, by=by, at=at, until=at)
        audit.record(by, "deployed", revision, site)
    _join_up(site)
    replays.refresh(site)
    deployment.refresh_from_db()
    return deployment


@transaction.atomic
def remove(deployment: Deployment, *, by: str) -> None:
    """Take a deployment off the timeline. The one before it then lasts until the next."""
    site = sites.locked(deployment.site)
    if site.deployments.filter(pk=deployment.pk).delete()[0]:
        audit.record(by, "removed", f"the deployment of {deployment}", site)
        _join_up(site)
        replays.refresh(site)


def _join_up(site: Site) -> None:
    """Each deployment ends where the next begins. Oldest first, since only one at a time may be without an end."""
    timeline = list(site.deployments.reverse())
    for deployment, end in zip_longest(timeline, [later.at for later in timeline[1:]]):
        if deployment.until != end:
            site.deployments.filter(pk=deployment.pk).update(until=end)
