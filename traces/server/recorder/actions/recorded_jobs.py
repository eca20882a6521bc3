"""Keeps each job in step with its records. They beat whatever an import says of it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from pydantic import ValidationError

from traces.documents.decision import FAILURES
from traces.documents.job import RecordedJob
from traces.documents.recorded import MAX_INFO, Fate
from traces.documents.recording import Answer
from traces.documents.records import End
from traces.server.jobs.actions import job_names, job_versions, usage
from traces.server.models import JobUsage, ReviewedJob, Site, StoredJob, StoredRecord, pack
from traces.server.models.jobs import note_change
from traces.sources.jobs import usage_cells


def in_order(records: Collection[StoredRecord]) -> list[StoredRecord]:
    return sorted(records, key=lambda record: (record.attempt, record.first_at, record.key))


def other_dispatcher(record: StoredRecord) -> str | None:
    return None if record.config.is_main else record.config.dispatcher


def answers_behind(records: Sequence[StoredRecord]) -> list[Answer]:
    """Return those of a job's records, in order, that ended an attempt, and a failure that Galaxy then tried again."""
    telling = [
        record for record, after in pairwise(records) if record.attempt != after.attempt or record.outcome in FAILURES
    ]
    telling += records[-1:]
    return [answer for record in reversed(telling) if record.packed_check for answer in record.checked.live]


def end_of(records: Sequence[StoredRecord]) -> End | None:
    """Return None for a job that has not ended, which includes one that was paused and has been mapped again."""
    ends = [record.end for record in records if record.packed_end]
    return max((end for end in ends if end.time >= records[-1].first_at), key=lambda end: end.time, default=None)


def _fate_at(end: End) -> Fate:
    resubmissions = sum(step.state == "resubmitted" for step in end.steps)
    # Galaxy leaves its message of a resubmission standing when a later attempt ends without one.
    is_outdated = any(step.info == end.info for step in end.steps)
    return Fate(state=end.state, info=None if is_outdated else end.info, resubmissions=resubmissions)


def _described(records: Sequence[StoredRecord]) -> RecordedJob:
    last = records[-1].document
    decided = last.decided
    end = end_of(records)
    fate = _fate_at(end) if end else Fate(resubmissions=last.attempt - 1)
    if decided.outcome in ("refused", "unplaced", "error"):
        fate = fate.but(failure=decided.outcome, info=decided.message.replace("\0", "")[:MAX_INFO] or None)
    return RecordedJob(
        job=last.as_job(answers_behind(records), other_dispatcher(records[-1])),
        time=last.time,
        destination=None if end and not end.last("queued") else decided.destination,
        destination_params=decided.params,
        fate=fate,
    )


def _as_job(site: Site, described: RecordedJob) -> StoredJob:
    job = job_versions.as_job(site, described, None)
    job.settled = True
    return job


def _note_change(site: Site, times: list[datetime]) -> None:
    note_change(site.pk, (min(times), max(times)))


def add(site: Site, records: list[StoredRecord]) -> None:
    """Save them. The site must be locked."""
    by_id: dict[str, list[StoredRecord]] = {}
    for record in records:
        by_id.setdefault(record.document.job.id or "", []).append(record)
    job_versions.make_way(site, by_id)
    stored = {job.galaxy_id: job for job in site.imported_jobs.filter(galaxy_id__in=by_id)}
    described = {number: _described(in_order(own)) for number, own in by_id.items() if number not in stored}
    new = {number: _as_job(site, job) for number, job in described.items()}
    StoredJob.objects.bulk_create(new.values())
    if new:
        job_names.note(site, described.values())
        _note_change(site, [job.time for job in new.values()])
    _set_imports_aside(list(stored.values()))
    for number, own in by_id.items():
        for record in own:
            record.job = stored.get(number) or new[number]
            record.is_last = False
        in_order(own)[-1].is_last = True
    StoredRecord.objects.bulk_create(records)
    renew(site, [job.pk for job in stored.values()])


def add_ends(site: Site, ends: Sequence[End]) -> int:
    """Return how many were new. Those of jobs without a record are passed over. The site must be locked."""
    newest = {end.id: end for end in sorted(ends, key=lambda end: end.time)}
    jobs = site.imported_jobs.filter(galaxy_id__in=newest)
    ended = []
    usages = []
    for record in StoredRecord.objects.filter(job__in=jobs, is_last=True):
        job = record.document.job
        end = newest[job.id or ""]
        if record.packed_end and record.end.time >= end.time:
            continue
        ended.append(StoredRecord(pk=record.pk, job_id=record.job_id, packed_end=pack(end)))
        with suppress(ValidationError):  # a metric that no job can have
            measured = usage_cells.from_metrics(end.metrics, end.state, end.tool_ran_out)
            if used := usage_cells.with_fate(measured, _fate_at(end)):
                usages.append(usage.as_row(used, "", job, site=site, job_id=record.job_id))
    StoredRecord.objects.bulk_update(ended, ["packed_end"])
    JobUsage.objects.bulk_create(usages)
    renew(site, [record.job_id for record in ended])
    return len(ended)


def _set_imports_aside(jobs: list[StoredJob]) -> None:
    """Keep what imports said as inactive versions, so that undoing an import leaves the job."""
    recorded = set(StoredRecord.objects.filter(job__in=jobs).values_list("job", flat=True))
    for job in (job for job in jobs if job.pk not in recorded):
        job.inactive_versions.filter(packed=b"").update(packed=job.packed)
        job_versions.inactive_copy(job).save()
        ReviewedJob.objects.filter(recorded=job).delete()  # erasure finds these through the job's user


def renew(site: Site, job_numbers: Collection[int]) -> None:
    by_job: dict[int, list[StoredRecord]] = {}
    for record in StoredRecord.objects.filter(job__in=job_numbers).select_related("config"):
        by_job.setdefault(record.job_id, []).append(record)
    if not by_job:
        return
    times = list(StoredJob.objects.filter(pk__in=by_job).values_list("time", flat=True))
    described = {number: _described(in_order(own)) for number, own in by_job.items()}
    job_names.note(site, described.values())
    usage.follow(site, {number: record.job for number, record in described.items()})
    _note_change(site, [*times, *filter(None, (job.time for job in described.values()))])
    for number, own in by_job.items():
        records = in_order(own)
        job_versions.overwrite(number, _as_job(site, described[number]))
        if outdated := [record.pk for record in records[:-1] if record.is_last]:
            StoredRecord.objects.filter(pk__in=outdated).update(is_last=False)
