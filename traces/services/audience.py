"""What people without full access get to see.

While a viewer is served, every stored document and file comes out of its row with its secrets hidden. A view has to ask
for the whole of one, with `lifted`, and does so only to pass it on to a worker.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from django.db import models
from django.db.models import Count, Max

from traces.documents.findings import Finding
from traces.documents.private import Private
from traces.hiding import hider, secrets, spellings
from traces.models import (
    AccessCheck,
    PastAnswer,
    Replay,
    ReviewedJob,
    Revision,
    RevisionFile,
    StoredJob,
    StoredLines,
    StoredRecord,
    StoredReview,
    StoredSizing,
    StoredTrace,
)
from traces.models.stored import veiled_by
from traces.services import accounts, private_texts
from traces.services.findings import findings_of

T = TypeVar("T")


def is_viewer(user: Any) -> bool:
    return accounts.role_of(user) == accounts.Role.VIEWER


def revisions_of(subject: StoredTrace | StoredReview) -> list[Revision]:
    """Only for programs that were written against a release."""
    return _revisions_behind(subject)


def _revisions_behind(row: models.Model) -> list[Revision]:
    """Those whose secrets the row's document may hold."""
    match row:
        case Revision():
            return [row]
        case StoredSizing() | StoredLines():
            return [row.revision]
        case StoredReview():
            return [row.before, row.after]
        case ReviewedJob():
            return _revisions_behind(row.review)
        case StoredTrace() | Replay() | AccessCheck() | RevisionFile() | PastAnswer() if row.revision:
            return [row.revision]
        case StoredRecord() if row.config.revision:
            return [row.config.revision]
        case StoredTrace() | Replay() | StoredJob() | StoredRecord():
            # Any of the site's may have been deployed at the time.
            return list(private_texts.lasting(row.site.revisions.all()))
    raise TypeError(f"It is not known what a {type(row).__name__} could give away.")


def _without_secrets(value: T, private: Private) -> T:
    return hider.Hider({*secrets.in_data(value), *private.secrets}).apply(value)


class _ViewersVeil:
    """For one request, which may read fifty rows with the same revisions behind them."""

    def __init__(self) -> None:
        self._private: dict[object, Private] = {}

    def __call__(self, value: Any, row: models.Model) -> Any:
        links = ("revision_id", "review_id", "before_id", "after_id", "config_id", "site_id")
        owners = (getattr(row, link, None) for link in links)
        key = (type(row), row.pk if isinstance(row, Revision) else None, *owners)
        if key not in self._private:
            self._private[key] = private_texts.of(_revisions_behind(row))
        return _without_secrets(value, self._private[key])


def serving(user: Callable[[], Any]) -> Any:
    """Viewers see people, whom they support, but no secrets."""
    veil = _ViewersVeil()
    return veiled_by(lambda: None if accounts.role_of(user()) >= accounts.Role.EDITOR else veil)


def lifted() -> Any:
    return veiled_by(lambda: None)


def for_outsiders(value: T, subject: StoredTrace | StoredReview, hide: Sequence[str] = ()) -> T:
    """Without secrets, addresses, user names, and whatever else the admin has named."""
    return hider.for_outsiders(value, private_texts.of(_revisions_behind(subject)), hide)


def telltale_secrets() -> frozenset[str]:
    """The spellings of every revision's secrets, but for those that an innocent text could hold by accident."""
    loaded = Revision.objects.exclude(number=None)
    state = loaded.aggregate(Count("id"), Max("id"), Max("created_at"))
    return _telltale_secrets(*state.values())


@lru_cache(maxsize=1)
def _telltale_secrets(*state: object) -> frozenset[str]:
    known = private_texts.of(Revision.objects.all()).secrets
    telltale = (secret for secret in known if not spellings.is_common(secret))
    return frozenset(spelling for secret in telltale for spelling in spellings.of_secret(secret))


def for_user(value: T, user: Any, *revisions: Revision | None) -> T:
    """For a script, which has no request."""
    if accounts.role_of(user) >= accounts.Role.EDITOR:
        return value
    return _without_secrets(value, private_texts.of(filter(None, revisions)))


def findings_for(user: Any, revision: Revision) -> list[Finding]:
    """Only for programs that were written against a release."""
    return for_user(findings_of(revision), user, revision)
