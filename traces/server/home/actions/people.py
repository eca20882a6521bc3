"""Works out from a site's own jobs and traces who is meant by an address or a user name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from traces.documents.job import Job, RecordedJob, User
from traces.server.models import InactiveVersion, Site, unpack

# An import makes up an address in this domain for a user who has only a name or an id.
_MADE_UP = "@unknown.invalid"
# So many of the newest rows with one address and name are read, to learn whether Galaxy gave that name.
_ROWS_READ = 200
Columns = tuple[str, str]  # a row's `email` and `username`


@dataclass
class Person:
    addresses: set[str] = field(default_factory=set)
    usernames: set[str] = field(default_factory=set)  # without those that were only derived from an address
    ids: set[int] = field(default_factory=set)
    columns: set[Columns] = field(default_factory=set)

    @property
    def key(self) -> str:
        """Return what to type in order to name this person and nobody else."""
        return min(self.addresses or {f"{name.lower()}{_MADE_UP}" for _, name in self.columns} or self.usernames)

    @property
    def label(self) -> str:
        names = ", ".join(sorted(self.usernames))
        if not self.addresses:
            return f"{names or self.key.removesuffix(_MADE_UP)} (no address known)"
        return ", ".join(sorted(self.addresses)) + (f" (user name {names})" if names else "")

    @property
    def rows(self) -> Q:
        return reduce(or_, (Q(email=email, username=name) for email, name in self.columns), Q(pk__in=[]))

    def ran(self, job: Job) -> bool:
        user = job.user
        if not user:
            return False
        if _is_real(user.email):
            return user.email.lower() in self.addresses
        return (user.email, user.effective_username) in self.columns or (user.username or "").lower() in self.usernames

    def join(self, other: "Person") -> None:
        self.addresses |= other.addresses
        self.usernames |= other.usernames
        self.ids |= other.ids
        self.columns |= other.columns


def _is_real(email: str) -> bool:
    return not (email.lower().endswith(_MADE_UP) or email == User().email)


def _tables(site: Site) -> list[QuerySet[Any]]:
    return [site.jobs.all(), site.traces.all(), InactiveVersion.objects.filter(job__site=site)]


def _all_columns(site: Site) -> set[Columns]:
    tables = (rows.exclude(email="").order_by().values_list("email", "username").distinct() for rows in _tables(site))
    return {columns for rows in tables for columns in rows}


def _spellings(columns: Columns) -> set[str]:
    email, name = columns
    return {name.lower(), f"{name.lower()}{_MADE_UP}" if email == User().email else email.lower()}


def _users(site: Site, columns: Columns) -> Iterator[User]:
    jobs, traces, inactive = (
        rows.filter(email=columns[0], username=columns[1]).order_by("-pk") for rows in _tables(site)
    )
    described = [unpack(Job, packed) for packed in traces.values_list("packed_job", flat=True)[:_ROWS_READ]]
    for rows in (jobs, inactive.exclude(packed=b"")):
        described += [unpack(RecordedJob, packed).job for packed in rows.values_list("packed", flat=True)[:_ROWS_READ]]
    return (job.user for job in described if job.user)


def _described(site: Site, columns: Columns) -> Person:
    users = list(_users(site, columns))
    return Person(
        addresses={columns[0].lower()} if _is_real(columns[0]) else set(),
        usernames={user.username.lower() for user in users if user.username},
        ids={user.id for user in users} - {User().id},
        columns={columns},
    )


def _joined(parts: Iterable[Person]) -> list[Person]:
    """Join the parts that are one person for certain. Two addresses are, if both Galaxy's id and the name agree."""
    by_key: dict[str, Person] = {}
    for part in parts:
        by_key.setdefault(part.key, Person()).join(part)
    people: list[Person] = []
    for part in sorted(by_key.values(), key=lambda part: (not part.addresses, part.key)):
        if part.addresses:
            same = [person for person in people if person.usernames & part.usernames and person.ids & part.ids]
        else:
            same = [person for person in people if person.usernames & part.usernames or person.ids & part.ids]
        if len(same) == 1:
            same[0].join(part)
        else:
            people.append(part)
    return people


def meant_by(site: Site, who: str) -> list[Person]:
    """Return everyone who may be meant. If no job or trace is theirs, that is one person without any rows."""
    who = who.strip().lower()
    unread = _all_columns(site)
    parts: list[Person] = []
    names = {who}
    while related := {columns for columns in unread if _spellings(columns) & names}:
        unread -= related
        parts += [_described(site, columns) for columns in related]
        names |= {name for columns in related for name in _spellings(columns)}
        names |= {f"user{number}{_MADE_UP}" for part in parts for number in part.ids}
    found = [person for person in _joined(parts) if any(who in _spellings(columns) for columns in person.columns)]
    # The first part of an address does not count against a user name, if its owner is known to have another.
    if any(who in person.usernames for person in found):
        found = [person for person in found if who in person.usernames or not person.usernames]
    return found or [Person(addresses={who}) if "@" in who else Person(usernames={who})]


def names_of_others(site: Site, person: Person) -> set[str]:
    others = _all_columns(site) - person.columns
    return {name.lower() for email, username in others for name in (email.partition("@")[0], username)}
