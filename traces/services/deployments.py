from datetime import datetime

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.models import Deployment, Revision, Site
from traces.services import audit, replays, sites


@transaction.atomic
def deploy(revision: Revision, *, by: str, at: datetime | None = None) -> Deployment:
    """`at` is for a deploy that is recorded late. It may not precede the one that it replaces."""
    if revision.number is None:
        raise bad_input("Only a revision that TPV has loaded can be marked as deployed.")
    site: Site = sites.locked(revision.site)
    current, now = site.deployment, timezone.now()
    if current and current.revision_id == revision.pk:
        return current
    if at and (at > now or (current and at < current.at)):
        raise bad_input("The time must lie between the last deployment and now.")
    site.deployments.filter(until=None).update(until=at or now)
    deployment = Deployment.objects.create(site=site, revision=revision, by=by, at=at or now)
    audit.record(by, "deployed", revision, site)
    replays.refresh(Site.objects.get(pk=site.pk))
    return deployment
