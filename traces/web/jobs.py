"""Jobs that ran: finding one, comparing it with its replay, and importing more."""

from itertools import islice
from typing import IO, Any, cast
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.analysis import metrics
from traces.documents.base import InputError, Problem
from traces.models import Job, JobImport, Replay
from traces.services import contents, hiding, jobs, replays, traces
from traces.services.accounts import Role
from traces.sources import galaxy_db, job_rows
from traces.sources.job_tables import TableOptions
from traces.web import charts
from traces.web.filters import JobFilter
from traces.web.pages import download, is_fragment, page_of, requires, show, site_at, waiting, who
from traces.web.traces import view_of

AGREEMENT_WORDS = {
    "same": "same destination",
    "candidate": "one of the candidates",
    "different": "different",
    "undecided": "undecided",
}


def _with_results(request: HttpRequest, rows: Any, replay: Replay | None) -> dict[str, Any]:
    page = page_of(request, rows.order_by("-time", "-id"))
    results = {each.job_id: each for each in replay.results.filter(job__in=[job.pk for job in page])} if replay else {}
    return {"page": page, "rows": [(job, results.get(job.pk)) for job in page], "replay": replay}


def job_list(request: HttpRequest, slug: str) -> HttpResponse:
    site, number = site_at(slug), request.GET.get("replay", "")
    rows, text = site.jobs.filter(arriving=None), request.GET.get("q", "").strip()
    if text and not is_fragment(request) and (job := rows.filter(galaxy_id=text.removeprefix("#")).first()):
        return redirect(job)
    replay = site.replays.filter(pk=number).first() if number.isdecimal() else None
    slices = {
        name: request.GET[name]
        for name in ("outcome", "destination", "tool", "group", "agreement")
        if name in request.GET
    }
    if replay:
        rows = rows.filter(pk__in=replay.results.filter(**slices).values("job"))
    filters = JobFilter(request.GET, rows)
    context = _with_results(request, filters.qs, replay)
    return show(
        request,
        "jobs/list.html",
        "rows",
        site=site,
        nav="jobs",
        filters=filters.form,
        slices=slices if replay else {},
        **context,
    )


def job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    site, recorded = job.site, job.document
    revision, deployed_then = replays.revision_at(site, recorded.time)
    if not revision:
        return redirect("revisions", site.slug)
    trace = traces.trace_for(revision, recorded.job, site.skip_rules, by=who(request), recorded=job)
    if page := waiting(request, trace.run, f"Replaying {job} on {revision}", site=site, nav="jobs"):
        return page
    view, recorded = view_of(request, trace), hiding.for_user(recorded, request.user, revision)
    agreement = metrics.agreement(job.destination, view.trace) if job.destination else None
    causes = (
        metrics.likely_causes(job.destination, view.trace, contents.config(revision), deployed_then)
        if agreement in ("candidate", "different")
        else []
    )
    ran, replayed = recorded.destination_params, view.trace.params if agreement == "same" else {}
    return show(
        request,
        "jobs/job.html",
        site=site,
        nav="jobs",
        job=job,
        recorded=recorded,
        record=trace,
        revision=revision,
        deployed_then=deployed_then,
        view=view,
        agreement=agreement,
        causes=causes,
        params=[
            (name, value, replayed[name])
            for name, value in ran.items()
            if name in replayed and str(value) != str(replayed[name])
        ],
    )


def agreement(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    replay, pending = replays.latest(site, None)
    context: dict[str, Any] = {"pending": pending, "has_destinations": site.jobs.exclude(destination="").exists()}
    if replay:
        counts, address = replay.document.agreement, reverse("jobs", args=[slug])
        names = {words: name for name, words in AGREEMENT_WORDS.items()}
        values = {words: counts.get(name, 0) for words, name in names.items()}
        decided = sum(counts.values()) - counts.get("undecided", 0)
        context |= _with_results(
            request, site.jobs.filter(pk__in=replay.results.filter(agreement="different").values("job")), replay
        )
        context["bars"] = charts.bars(
            values, lambda words: f"{address}?{urlencode({'replay': replay.pk, 'agreement': names[words]})}"
        )
        context |= {
            "decided": decided,
            "rate": decided and 1000 * (decided - counts.get("different", 0)) // decided / 10,
        }
    return show(request, "jobs/agreement.html", site=site, nav="jobs", **context)


def query(request: HttpRequest) -> HttpResponse:
    return download(galaxy_db.QUERY.read_text(), galaxy_db.QUERY.name)


@requires(Role.EDITOR)
def import_jobs(request: HttpRequest, slug: str) -> HttpResponse:
    site, problems = site_at(slug), []
    if file := request.FILES.get("file"):
        try:
            return redirect(jobs.receive(site, file.name or "", cast(IO[bytes], file), file.size or 0, by=who(request)))
        except InputError as error:
            problems = error.problems
    return show(request, "jobs/import.html", site=site, nav="jobs", problems=problems)


@requires(Role.EDITOR)
def job_import(request: HttpRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(JobImport, pk=pk)
    context: dict[str, Any] = {"site": upload.site, "nav": "jobs", "upload": upload}
    if upload.run:
        page = waiting(request, upload.run, f"Importing {upload.name}", **context)
        return page or show(request, "jobs/imported.html", report=jobs.Report(**upload.report or {}), **context)
    posted, orders = request.POST, ("day-first", "month-first")
    options = TableOptions.model_validate(
        {
            "columns": [posted["query"]] if posted.get("query") else posted.getlist("column"),
            "header": "header" in posted,
            "date_order": posted.get("date_order") if posted.get("date_order") in orders else None,
        }
    )
    rows: list[Any] = []
    try:
        table = jobs.table(upload, options)
        if "store" in posted:
            jobs.confirm(upload, options)
            return redirect(upload)
        rows = list(islice(table, 200))
    except InputError as error:
        table, rows = jobs.table(upload, TableOptions(header=options.header)), list(error.problems)
    problems = [row for row in rows if isinstance(row, Problem)]
    good = [row for row in rows if not isinstance(row, Problem)]
    return show(
        request,
        "jobs/preview.html",
        table=table,
        options=options,
        columns=list(zip(table.headers, table.columns, [*table.sample, *[""] * len(table.headers)], strict=False)),
        choices=job_rows.COLUMNS,
        queries=[
            name
            for name, held in job_rows.GXADMIN.items()
            if len(held.split()) == len(table.headers) and not table.is_usable
        ],
        orders=orders,
        rows=good[:8],
        lacks=list(dict.fromkeys(fact for row in good for fact in row.job.unknown)),
        problems=problems[:8],
        **context,
    )
