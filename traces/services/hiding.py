"""What people without full access get to see."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from traces.analysis import redaction, secrets
from traces.documents.findings import Finding
from traces.models import Review, Revision, Trace
from traces.services import accounts, contents

T = TypeVar("T")


def revisions_of(subject: Trace | Review) -> list[Revision]:
    """Those whose secrets the document may hold. A pasted trace most likely came from the site's current one."""
    if isinstance(subject, Review):
        return [subject.before, subject.after]
    return list(filter(None, [subject.revision or subject.site.current]))


def _secrets(value: Any, revisions: Iterable[Revision]) -> set[str]:
    return {*secrets.in_data(value), *(secret for revision in revisions for secret in contents.secrets_of(revision))}


def for_outsiders(value: T, subject: Trace | Review, hide: Sequence[str] = ()) -> T:
    """Without secrets, addresses, user names, and whatever else the admin has named."""
    revisions = revisions_of(subject)
    people = set(redaction.people_in(value)).union(
        *(redaction.people_named(contents.config(each)) for each in revisions)
    )
    return redaction.Redactor(_secrets(value, revisions), people, hide).apply(value)


def for_user(value: T, user: Any, *revisions: Revision | None) -> T:
    """Viewers see people, whom they support, but no secrets."""
    if accounts.role_of(user) >= accounts.Role.EDITOR:
        return value
    return redaction.Redactor(_secrets(value, filter(None, revisions))).apply(value)


def findings_for(user: Any, revision: Revision) -> list[Finding]:
    return for_user(contents.findings(revision), user, revision)
