"""`vortexui import-jobs`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from traces.documents.base import Problem, bad_input
from traces.documents.job_import import Report
from traces.replay import recorded_wording
from traces.sources.jobs import galaxy_db, job_ids, records
from traces.sources.jobs.job_tables import JobTable, Row
from traces.text import wording
from vortexui.cli import job_files, notices
from vortexui.cli.django_setup import set_up, who

if TYPE_CHECKING:
    from traces.server.models import Site

_JOBS_SHOWN = 10


def import_jobs(options: Namespace) -> int:
    if options.print_query:
        sys.stdout.write(galaxy_db.QUERY.read_text())
        return 0
    if options.list or options.undo:
        if options.file or options.preview or options.replace:
            raise bad_input("--list and --undo go with --site alone.")
        return _list(_site(options)) if options.list else _undo(_site(options), options.undo)
    if options.file and records.are_at(options.file):
        return _store_records(options)
    rows = _rows(options)
    return _preview(rows, options) if options.preview else _store(rows, options)


def _site(options: Namespace, may_be_new: bool = False) -> "Site":
    if not options.site:
        raise bad_input("Name the site with --site.")
    set_up()
    from traces.server import sites

    return sites.named(options.site) if may_be_new else sites.existing(options.site)


def _rows(options: Namespace) -> Iterator[Row]:
    if not options.file:
        if not (database := options.database or os.environ.get("GALAXY_DATABASE_URL")):
            raise bad_input("Give a FILE, or Galaxy's database with --database or GALAXY_DATABASE_URL.")
        return job_ids.identified(galaxy_db.read_jobs(database, options.since, options.until, options.job_id))
    if options.since or options.until or options.job_id:
        raise bad_input("--since, --until and --job-id go with a database, not with a file.")
    table = job_files.job_table(options.file, options)
    _describe(table)
    iter(table)  # refuses columns that cannot be read
    return job_ids.identified(table)


def _describe(table: JobTable) -> None:
    print(f"Read as {table.format}.", file=sys.stderr)
    for header, column in zip(table.headers, table.columns, strict=True):
        print(f"  {header} -> {column or 'left out'}", file=sys.stderr)
    if table.lacks:
        print(f"The table does not tell {wording.unknown(table.lacks)}.", file=sys.stderr)


def _shown(rows: Iterable[Row]) -> Iterator[Row]:
    """Print the first jobs, and every bad row."""
    shown = 0
    for row in rows:
        if isinstance(row, Problem):
            print(row)
        elif (shown := shown + 1) <= _JOBS_SHOWN:
            print(row.model_dump_json(exclude_defaults=True))
        yield row


def _ambiguous(report: Report) -> list[Problem]:
    """Return the rows that turned out bad only when their tool was looked up. Others are printed on reading."""
    return [problem for problem in report.problems if problem.code == "tool-name"]


def _preview(rows: Iterable[Row], options: Namespace) -> int:
    if options.site or options.replace:
        site = _site(options)
        from traces.server.jobs.actions import jobs

        replaces = jobs.earlier_import(site, options.replace) if options.replace else None
        forecast = jobs.forecast(site, _shown(rows), replaces)
        print(
            *_ambiguous(forecast), *forecast.tool_names, recorded_wording.forecast(forecast), sep="\n", file=sys.stderr
        )
        return 0
    report = Report()
    for row in _shown(rows):
        report.read += 1
        report.bad += isinstance(row, Problem)
    print(recorded_wording.rows_read(report), "Add --site to see how many are already stored.", file=sys.stderr)
    return 0


def _store(rows: Iterable[Row], options: Namespace) -> int:
    site = _site(options)
    from traces.server.jobs.actions import jobs
    from traces.server.models import JobImport

    upload = JobImport(
        site=site,
        name=options.file.name[:255] if options.file else "Galaxy's database",
        author=who(),
        replaces=jobs.earlier_import(site, options.replace) if options.replace else None,
        overwrites=options.overwrite,
    )
    with notices.progress("Importing jobs", lambda: None) as advance:

        def reported() -> Iterator[Row]:
            for row in rows:
                advance(1)
                if isinstance(row, Problem):
                    print(row, file=sys.stderr)
                yield row

        report = jobs.import_into(upload, reported())
    print(
        f"Added {wording.count(report.added, 'job')}; {report.known:,} already stored; "
        f"{wording.count(report.bad, 'bad row')}."
    )
    for line in (*_ambiguous(report), *report.tool_names):
        print(line, file=sys.stderr)
    if report.with_usage:
        print(f"Stored what {wording.count(report.with_usage, 'job')} used.")
    if report.of_other_tools:
        print(recorded_wording.of_other_tools(report.of_other_tools))
    if report.updated:
        print(f"Brought {wording.count(report.updated, 'stored job')} up to date.")
    if upload.replaces_id:
        print(recorded_wording.taken_back(report.taken_back, upload.replaces_id))
    if report.unrouted:
        print(recorded_wording.unrouted_jobs(report.unrouted))
    read = wording.count(report.read, "row")
    print(f"Read {read}. This is import {upload.pk}, for --undo and --replace.", file=sys.stderr)
    return 2 if report.bad and not (report.added or report.known) else 0


def _store_records(options: Namespace) -> int:
    if options.preview or options.replace or options.overwrite or options.since or options.until or options.job_id:
        raise bad_input("The recorder's files go with --site alone. `vortexui replay --records` shows them.")
    records.files_at(options.file)  # refuses a folder without any
    site = _site(options, may_be_new=True)  # records bring their config
    from traces.server.recorder.actions import records as stored_records

    receipt = stored_records.receive(site, records.read_all(options.file))
    for problem in [*receipt.problems, *map(records.lacking_config, receipt.unknown_configs)]:
        print(problem, file=sys.stderr)
    added = wording.count(receipt.added, "record")
    print(f"Added {added} to {site}; {receipt.known:,} already stored; {wording.count(receipt.bad, 'bad line')}.")
    if receipt.without_config:
        print(f"Left out {wording.count(receipt.without_config, 'record')} whose config is missing.")
    return 2 if receipt.unknown_configs or (receipt.bad and not (receipt.added or receipt.known)) else 0


def _undo(site: "Site", number: int) -> int:
    from traces.server.jobs.actions import jobs

    print(recorded_wording.taken_back(jobs.undo(jobs.numbered(site, number), by=who()), number))
    return 0


def _list(site: "Site") -> int:
    from traces.server.jobs.actions import jobs

    for upload in jobs.history(site):
        added = wording.count(Report(**upload.report or {}).added, "job")
        print(upload.pk, f"{upload.created_at:%Y-%m-%d %H:%M}", upload.status, f"{added} added", upload.name, sep="\t")
    return 0
