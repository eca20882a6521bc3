"""Share links, and what people without full access get to see."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone

from traces.analysis import redaction
from traces.documents.base import bad_input
from traces.models import Review, Revision, Share, Trace
from traces.services import accounts, audit, contents

T = TypeVar("T")


@transaction.atomic
def share(subject: Trace | Review, *, by: str, expires_at: datetime | None = None, hide: Sequence[str] = ()) -> Share:
    if not subject.run.is_done:
        raise bad_input("Only what is done can be shared.")
    if expires_at and expires_at <= timezone.now():
        raise bad_input("The link would have expired already.")
    link = Share(site=subject.site, by=by, expires_at=expires_at, hide=list(hide))
    if isinstance(subject, Trace):
        link.trace = subject
    else:
        link.review = subject
    link.save()
    audit.record(by, "shared", subject, subject.site)
    return link


@transaction.atomic
def revoke(link: Share, *, by: str) -> None:
    if Share.objects.filter(pk=link.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(by, "revoked", link, link.site)


def revisions_of(subject: Trace | Review) -> list[Revision]:
    return (
        [subject.before, subject.after]
        if isinstance(subject, Review)
        else [subject.revision]
        if subject.revision
        else []
    )


def _secrets(value: Any, revisions: Iterable[Revision]) -> set[str]:
    return {*redaction.secrets_in(value), *(secret for revision in revisions for secret in contents.secrets(revision))}


def for_outsiders(value: T, subject: Trace | Review, hide: Sequence[str] = ()) -> T:
    """Without secrets, addresses, user names, and whatever else the admin has named."""
    revisions = revisions_of(subject)
    people = set(redaction.people_in(value))
    for revision in revisions:
        people.update(redaction.people_in(contents.config(revision).of_kind("users")))
    return redaction.Redactor(_secrets(value, revisions), people, hide).apply(value)


def for_user(value: T, user: Any, *revisions: Revision | None) -> T:
    """Viewers see people, whom they support, but no secrets."""
    if accounts.role_of(user) >= accounts.Role.EDITOR:
        return value
    return redaction.Redactor(_secrets(value, filter(None, revisions))).apply(value)
