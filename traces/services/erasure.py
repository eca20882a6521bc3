"""Erases one Galaxy user's jobs and traces on request. Config files that name the user stay as they were."""

from django.db import transaction
from django.db.models import Q

from traces.analysis import wording
from traces.documents.job import Job as JobDescription
from traces.models import Blob, Replay, Review, Run, Site, Trace, pack
from traces.services import audit, replays, runs


@transaction.atomic
def erase_user(site: Site, who: str, *, by: str) -> str:
    if not (who := who.strip()):
        return "Name a user."
    theirs = Q(email__iexact=who) | Q(username__iexact=who)
    jobs, traces = site.jobs.filter(theirs), site.traces.filter(theirs)
    addresses = {
        address.lower() for rows in (jobs, traces) for address in rows.values_list("email", flat=True).distinct()
    }
    counts = jobs.count(), traces.count()
    if not any(counts):
        return "No job or trace belongs to that user."
    for run in Run.objects.filter(
        Q(review__site=site) | Q(replay__site=site) | Q(jobimport__site=site), state__in=Run.UNFINISHED
    ):
        runs.cancel(run, by="an erasure, since it may hold that user's jobs")
    for review in site.reviews.exclude(packed=b"").iterator():
        _scrub_review(review, addresses)
    for replay in site.replays.exclude(packed=b"").iterator():
        _scrub_replay(replay, addresses)
    # A pasted log can hold other users' traces too. Those stay, without the original.
    originals = set(traces.exclude(original=None).values_list("original", flat=True))
    site.traces.filter(original__in=originals).update(original=None)
    Blob.objects.filter(pk__in=originals).exclude(
        pk__in=Trace.objects.exclude(original=None).values("original")
    ).delete()
    traces.only("id").delete()
    jobs.only("id").delete()
    site.job_imports.filter(run=None).delete()
    summary = f"{wording.count(counts[0], 'job')} and {wording.count(counts[1], 'trace')}"
    audit.record(by, "erased", f"{summary} of one user", site)
    replays.refresh(site)
    return f"Erased {summary}."


def _scrub_review(review: Review, addresses: set[str]) -> None:
    def is_theirs(job: JobDescription) -> bool:
        return bool(job.user and job.user.email.lower() in addresses)

    document = review.document
    document.expectations = [each for each in document.expectations if not is_theirs(each.expected.job)]
    groups = document.tally.recorded.groups
    document.tally.recorded.groups = {name: shift for name, shift in groups.items() if name.lower() not in addresses}
    for group in document.tally.causes.values():
        if is_theirs((example := group.example).job) and not example.probe:
            example.id, example.job, group.why = (
                None,
                JobDescription(tool=example.job.tool, unknown=["user", "inputs"]),
                [],
            )
            for side in (example.before, example.after):
                side.id, side.message, side.params, side.env = None, None, {}, []
    Review.objects.filter(pk=review.pk).update(packed=pack(document))


def _scrub_replay(replay: Replay, addresses: set[str]) -> None:
    document = replay.document
    if named := [name for name in document.groups if name.lower() in addresses]:
        document.groups["erased users"] = document.groups.get("erased users", 0) + sum(map(document.groups.pop, named))
        Replay.objects.filter(pk=replay.pk).update(packed=pack(document))
