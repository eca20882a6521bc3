from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.server import audit, sent_forms
from traces.server.models import Share, Snapshot, StoredReview, StoredTrace
from traces.server.models.shares import Subject


@transaction.atomic
def share(
    subject: Subject,
    *,
    by: str,
    expires_at: datetime | None = None,
    hide: Sequence[str] = (),
    show: Sequence[str] = (),
) -> Share:
    if not isinstance(subject, Snapshot) and not subject.run.is_done:
        raise bad_input("Only what is done can be shared.")
    if expires_at and expires_at <= timezone.now():
        raise bad_input("The link would have expired already.")
    link = Share(site=subject.site, by=by, expires_at=expires_at, hide=list(hide), show=list(show))
    if isinstance(subject, StoredTrace):
        link.trace = subject
    elif isinstance(subject, StoredReview):
        link.review = subject
    else:
        subject.save()
        link.snapshot = subject
    link.save()
    audit.record(by, "shared", subject, subject.site)
    return link


@transaction.atomic
def revoke(link: Share, *, by: str) -> None:
    if Share.objects.filter(pk=link.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(by, "revoked", link, link.site)
        sent_forms.outdate_answers(link.by)
