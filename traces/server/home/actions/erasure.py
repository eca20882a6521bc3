"""Erases one Galaxy user's jobs and traces on request. Config files that name the user stay as they were."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from traces.documents.base import Problem, bad_input
from traces.documents.job import Job, RecordedJob
from traces.documents.loads import Undecided
from traces.redaction import secrets
from traces.redaction.names import NameRemover
from traces.redaction.people import NO_ONES
from traces.redaction.redactor import Redactor
from traces.review.documents import CauseGroup
from traces.server import audit, sites
from traces.server.configs.actions import blobs
from traces.server.home.actions import people
from traces.server.home.actions.people import Person
from traces.server.home.actions.stored_texts import Hit, search
from traces.server.jobs.actions import erased_users, job_names, replays
from traces.server.models import (
    Blob,
    InactiveVersion,
    JobName,
    Replay,
    ReplayedSpan,
    Run,
    Share,
    Site,
    SiteProblem,
    StoredReview,
    StoredTable,
    pack,
    unpack,
)
from traces.server.models.fields import DocumentField, SentenceField
from traces.server.models.results import run_owners
from traces.server.models.stored import StoredDocument
from traces.server.runs import runs
from traces.text import wording

ERASED_GROUP = "erased users"
# What is reported for a row that still holds the name. Any other goes by the name of its table.
_KINDS = {"blob": "config file", "privatetexts": "config file", "storedrecord": "record", "jobname": "search word"}


class _Names:
    """What one person is called. A name that another user goes by too is left alone."""

    def __init__(self, site: Site, person: Person) -> None:
        others = people.names_of_others(site, person)
        first_parts = {address.partition("@")[0] for address in person.addresses} - NO_ONES
        self.shared = (first_parts | person.usernames) & others
        self.ids = {*person.addresses, *(person.usernames - others)}
        self.remover = NameRemover({*self.ids, *(first_parts - others)}, erased_users.ERASED, others)

    def is_group(self, name: str) -> bool:
        """A user whom the config singles out is a group of their own."""
        return name.lower().removeprefix("user ") in self.ids

    def stored_in(self, site: Site) -> list[Hit]:
        return list(search(site, self.remover.may_be_in, lambda text: any(self.remover.spans(text))))


def what_goes(site: Site, person: Person) -> str:
    jobs = site.jobs.filter(person.rows)
    traces = site.traces.filter(person.rows)
    parts = [wording.count(jobs.count(), "job"), wording.count(traces.count(), "trace")]
    more = {
        "record": site.records.filter(job__in=jobs),
        "pin": traces.filter(pin__isnull=False),
        "share link": Share.live().filter(trace__in=traces),
    }
    parts += [wording.count(number, kind) for kind, rows in more.items() if (number := rows.count())]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def the_one_meant(site: Site, who: str) -> Person:
    if not who.strip():
        raise bad_input("Name a user.")
    found = people.meant_by(site, who)
    if len(found) > 1:
        choices = "".join(f"\n  {person.key}: {what_goes(site, person)}" for person in found)
        raise bad_input(f"{who.strip()} can mean several users, so nothing is erased. Name one of these:{choices}")
    return found[0]


def erase_user(site: Site, who: str, *, by: str) -> str:
    """Erase the one person who is meant, and say what a search of all stored data finds afterwards."""
    with transaction.atomic():
        # Runs first, then the site: the order in which a worker locks them.
        for run in runs.of_site(site, [owner for owner in run_owners() if owner.works_on_recorded_jobs]):
            if not run.has_ended:
                runs.cancel(run, by="an erasure, since it may hold that user's jobs")
        sites.locked(site)
        person = the_one_meant(site, who)
        names = _Names(site, person)
        if not (person.columns or names.stored_in(site)):
            transaction.set_rollback(True)
            return "No job, trace or review names that user."
        summary = _delete_rows(site, person, names)
        for review in site.reviews.exclude(packed=b"").iterator():
            _forget_in_review(review, person, names)
        for replay in site.replays.exclude(packed=b"").iterator():
            _forget_in_replay(replay, names)
        for hit in names.stored_in(site):
            _scrub(site, hit, names.remover)
        audit.record(by, "erased", f"{summary} of one user", site)
        replays.refresh(site)
    return f"Erased {summary}. {_what_is_left(names.stored_in(site), names.shared)}"


def _delete_rows(site: Site, person: Person, names: _Names) -> str:
    jobs = site.jobs.filter(person.rows)
    traces = site.traces.filter(person.rows)
    summary = f"{wording.count(jobs.count(), 'job')} and {wording.count(traces.count(), 'trace')}"
    newest = jobs.aggregate(time=Max("time"))["time"]  # Galaxy's clock may be ahead of ours
    erased_users.remember(site, {*names.ids, person.key}, max(filter(None, [newest, timezone.now()])))
    originals = set(traces.exclude(original=None).values_list("original", flat=True))
    InactiveVersion.objects.filter(person.rows, job__site=site).delete()  # its job may name someone else by now
    # A site's own manager reads `site` of each row, and would fetch it row by row if it were left out.
    traces.only("site").delete()
    jobs.only("site").delete()
    _drop_pasted_texts(site, originals)
    site.sizings.all().delete()
    StoredTable.objects.filter(revision__site=site).delete()  # they quote the config, and are made anew on demand
    site.job_imports.filter(run=None).delete()  # a preview still has its whole file
    site.assumptions.filter(pk__in=[row.pk for row in site.assumptions.all() if names.is_group(row.group)]).delete()
    job_names.prune(site)
    return summary


def _drop_pasted_texts(site: Site, digests: Iterable[str]) -> None:
    """A pasted log can hold other users' traces too. Those stay, without the original."""
    site.traces.filter(original__in=digests).update(original=None)
    blobs.delete_if_unused(digests)


def _scrub(site: Site, hit: Hit, remover: NameRemover) -> None:
    """Take the name out of one cell of a row that stays, such as another user's job with a sharing role."""
    row = hit.model.objects.filter(pk=hit.pk)
    if (cell := row.values_list(hit.column, flat=True).first()) is None:
        return
    field = hit.model._meta.get_field(hit.column)
    if hit.model is Blob:
        _drop_pasted_texts(site, [hit.pk])
    elif hit.model in (ReplayedSpan, SiteProblem) or (
        hit.model is JobName and any(remover.spans(cell, only_addresses=True))
    ):
        row.delete()
    elif shape := _shape_in(hit.model, hit.column):
        row.update(**{hit.column: pack(remover.apply(unpack(shape, cell)))})
    elif hit.model is Run and hit.column == "failure":
        row.update(failure=[remover.apply(Problem(**problem)) for problem in cell])
    elif isinstance(field, SentenceField):
        row.update(**{hit.column: remover.apply(cell)})
    elif isinstance(field, DocumentField) and hit.column == "report":  # it quotes the cells of bad rows
        row.update(report=remover.apply(field.shape(**cell)))


def _shape_in(model: Any, column: str) -> Any:
    if model is InactiveVersion and column == "packed":
        return RecordedJob
    documents = (member for member in vars(model).values() if isinstance(member, StoredDocument))
    return next((document.shape for document in documents if document.field == column), None)


def _what_is_left(hits: list[Hit], shared: set[str]) -> str:
    rows = defaultdict(set)
    for hit in hits:
        rows[_KINDS.get(hit.model._meta.model_name, str(hit.model._meta.verbose_name))].add((hit.model, hit.pk))
    in_config = rows.pop("config file", None)
    places = [wording.count(len(found), kind) for kind, found in sorted(rows.items())]
    sentences = []
    if places:
        sentences.append(f"The name still occurs in {wording.listed(places)}, where it may mean something else.")
    if in_config:
        sentences.append("The site's config files name them, and stay as they are.")
    if shared:
        sentences.append(f"Another user also goes by {wording.listed(sorted(shared))}, so that name was left in texts.")
    return " ".join(sentences) or "The name is gone from stored results too."


def _forget_in_review(review: StoredReview, person: Person, names: _Names) -> None:
    """Their jobs may have been cleaned up while a review of them was kept."""
    document = review.document
    document.expectations = [result for result in document.expectations if not person.ran(result.expected.job)]
    recorded = document.tally.recorded
    recorded.groups = {name: shift for name, shift in recorded.groups.items() if not names.is_group(name)}
    for group in document.tally.causes.values():
        if person.ran(group.example.job) and not group.example.probe:
            _forget_example(group, recorded)
    StoredReview.objects.filter(pk=review.pk).update(packed=pack(document))


def _forget_example(group: CauseGroup, recorded: Undecided) -> None:
    example = group.example
    # A link redacted these because it found them here, and must not start to show them.
    recorded.undecided_why = Redactor(secrets.in_data(example)).apply(recorded.undecided_why)
    example.id = None
    example.job = Job(tool=example.job.tool, unknown=["user", "inputs"])
    group.why = []
    for side in (example.before, example.after):
        side.id = side.message = None
        side.params = {}
        side.env = []
        side.resubmit = []
        side.handler_tags = []


def _forget_in_replay(replay: Replay, names: _Names) -> None:
    document = replay.document
    for name in list(filter(names.is_group, document.groups)):
        document.groups[ERASED_GROUP] = document.groups.get(ERASED_GROUP, 0) + document.groups.pop(name)
    Replay.objects.filter(pk=replay.pk).update(packed=pack(document))
