"""Keeps an erased user out when their jobs and records are sent again. Only digests of their names are stored."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from traces.documents.base import Problem
from traces.documents.job import RecordedJob
from traces.documents.records import Record
from traces.redaction.names import NameRemover
from traces.redaction.people import addresses_in
from traces.server.models import Site

ERASED = "[erased user]"
R = TypeVar("R", Record, RecordedJob)


def _digest(site: Site, name: str) -> str:
    return hashlib.sha256(f"{site.pk} {name.lower()}".encode()).hexdigest()


def remember(site: Site, names: Iterable[str], until: datetime) -> None:
    for name in names:
        site.erased_names.update_or_create(digest=_digest(site, name), defaults={"until": until})


class ErasedUsers:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._until = dict(site.erased_names.values_list("digest", "until"))

    def admitted(self, record: R) -> R | None:
        """Return None for an erased user's record, and any other without their address in its sharing roles."""
        user = record.job.user
        if not (self._until and user):
            return record
        for name in filter(None, (user.email, user.username)):
            until = self._until.get(_digest(self._site, name))
            if until and not (record.time and record.time.timestamp() > until.timestamp()):
                return None
        shared_with = {found[0] for role in user.roles for found in addresses_in(role)} - {user.email}
        erased = [address for address in shared_with if _digest(self._site, address) in self._until]
        return NameRemover(erased, ERASED).apply(record) if erased else record

    def among(self, rows: Iterable[RecordedJob | Problem]) -> Iterator[RecordedJob | Problem]:
        """Yield an import's rows, with a problem in the place of each job of an erased user."""
        for row in rows:
            if isinstance(row, Problem):
                yield row
            else:
                yield self.admitted(row) or Problem(message=f"Job {row.job.id} is not stored: its user was erased.")
