"""Bringing in a job table: choose it, see how it is read, then store it."""

from itertools import islice
from typing import IO, Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from traces.documents.base import InputError, Problem
from traces.documents.job import RecordedJob
from traces.documents.job_import import Report, TableOptions
from traces.replay import recorded_wording
from traces.server.jobs.actions import jobs
from traces.server.models import JobImport, Site
from traces.server.roles import Role
from traces.server.web.pages import download, id_in, page_of, requires, show, site_at, username, waiting
from traces.sources.jobs import galaxy_db, job_ids, job_rows
from traces.sources.jobs.job_rows import SIZE_UNITS
from traces.sources.jobs.job_times import DATE_ORDERS
from traces.text import wording

_ROWS_SHOWN = 8
_IMPORTS_SHOWN = 10


def query(request: HttpRequest) -> HttpResponse:
    return download(galaxy_db.QUERY.read_text(), galaxy_db.QUERY.name)


@requires(Role.EDITOR)
def import_jobs(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    problems = []
    replaces = None
    try:
        replaces = _replaced(site, request.GET)
        if file := request.FILES.get("file"):
            upload = jobs.receive(site, file.name or "", cast(IO[bytes], file), file.size or 0, by=username(request))
            return redirect(upload.get_absolute_url() + (f"?replace={replaces.pk}" if replaces else ""))
    except InputError as error:
        problems = error.problems
    page = page_of(request, jobs.history(site), _IMPORTS_SHOWN)
    return show(request, "jobs/import.html", site=site, problems=problems, replaces=replaces, page=page)


@requires(Role.EDITOR)
def job_import(request: HttpRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(JobImport, pk=pk)
    if "undo" in request.POST:
        messages.success(request, recorded_wording.taken_back(jobs.undo(upload, by=username(request)), upload.pk))
        return redirect(upload)
    if upload.run:
        page = waiting(request, upload.run, f"Importing {upload.name}", site=upload.site)
        return page or _result(request, upload)
    options = _options(request.POST)
    problems = []
    if "store" in request.POST:
        try:
            replaces = _replaced(upload.site, request.POST)
            jobs.confirm(upload, options, replaces=replaces, overwrite="overwrite" in request.POST)
            return redirect(upload)
        except InputError as error:
            problems = error.problems
    return _preview(request, upload, options, problems)


def _result(request: HttpRequest, upload: JobImport) -> HttpResponse:
    report = Report(**upload.report or {})
    return show(
        request,
        "jobs/imported.html",
        site=upload.site,
        upload=upload,
        report=report,
        unrouted=recorded_wording.unrouted_jobs(report.unrouted) if report.unrouted else "",
        taken_back=recorded_wording.taken_back(report.taken_back, upload.replaces_id) if upload.replaces_id else "",
        successor=upload.successors.exclude(report=None).defer("gzipped").first(),
    )


def _replaced(site: Site, given: QueryDict) -> JobImport | None:
    number = id_in(given, "replace")
    return None if number is None else jobs.earlier_import(site, number)


def _options(posted: QueryDict) -> TableOptions:
    return TableOptions(
        columns=[posted.get("query", "")] if posted.get("query") else posted.getlist("column"),
        header="header" in posted,
        as_typed="as_typed" in posted,
        date_order=next((order for order in DATE_ORDERS if order == posted.get("date_order")), None),
        size_unit=next((unit for unit in SIZE_UNITS if unit == posted.get("size_unit")), None),
    )


def _preview(request: HttpRequest, upload: JobImport, options: TableOptions, refusals: list[Problem]) -> HttpResponse:
    site = upload.site
    table = jobs.table(upload, TableOptions(header=options.header))
    earlier = list(jobs.undoable(site)[:_IMPORTS_SHOWN])
    context: dict[str, Any] = {}
    try:
        table = jobs.table(upload, options)
        replaces = context["replaces"] = _replaced(site, request.POST or request.GET)
        if replaces and replaces not in earlier:
            earlier.append(replaces)
        report = jobs.forecast(site, table, replaces, jobs.PREVIEW_ROWS)
        usable = (row for row in islice(job_ids.identified(table), report.read) if isinstance(row, RecordedJob))
        rows = list(islice(usable, min(_ROWS_SHOWN, report.read - report.bad)))
        context |= {"report": report, "totals": recorded_wording.forecast(report), "rows": rows}
        context["first_jobs"] = [(row, wording.size_in_own_unit(row.job.size_gb)) for row in rows]
        problems = refusals or report.problems
    except InputError as error:
        problems = error.problems
    samples = [*table.sample, *[""] * len(table.headers)]
    return show(
        request,
        "jobs/preview.html",
        site=site,
        upload=upload,
        table=table,
        options=options,
        columns=list(zip(table.headers, table.columns, samples, strict=False)),
        choices=job_rows.COLUMNS,
        queries=[] if "tool_id" in table.columns else job_rows.queries_with(len(table.headers)),
        orders=DATE_ORDERS,
        units=SIZE_UNITS,
        asks_size_unit="size" in table.columns or not table.columns,
        earlier=earlier,
        overwrite="overwrite" in request.POST,
        problems=problems[:_ROWS_SHOWN],
        **context,
    )
