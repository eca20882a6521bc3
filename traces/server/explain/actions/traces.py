import hashlib
import json
from collections.abc import Sequence
from typing import Any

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
from traces.server.models import Blob, Pin, Revision, Run, Site, StoredJob, StoredRecord, StoredTrace, pack, unpack
from traces.server.recorder.actions import recorded_configs, recorded_jobs
from traces.server.runs import runs
from traces.sources.jobs.pasted import read_pasted
from traces.workflows import explaining, records


def _create(site: Site, job: Job, by: str, **columns: Any) -> StoredTrace:
    email, username = (job.user.email, job.user.effective_username) if job.user else ("", "")
    return site.traces.create(
        author=by, packed_job=pack(job), tool_id=job.tool.id, email=email, username=username, **columns
    )


def _result(document: Trace) -> dict[str, Any]:
    """Return the columns of a trace that is done."""
    result = document.production.decided if document.production else document
    destination = (result.destination or "").replace("\0", "")
    return {"packed": pack(document), "outcome": result.outcome, "destination": destination}


def store_done(site: Site, document: Trace, *, by: str, **columns: Any) -> StoredTrace:
    return _create(site, document.job, by, run=runs.already_done("trace"), **_result(document), **columns)


@transaction.atomic
def request_trace(
    revision: Revision,
    job: Job,
    *,
    by: str,
    skip_rules: Sequence[str] | None = None,
    typed: TypedTool | None = None,
    **columns: Any,
) -> StoredTrace:
    """Without `skip_rules`, those that the site remembers are skipped. `columns` are further ones of the row."""
    columns["skip_rules"] = list(revision.site.skip_rules if skip_rules is None else skip_rules)
    columns["typed_tool"] = typed.model_dump(mode="json") if typed else None
    return _create(revision.site, job, by, revision=revision, run=runs.enqueue("trace", Run.Queue.QUICK), **columns)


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


def trace_of_record(record: StoredRecord, revision: Revision, *, by: str) -> StoredTrace:
    """What happened stays the same, so it is made once."""
    fingerprint = _fingerprint(revision.site, record.pk, record.key)
    if known := _known(revision, fingerprint):
        return known
    job = unpack(Record, record.packed).as_job()
    return request_trace(
        revision, job, by=by, skip_rules=[], record=record, recorded=record.job, fingerprint=fingerprint
    )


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
    result = _result(document) | {"packed_job": trace.packed_job}
    return runs.Step(lambda: StoredTrace.objects.filter(pk=trace.pk).update(**result))


def paste(site: Site, text: str, *, by: str, name: str = "pasted text") -> list[StoredTrace]:
    documents = read_pasted(name, text)
    with transaction.atomic():
        original = Blob.store(text)
        return [store_done(site, document, by=by, original_id=original) for document in documents]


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
