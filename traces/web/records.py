"""Pages on what the recorder has sent: one job's attempts, and the jobs that wait."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse

from traces.analysis.jobs import held_back
from traces.documents.records import Cause, Limits
from traces.models import Revision, StoredJob, StoredRecord
from traces.services import recorded_jobs, traces
from traces.services import waiting as waiting_jobs
from traces.web.pages import page_of, show, site_at, username, waiting
from traces.web.traces import view_of
from traces.wording import record_wording


@dataclass
class RecordRow:
    record: StoredRecord

    @property
    def revision(self) -> Revision | None:
        return self.record.config.revision

    @property
    def cause(self) -> Cause | None:
        """None until it has been replayed."""
        return self.record.checked.cause if self.record.packed_check else None

    @property
    def limits(self) -> list[str]:
        limits = Limits(**self.record.config.limits)
        return [record_wording.limit(limit) for limit in held_back.limits_on(self.record.document, limits)]

    @property
    def lasted(self) -> str:
        return record_wording.duration(self.record.last_at - getattr(self.record, "since", self.record.first_at))

    @property
    def was_held(self) -> bool:
        """By Galaxy, after TPV had placed it."""
        return self.record.outcome == "scheduled" and self.record.last_at > self.record.first_at


def recorded_job(request: HttpRequest, job: StoredJob) -> HttpResponse:
    site = job.site
    records = recorded_jobs.in_order(job.records.select_related("config__revision"))
    record = next((record for record in records if str(record.pk) == request.GET.get("record")), records[-1])
    config = record.config
    frame: dict[str, Any] = {"site": site, "nav": "jobs"}
    context = frame | {"job": job, "shown": RecordRow(record), "rows": [RecordRow(record) for record in records]}
    context["was_resubmitted"] = records[-1].attempt > 1
    if record.outcome == "scheduled" and record.is_waiting:
        context["is_held_now"] = waiting_jobs.at(site).records.filter(pk=record.pk).exists()
    if not config.revision:
        run = site.recorder.run
        if run and not config.problem and (page := waiting(request, run, "Loading Galaxy's config", **frame)):
            return page
        return show(request, "records/job.html", **context)
    trace = traces.trace_of_record(record, config.revision, by=username(request))
    if page := waiting(request, trace.run, f"Replaying the record of {job}", **frame):
        return page
    view = view_of(request, trace)
    return show(request, "records/job.html", stored=trace, revision=config.revision, view=view, **context)


def cause_rows(counts: list[waiting_jobs.CauseCount], until: datetime | None = None) -> list[dict[str, Any]]:
    return [
        {
            "count": count,
            "row": RecordRow(count.example),
            "longest": record_wording.duration(until - count.since) if until else "",
        }
        for count in counts
    ]


def waiting_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    now = waiting_jobs.at(site)
    listed = now.records
    if "cause" in request.GET:
        listed = now.deferred.filter(cause=request.GET["cause"])
    elif "mapped" in request.GET:
        listed = now.mapped
    page = page_of(request, listed.select_related("job", "config__revision").order_by("since", "id"))
    return show(
        request,
        "records/waiting.html",
        "waiting",
        site=site,
        nav="waiting",
        now=now,
        causes=cause_rows(waiting_jobs.by_cause(now.deferred, "since"), now.as_of),
        mapped=now.mapped.count(),
        page=page,
        rows=[RecordRow(record) for record in page],
        is_filtered=listed is not now.records,
    )
