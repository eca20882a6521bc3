"""What people without full access get to see.

While a viewer is served, every stored document and file comes out of its row with its secrets redacted. A view has to
ask for the whole of one, with `lifted`, and does so only to pass it on to a worker.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import models

from traces.documents.files import ConfigFile, Upload
from traces.redaction import config_values, redactor, secrets
from traces.redaction.redactor import Redactor
from traces.redaction.walk import Place
from traces.redaction.withholding import Withholding
from traces.review.documents import Review
from traces.server import roles
from traces.server.configs.actions import contents, private_texts
from traces.server.models import (
    AccessCheck,
    PastAnswer,
    Replay,
    ReviewedJob,
    Revision,
    RevisionFile,
    Snapshot,
    StoredJob,
    StoredRecord,
    StoredReview,
    StoredSizing,
    StoredToolTable,
    StoredTrace,
)
from traces.server.models.shares import Subject
from traces.server.models.stored import redacted_by

T = TypeVar("T")


def _revisions_behind(row: models.Model) -> list[Revision]:
    """Return the revisions whose secrets the row's document may hold."""
    match row:
        case Revision():
            return [row]
        case StoredSizing() | Snapshot():
            return [row.revision]
        case StoredToolTable():
            return [row.table.revision]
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


def _without_secrets(value: T, known: Iterable[str]) -> T:
    return Redactor({*secrets.in_data(value), *known}).apply(value)


class _ForViewer:
    """Serves one request, which may read fifty rows with the same revisions behind them."""

    def __init__(self) -> None:
        self._secrets: dict[object, set[str]] = {}
        self._of_site = cache(private_texts.telltale_secrets)

    def of_document(self, value: T, row: models.Model) -> T:
        links = ("revision_id", "review_id", "before_id", "after_id", "config_id", "site_id")
        owners = (getattr(row, link, None) for link in links)
        key = (type(row), row.pk if isinstance(row, Revision) else None, *owners)
        if key not in self._secrets:
            revisions = _revisions_behind(row)
            self._secrets[key] = private_texts.of(revisions).secrets
            self._secrets[key].update(*(self._of_site(site) for site in {revision.site_id for revision in revisions}))
        return _without_secrets(value, self._secrets[key])

    def of_column(self, value: T, site_id: int | None) -> T:
        return Redactor(self._of_site(site_id)).apply(value, Place(name=None))


def serving(user: Callable[[], Any]) -> Any:
    """Viewers see people, whom they support, but no secrets."""
    redaction = _ForViewer()
    return redacted_by(lambda: None if roles.role_of(user()) >= roles.Role.EDITOR else redaction)


def lifted() -> Any:
    return redacted_by(lambda: None)


def withholding_for(value: Any, subject: Subject, show: Sequence[str] = ()) -> Withholding:
    """A pasted trace gets no help from any config, or a later revision could make its link show more."""
    revisions = [subject.before, subject.after] if isinstance(subject, StoredReview) else [subject.revision]
    files: list[ConfigFile] = []
    uploads: list[Upload] = []
    variables: list[tuple[str, str]] = []
    with lifted():
        for revision in filter(None, revisions):
            routing = contents.routing(revision)
            files += [*contents.all_files(revision), *([routing.source] if routing else [])]
            uploads += contents.uploads(revision)
            variables += revision.options.get("variables", {}).items()
    return Withholding(value, config_values.values_in(files, uploads, variables), show)


def for_outsiders(value: T, subject: Subject, hide: Sequence[str] = (), withholding: Withholding | None = None) -> T:
    """Return a copy without secrets, people, the values of settings, and whatever else the admin has named."""
    rules = [withholding or withholding_for(value, subject)]
    if isinstance(value, Review) and not value.causes_are_nameless:  # a path in them may hold a user's name
        hide = [*hide, *re.findall(r"(?<!\S)/[^\s,]+", " ".join(value.tally.recorded.undecided_why))]
    return redactor.for_outsiders(value, private_texts.of(_revisions_behind(subject)), hide, rules)
