"""Bringing in a job table: choose it, see how it is read, then store it."""

from typing import IO, Any, cast

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from traces.analysis import recorded_wording
from traces.documents.base import InputError, Problem
from traces.models import JobImport
from traces.services import jobs
from traces.services.accounts import Role
from traces.sources import galaxy_db, job_rows
from traces.sources.job_rows import DATE_ORDERS
from traces.sources.job_tables import Preview, TableOptions
from traces.web.pages import download, requires, show, site_at, username, waiting


def query(request: HttpRequest) -> HttpResponse:
    return download(galaxy_db.QUERY.read_text(), galaxy_db.QUERY.name)


@requires(Role.EDITOR)
def import_jobs(request: HttpRequest, slug: str) -> HttpResponse:
    site, problems = site_at(slug), []
    if file := request.FILES.get("file"):
        try:
            return redirect(
                jobs.receive(site, file.name or "", cast(IO[bytes], file), file.size or 0, by=username(request))
            )
        except InputError as error:
            problems = error.problems
    return show(request, "jobs/import.html", site=site, nav="jobs", problems=problems)


@requires(Role.EDITOR)
def job_import(request: HttpRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(JobImport, pk=pk)
    context: dict[str, Any] = {"site": upload.site, "nav": "jobs", "upload": upload}
    if upload.run:
        page = waiting(request, upload.run, f"Importing {upload.name}", **context)
        report = jobs.Report(**upload.report or {})
        unrouted = recorded_wording.unrouted_jobs(report.unrouted) if report.unrouted else ""
        return page or show(request, "jobs/imported.html", report=report, unrouted=unrouted, **context)
    options, problems = _options(request.POST), []
    if "store" in request.POST:
        try:
            jobs.confirm(upload, options)
            return redirect(upload)
        except InputError as error:
            problems = error.problems
    return _preview(request, upload, options, problems)


def _options(posted: QueryDict) -> TableOptions:
    order = next((each for each in DATE_ORDERS if each == posted.get("date_order")), None)
    columns = [posted.get("query", "")] if posted.get("query") else posted.getlist("column")
    return TableOptions(columns=columns, header="header" in posted, date_order=order)


def _preview(request: HttpRequest, upload: JobImport, options: TableOptions, refusals: list[Problem]) -> HttpResponse:
    try:
        table = jobs.table(upload, options)
        preview = table.preview(200)
    except InputError as error:
        table, preview = jobs.table(upload, TableOptions(header=options.header)), Preview(problems=error.problems)
    samples = [*table.sample, *[""] * len(table.headers)]
    return show(
        request,
        "jobs/preview.html",
        site=upload.site,
        nav="jobs",
        upload=upload,
        table=table,
        options=options,
        columns=list(zip(table.headers, table.columns, samples, strict=False)),
        choices=job_rows.COLUMNS,
        queries=[] if table.is_usable else job_rows.queries_with(len(table.headers)),
        orders=DATE_ORDERS,
        asks_date_order=preview.problems or any(row.time for row in preview.jobs),
        rows=preview.jobs[:8],
        lacks=list(dict.fromkeys(fact for row in preview.jobs for fact in row.job.unknown)),
        problems=(refusals or preview.problems)[:8],
    )
