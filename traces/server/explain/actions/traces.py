import hashlib
import json
from collections.abc import Sequence

from django.db import transaction

from traces.documents.base import bad_input
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.documents.records import Record
from traces.documents.trace import Trace
from traces.explain.typed import TypedTool
from traces.lint import site_findings
from traces.server import audit
from traces.server.configs.actions import contents
from traces.server.models import (
    Blob,
    Pin,
    Revision,
    Run,
    Site,
    StoredJob,
    StoredRecord,
    StoredTrace,
    pack,
    unpack,
)
from traces.server.recorder.actions import recorded_configs, recorded_jobs
from traces.server.runs import runs
from traces.sources.jobs.pasted import read_pasted
from traces.workflows import explaining, records


def new_trace(site: Site, job: Job, by: str) -> StoredTrace:
    email, username = (job.user.email, job.user.effective_username) if job.user else ("", "")
    return StoredTrace(site=site, author=by, packed_job=pack(job), tool_id=job.tool.id, email=email, username=username)


def keep_document(trace: StoredTrace, document: Trace) -> None:
    trace.packed = pack(document)
    result = document.production.decided if document.production else document
    trace.outcome = result.outcome
    trace.destination = (result.destination or "").replace("\0", "")


@transaction.atomic
def request_trace(
    revision: Revision,
    job: Job,
    *,
    by: str,
    skip_rules: Sequence[str] | None = None,
    plain: bool = False,
    recorded: StoredJob | None = None,
    fingerprint: str = "",
    typed: TypedTool | None = None,
) -> StoredTrace:
    """Without `skip_rules`, those that the site remembers are skipped."""
    if revision.number is None:
        raise bad_input("This revision has not been loaded, so it cannot explain a job.")
    trace = new_trace(revision.site, job, by)
    trace.revision = revision
    trace.plain = plain
    trace.recorded = recorded
    trace.fingerprint = fingerprint
    trace.skip_rules = list(revision.site.skip_rules if skip_rules is None else skip_rules)
    trace.typed_tool = typed.model_dump(mode="json") if typed else None
    trace.run = runs.enqueue("trace", Run.Queue.QUICK)
    trace.save()
    return trace


def _fingerprint(site: Site, *question: object) -> str:
    """An answer also rests on whose the files are, and on the release that gave it."""
    basis = [*question, site.foreign_files, site.own_files, site_findings.checks_digest()]
    return hashlib.sha256(json.dumps(basis).encode()).hexdigest()


def _known(revision: Revision, fingerprint: str) -> StoredTrace | None:
    same = revision.traces.filter(fingerprint=fingerprint).select_related("run")
    return same.exclude(run__state=Run.Status.FAILED).first()


def trace_for(
    revision: Revision,
    job: Job,
    skip_rules: Sequence[str],
    *,
    by: str,
    recorded: StoredJob | None = None,
    typed: TypedTool | None = None,
) -> StoredTrace:
    """Return the trace behind a row of some other page. Equal questions have equal answers, so it is made once."""
    fingerprint = _fingerprint(
        revision.site, job.model_dump_json(), list(skip_rules), typed and typed.model_dump_json()
    )
    return _known(revision, fingerprint) or request_trace(
        revision, job, by=by, skip_rules=skip_rules, recorded=recorded, fingerprint=fingerprint, typed=typed
    )


@transaction.atomic
def trace_of_record(record: StoredRecord, revision: Revision, *, by: str) -> StoredTrace:
    """What happened stays the same, so it is made once."""
    fingerprint = _fingerprint(revision.site, record.pk, record.key)
    if known := _known(revision, fingerprint):
        return known
    job = unpack(Record, record.packed).as_job()
    trace = request_trace(revision, job, by=by, skip_rules=[], recorded=record.job, fingerprint=fingerprint)
    trace.record = record
    trace.save(update_fields=["record"])
    return trace


def _of_record(record: StoredRecord, revision: Revision, site: SiteFacts) -> Trace:
    config = record.config
    before = recorded_jobs.in_order(record.job.records.filter(attempt__lt=record.attempt))
    return records.explain(
        recorded_configs.engine_for(config, revision),
        record.document,
        config.tpv_version,
        earlier=recorded_jobs.answers_behind(before),
        dispatcher=recorded_jobs.other_dispatcher(record),
        site=site,
    )


def explain(run: Run) -> runs.Step:
    trace = run.trace
    assert trace.revision
    site = SiteFacts(foreign_files=trace.site.foreign_files, own_files=trace.site.own_files)
    if trace.record:
        document = _of_record(trace.record, trace.revision, site)
        trace.packed_job = pack(document.job)  # it now has its live answers
    else:
        engine = contents.engine(trace.revision, plain=trace.plain)
        document = explaining.explain(engine, trace.job, trace.skip_rules, trace.typed, site)
    keep_document(trace, document)
    result = {name: getattr(trace, name) for name in ("packed", "packed_job", "outcome", "destination")}
    return runs.Step(lambda: StoredTrace.objects.filter(pk=trace.pk).update(**result))


def paste(site: Site, text: str, *, by: str, name: str = "pasted text") -> list[StoredTrace]:
    documents = read_pasted(name, text)
    traces = []
    with transaction.atomic():
        original = Blob.store(text)
        for document in documents:
            trace = new_trace(site, document.job, by)
            trace.original_id = original
            trace.run = runs.already_done("trace")
            keep_document(trace, document)
            trace.save()
            traces.append(trace)
    return traces


@transaction.atomic
def pin(trace: StoredTrace, *, by: str) -> Pin:
    if not trace.revision or trace.outcome in ("", "undecided"):
        raise bad_input("Only a decided trace on a revision can be pinned.")
    if trace.record_id and not trace.document.exact:
        raise bad_input("This replay is not what Galaxy got, so it cannot be pinned.")
    row, created = Pin.objects.get_or_create(trace=trace, defaults={"by": by})
    if created:
        audit.record(by, "pinned", trace, trace.site)
    return row


@transaction.atomic
def unpin(trace: StoredTrace, *, by: str) -> None:
    if Pin.objects.filter(trace=trace).delete()[0]:
        audit.record(by, "unpinned", trace, trace.site)
