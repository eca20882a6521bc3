"""Erases one Galaxy user's jobs and traces on request. Config files that name the user stay as they were."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q

from traces import wording
from traces.documents.job import Job
from traces.documents.job_import import Report
from traces.documents.records import Record
from traces.documents.review import CauseGroup, Undecided
from traces.documents.tape import TapedBlock
from traces.documents.trace import RecordedBlock, Trace
from traces.hiding import secrets
from traces.hiding.hider import Hider, NameRemover
from traces.models import Blob, Replay, ReplayedSpan, Site, StoredReview, compression, pack, unpack
from traces.models.results import run_owners
from traces.services import audit, blobs, job_names, job_records, replays, runs, sites

ERASED = "[erased user]"
ERASED_GROUP = "erased users"


class _Person:
    """Everything that the site knows one user by."""

    def __init__(self, site: Site, who: str) -> None:
        self.rows = Q(email__iexact=who) | Q(username__iexact=who)
        self.ids = {who.lower()}
        for rows in (site.jobs, site.traces):
            for email, username in rows.filter(self.rows).values_list("email", "username").distinct():
                self.ids |= {email.lower(), username.lower()} - {""}
        self.remover = NameRemover({*self.ids, *(name.partition("@")[0] for name in self.ids)}, ERASED)

    def ran(self, job: Job) -> bool:
        return bool(job.user and {job.user.email.lower(), job.user.effective_username.lower()} & self.ids)

    def is_group(self, name: str) -> bool:
        """A user whom the config singles out is a group of their own."""
        return name.lower().removeprefix("user ") in self.ids

    def may_be_named_in(self, packed: bytes | memoryview) -> bool:
        """Quick enough for every record of a site."""
        text = compression.decompress(packed).decode().lower()
        return any(name.partition("@")[0] in text for name in self.ids)

    def is_named_in(self, text: str) -> bool:
        return self.remover.text(text) != text


@transaction.atomic
def erase_user(site: Site, who: str, *, by: str) -> str:
    if not (who := who.strip()):
        return "Name a user."
    # Runs first, then the site: the order in which a worker locks them.
    for run in runs.of_site(site, [owner for owner in run_owners() if owner.works_on_recorded_jobs]):
        if not run.has_ended:
            runs.cancel(run, by="an erasure, since it may hold that user's jobs")
    sites.locked(site)
    person = _Person(site, who)
    jobs = site.jobs.filter(person.rows)
    traces = site.traces.filter(person.rows)
    job_count = jobs.count()
    trace_count = traces.count()
    # Their jobs may have been cleaned up while a review of them was kept.
    scrubbed = sum(_scrub_review(review, person) for review in site.reviews.exclude(packed=b"").iterator())
    scrubbed += sum(_scrub_replay(replay, person) for replay in site.replays.exclude(packed=b"").iterator())
    scrubbed += _scrub_pasted_texts(site, person)
    scrubbed += _scrub_records(site, person)
    scrubbed += job_records.spares_of(site, person.rows).delete()[0]
    if not (job_count or trace_count or scrubbed):
        transaction.set_rollback(True)
        return "No job, trace or review names that user."
    traces.only("id").delete()
    jobs.only("id").delete()
    site.sizings.all().delete()
    job_names.prune(site)
    for span in ReplayedSpan.objects.filter(replay__site=site).only("packed").iterator():
        if person.may_be_named_in(span.packed):
            span.delete()
    _scrub_imports(site, person)
    summary = f"{wording.count(job_count, 'job')} and {wording.count(trace_count, 'trace')}"
    audit.record(by, "erased", f"{summary} of one user", site)
    replays.refresh(site)
    return f"Erased {summary}." + (" The name is gone from stored results too." if scrubbed else "")


def _scrub_pasted_texts(site: Site, person: _Person) -> int:
    """A pasted log can hold other users' traces too. Those stay, without the original."""
    pasted = site.traces.exclude(original=None)
    theirs = set(pasted.filter(person.rows).values_list("original", flat=True))
    others = set(pasted.values_list("original", flat=True)) - theirs
    originals = theirs | {digest for digest in others if person.is_named_in(Blob.text(digest))}
    site.traces.filter(original__in=originals).update(original=None)
    blobs.delete_if_unused(originals)
    return len(originals)


def _scrub_records(site: Site, person: _Person) -> int:
    """Rule code may have logged or assigned their name while it mapped other users' jobs."""
    scrubbed = 0
    others = site.records.exclude(job__in=site.jobs.filter(person.rows))
    for row in others.only("site", "packed").iterator():
        if person.may_be_named_in(row.packed):
            record = unpack(Record, row.packed)
            if _scrub_notes(record.blocks, person):
                scrubbed += site.records.filter(pk=row.pk).update(packed=pack(record))
    for stored in site.traces.exclude(record=None).exclude(person.rows).exclude(packed=b"").iterator():
        trace = unpack(Trace, stored.packed)
        taped = trace.production.blocks if trace.production else []
        if _scrub_notes([*trace.recorded_blocks, *taped], person):
            trace.log = person.remover.apply(trace.log)
            scrubbed += site.traces.filter(pk=stored.pk).update(packed=pack(trace))
    return scrubbed


def _scrub_notes(blocks: Sequence[TapedBlock | RecordedBlock], person: _Person) -> bool:
    """Not the outcomes, on which the replay rests."""
    before = repr(blocks)
    for block in blocks:
        block.assigned = person.remover.apply(block.assigned)
        for line in block.log:
            line.text = person.remover.text(line.text)
    return repr(blocks) != before


def _scrub_imports(site: Site, person: _Person) -> None:
    """A report quotes the cells of bad rows."""
    site.job_imports.filter(run=None).delete()
    for upload in site.job_imports.exclude(report=None).only("report"):
        site.job_imports.filter(pk=upload.pk).update(report=person.remover.apply(Report(**upload.report)))


def _scrub_review(review: StoredReview, person: _Person) -> bool:
    document = review.document
    before = pack(document)
    verdict = person.remover.text(document.verdict)
    if verdict != document.verdict:
        document.verdict = verdict
    document.expectations = [result for result in document.expectations if not person.ran(result.expected.job)]
    recorded = document.tally.recorded
    recorded.groups = {name: shift for name, shift in recorded.groups.items() if not person.is_group(name)}
    _scrub_causes(recorded, person)
    for group in document.tally.causes.values():
        if person.ran(group.example.job) and not group.example.probe:
            _forget_example(group, recorded)
    after = pack(document)
    StoredReview.objects.filter(pk=review.pk).update(packed=after, verdict=document.verdict)
    return after != before


def _forget_example(group: CauseGroup, recorded: Undecided) -> None:
    example = group.example
    # A link hid these because it found them here, and must not start to show them.
    recorded.undecided_why = Hider(secrets.in_data(example)).apply(recorded.undecided_why)
    example.id = None
    example.job = Job(tool=example.job.tool, unknown=["user", "inputs"])
    group.why = []
    for side in (example.before, example.after):
        side.id = side.message = None
        side.params = {}
        side.env = []
        side.resubmit = []
        side.handler_tags = []


def _scrub_causes(counted: Undecided, person: _Person) -> None:
    counted.undecided_why = person.remover.apply(counted.undecided_why)


def _scrub_replay(replay: Replay, person: _Person) -> bool:
    document = replay.document
    before = pack(document)
    _scrub_causes(document, person)
    for name in list(filter(person.is_group, document.groups)):
        document.groups[ERASED_GROUP] = document.groups.get(ERASED_GROUP, 0) + document.groups.pop(name)
    after = pack(document)
    Replay.objects.filter(pk=replay.pk).update(packed=after)
    return after != before
