"""Takes in the recorder's lines. Any of them may come twice, or in another order."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from traces.documents.base import InputError, Problem
from traces.documents.records import Dropped, End, Limits, Load, LoadedConfig, Receipt, Record, Update
from traces.engine import parallel
from traces.explain import held_back
from traces.server import sites
from traces.server.configs.actions import audience
from traces.server.jobs.actions.erased_users import ErasedUsers
from traces.server.models import Blob, DroppedRecords, RecordedConfig, Recorder, Run, Site, StoredRecord, pack
from traces.server.recorder.actions import recorded_jobs
from traces.server.runs import runs
from traces.sources.config import recorded
from traces.sources.jobs.records import Line

BATCH = 200
PROBLEMS_KEPT = 50
# Before reviews, which use what the replay finds.
CHECK_PRIORITY = 5
RETRY_AFTER = timedelta(minutes=5)


def receive(site: Site, lines: Iterable[Line | Problem]) -> Receipt:
    receipt = Receipt()
    with audience.lifted():  # a recorder has no role, and what is read here is stored again
        for batch in parallel.chunks(lines, BATCH):
            _store(site, batch, receipt)
    return receipt


@transaction.atomic
def _store(site: Site, lines: Sequence[Line | Problem], receipt: Receipt) -> None:
    for problem in (line for line in lines if isinstance(line, Problem)):
        _refuse(problem, receipt)
    if all(isinstance(line, Problem) for line in lines):
        return
    site = sites.locked(site)
    recorder, _ = Recorder.objects.get_or_create(site=site)
    for config in (line for line in lines if isinstance(line, LoadedConfig)):
        try:
            _store_config(recorder, config)
        except InputError as error:
            _refuse(error.problems[0], receipt)
    added = _store_records(site, [line for line in lines if isinstance(line, Record)], receipt)
    updated = _store_updates(site, [line for line in lines if isinstance(line, Update)])
    updated += recorded_jobs.add_ends(site, [line for line in lines if isinstance(line, End)])
    receipt.added += added
    receipt.updated += updated
    for dropped in (line for line in lines if isinstance(line, Dropped)):
        _store_dropped(site, dropped)
    if added or updated:
        Recorder.objects.filter(site=site).update(heard_at=timezone.now())
    request_check(site)


def _refuse(problem: Problem, receipt: Receipt) -> None:
    receipt.bad += 1
    if len(receipt.problems) < PROBLEMS_KEPT:
        receipt.problems.append(str(problem))


def _store_config(recorder: Recorder, config: LoadedConfig) -> None:
    if recorder.site.recorded_configs.filter(key=config.id).exists():
        return
    recorded.as_uploads(config)  # refuses what is beyond the limits of an upload
    recorder.main_dispatcher = config.default_dispatcher or recorder.main_dispatcher or config.dispatcher
    recorder.save(update_fields=["main_dispatcher"])
    RecordedConfig.objects.create(
        site=recorder.site,
        key=config.id,
        loaded_id=Blob.store_document(config),
        tpv_version=config.tpv_version,
        dispatcher=config.dispatcher,
        is_main=config.dispatcher in ("", recorder.main_dispatcher),
        limits=config.limits,
    )


def _store_records(site: Site, records: list[Record], receipt: Receipt) -> int:
    named = site.recorded_configs.filter(key__in={record.config for record in records})
    configs = {config.key: config for config in named}
    known = set(site.records.filter(key__in=[record.id for record in records]).values_list("key", flat=True))
    new = []
    erased = ErasedUsers(site)
    for sent in records:
        if not (record := erased.admitted(sent)):
            receipt.erased += 1
        elif record.id in known:
            receipt.known += 1
        elif record.config in configs:
            known.add(record.id)
            new.append(_as_row(record, configs[record.config]))
        else:
            receipt.without_config += 1
            if record.config not in receipt.unknown_configs:
                receipt.unknown_configs.append(record.config)
    recorded_jobs.add(site, new)
    return len(new)


def _as_row(record: Record, config: RecordedConfig) -> StoredRecord:
    return StoredRecord(
        site_id=config.site_id,
        key=record.id,
        config=config,
        loaded_at=record.loaded_at,
        handler=record.handler,
        attempt=record.attempt,
        first_at=record.time,
        last_at=record.time,
        is_waiting=record.decided.outcome == "deferred",
        outcome=record.decided.outcome,
        destination=record.decided.destination or "",
        packed=pack(record),
    )


def _store_updates(site: Site, updates: list[Update]) -> int:
    found = site.records.filter(key__in={update.id for update in updates})
    rows = {row.key: row for row in found.select_related("config")}
    changed = {}
    for update in updates:
        row = rows.get(update.id)
        # The end of a wait has the time of its last call, and must not be undone by a line that comes again.
        if row and (update.last, not update.is_waiting) > (row.last_at, not row.is_waiting):
            row.last_at = update.last
            row.count = update.count
            row.is_waiting = update.is_waiting
            # The jobs ahead end one by one. What held this one back is still worth telling afterwards.
            if update.load and (
                _reaches_a_limit(row, update.load) or not (row.load and _reaches_a_limit(row, Load(**row.load)))
            ):
                row.load = update.load.model_dump()
            changed[row.key] = row
    StoredRecord.objects.bulk_update(changed.values(), ["last_at", "count", "is_waiting", "load"])
    return len(changed)


def _reaches_a_limit(row: StoredRecord, load: Load) -> bool:
    return any(limit.is_reached for limit in held_back.limits_on(row.document, Limits(**row.config.limits), load))


def _store_dropped(site: Site, dropped: Dropped) -> None:
    told = {"handler": dropped.handler, "count": dropped.count, "at": dropped.time}
    row, _ = DroppedRecords.objects.get_or_create(site=site, key=dropped.id, defaults=told)
    DroppedRecords.objects.filter(pk=row.pk, count__lt=dropped.count).update(**told)


def request_check(site: Site, after: Run | None = None) -> None:
    """Call this under the site's lock, so that one run at a time replays its new records. `after` is the one that is
    ending.
    """
    recorder = Recorder.objects.select_related("run").filter(site=site).first()
    if not recorder or (recorder.run and recorder.run != after and not recorder.run.has_ended):
        return
    if site.records.filter(exact=None).exists():
        recorder.run = runs.enqueue("records", priority=CHECK_PRIORITY, about=site)
        recorder.save(update_fields=["run"])


def schedule() -> None:
    """Take up the records that a failed run has left, since no further record may come to do so."""
    resting = Q(recorder__run__state__in=Run.UNFINISHED) | Q(recorder__run__touched_at__gt=timezone.now() - RETRY_AFTER)
    for site in Site.objects.exclude(recorder=None).exclude(resting):
        with transaction.atomic():
            request_check(sites.locked(site))


def note_refusal(site: Site, why: str) -> None:
    """A sender has nobody to show a refusal to."""
    refusal = {"refused_at": timezone.now(), "refused_why": why.replace("\0", "")[:500]}
    Recorder.objects.update_or_create(site=site, defaults=refusal)
