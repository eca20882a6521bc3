"""The page of a job that ran, which compares where it ran with its trace."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.explain import endings
from traces.replay import recorded_wording
from traces.replay.agreement import agreement_with, differing_params, known_failure
from traces.replay.likely_causes import likely_causes
from traces.server.configs.actions import audience, contents
from traces.server.explain.actions import traces
from traces.server.explain.views.trace_view import TraceView
from traces.server.jobs.actions import replays, usage
from traces.server.models import StoredJob
from traces.server.models.jobs import FAILED_STATES
from traces.server.recorder.actions import recorded_jobs
from traces.server.recorder.actions import waiting as waiting_jobs
from traces.server.recorder.views.records import RecordRow
from traces.server.web.pages import show, username, waiting

_TONES: dict[str | None, str] = {"different": "bad", "undecided": "warn", "unclear": "warn"}


def job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(StoredJob, pk=pk)
    if job.records.exists():
        return recorded_job(request, job)
    if job.unrouted:
        return _unrouted_job(request, job)
    site = job.site
    recorded = job.document
    revision, deployed_then = replays.revision_at(site, recorded.time)
    if not revision:
        return redirect("history", site.slug)
    with audience.lifted():
        whole = job.document.job
    trace = traces.trace_for(revision, whole, site.skip_rules, by=username(request), recorded=job)
    if page := waiting(request, trace.run, f"Replaying {job} on {revision}", site=site):
        return page
    view = TraceView(trace.document)
    config = contents.config(revision)
    failure = known_failure(job.failure, recorded.fate.info, view.trace, config)
    agreement = agreement_with(job.destination, view.trace, failure) if job.is_comparable else None
    params = differing_params(recorded.destination_params, view.trace) if agreement == "same" else []
    causes = []
    if params or agreement not in (None, "same", "unclear"):
        names = [name for name, _, _ in params]
        causes = likely_causes(job.destination, view.trace, config, deployed_then, failure, names)
    is_killed = bool((used := usage.of_job(job)) and used.out_of_memory)
    went_wrong = is_killed or job.state in FAILED_STATES
    return show(
        request,
        "explain/job_page/job.html",
        site=site,
        job=job,
        recorded=recorded,
        stored=trace,
        revision=revision,
        deployed_then=deployed_then,
        view=view,
        agreement=agreement,
        tone="warn" if params else _TONES.get(agreement, "" if went_wrong else "good"),
        is_killed=is_killed,
        went_wrong=went_wrong,
        causes=causes,
        params=params,
        failure=recorded_wording.FAILURES.get(failure or job.failure),
    )


def _unrouted_job(request: HttpRequest, job: StoredJob) -> HttpResponse:
    site = job.site
    copied_from = job.document.fate.copied_from
    return show(
        request,
        "explain/job_page/unrouted.html",
        site=site,
        job=job,
        recorded=job.document,
        original=site.imported_jobs.filter(galaxy_id=copied_from).first() if copied_from else None,
    )


def recorded_job(request: HttpRequest, job: StoredJob) -> HttpResponse:
    site = job.site
    records = recorded_jobs.in_order(job.records.select_related("config__revision"))
    record = next((record for record in records if str(record.pk) == request.GET.get("record")), records[-1])
    config = record.config
    rows = [RecordRow(record) for record in records]
    context: dict[str, Any] = {"site": site, "job": job, "shown": RecordRow(record), "rows": rows}
    if end := recorded_jobs.end_of(records):
        used = usage.of_job(job)
        context |= {"end": end, "ending": endings.headline(end, bool(used and used.out_of_memory))}
        context["times"] = endings.times(end)
        for row in (row for row in rows if row.record.outcome == "scheduled"):
            row.resubmission = endings.resubmission(end, row.record.attempt, row.record.document.decided)
    context["was_resubmitted"] = records[-1].attempt > 1
    context["has_started"] = records[-1].outcome == "scheduled" and not records[-1].is_waiting
    context["went_wrong"] = record.attempt < records[-1].attempt or (end.state != "ok" if end else record.is_waiting)
    if record.outcome == "scheduled" and record.is_waiting:
        context["is_held_now"] = waiting_jobs.at(site).records.filter(pk=record.pk).exists()
    if not (revision := RecordRow(record).revision_then):
        run = site.recorder.run
        if run and not config.problem and (page := waiting(request, run, "Loading Galaxy's config", site=site)):
            return page
        return show(request, "recorder/job.html", **context)
    trace = traces.trace_of_record(record, revision, by=username(request))
    if page := waiting(request, trace.run, f"Replaying the record of {job}", site=site):
        return page
    view = TraceView(trace.document)
    return show(request, "recorder/job.html", stored=trace, revision=revision, view=view, **context)
