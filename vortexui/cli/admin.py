"""Commands that work on the server's own database."""

import getpass
import os
import sqlite3
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from django.core.management import execute_from_command_line
from django.db import connection

from traces.analysis import recorded_wording, wording
from traces.documents.base import Problem, bad_input
from traces.sources import galaxy_db
from traces.sources.job_tables import Row
from vortexui.cli import job_files, notices
from vortexui.cli.django_setup import set_up


def _who() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"


def token(options: Namespace) -> int:
    set_up()
    from traces.services import accounts

    user = accounts.named(options.user) if options.user else accounts.first_admin()
    if not user:
        raise bad_input("There is no such account. `vortexui serve` makes the first admin.")
    print(accounts.issue_token(user, "command line"))
    return 0


def import_jobs(options: Namespace) -> int:
    if options.print_query:
        sys.stdout.write(galaxy_db.QUERY.read_text())
        return 0
    database = options.database or os.environ.get("GALAXY_DATABASE_URL")
    if not (options.file or database):
        raise bad_input("Give a FILE, or Galaxy's database with --database or GALAXY_DATABASE_URL.")
    if options.file and (options.since or options.until or options.job_id):
        raise bad_input("--since, --until and --job-id go with a database, not with a file.")
    table = job_files.job_table(options.file, options) if options.file else None
    if table:
        print(f"Read as {table.format}.", file=sys.stderr)
        for header, column in zip(table.headers, table.columns, strict=True):
            print(f"  {header} -> {column or 'left out'}", file=sys.stderr)
        if table.lacks:
            print(f"The table does not tell {wording.unknown(table.lacks)}.", file=sys.stderr)
    rows = iter(table) if table else galaxy_db.read_jobs(database or "", options.since, options.until, options.job_id)
    if options.preview:
        for row, _ in zip(rows, range(10), strict=False):
            print(row if isinstance(row, Problem) else row.model_dump_json(exclude_defaults=True))
        return 0
    if not options.site:
        raise bad_input("Name the site with --site.")
    set_up()
    from traces.services import jobs, sites

    site = sites.existing(options.site)
    with notices.progress("Importing jobs", lambda: None) as advance:

        def reported() -> Iterator[Row]:
            for row in rows:
                advance(1)
                if isinstance(row, Problem):
                    print(row, file=sys.stderr)
                yield row

        report = jobs.import_now(site, reported(), by=_who())
    print(
        f"Added {wording.count(report.added, 'job')}; {report.known:,} already stored; "
        f"{wording.count(report.bad, 'bad row')}."
    )
    if report.updated:
        print(f"Brought {wording.count(report.updated, 'stored job')} up to date.")
    if report.unrouted:
        print(recorded_wording.unrouted_jobs(report.unrouted))
    return 2 if report.bad and not (report.added or report.known) else 0


def cleanup(options: Namespace) -> int:
    set_up()
    from traces.services import cleanup

    total = 0
    for batch in cleanup.clean(dry_run=options.dry_run, by=_who()):
        total += len(batch.names)
        print(f"{'Would delete' if options.dry_run else 'Deleted'} {batch.kind}: {', '.join(batch.names)}")
    if not total:
        print("Nothing is due.")
    return 0


def erase_user(options: Namespace) -> int:
    set_up()
    from traces.services import erasure, sites

    print(erasure.erase_user(sites.existing(options.site), options.user, by=_who()))
    return 0


def backup(options: Namespace) -> int:
    set_up(migrate=False)
    if connection.vendor != "sqlite":
        raise bad_input("This copies SQLite only. Use pg_dump for PostgreSQL.")
    try:
        options.file.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise bad_input(f"{error.strerror}.", str(options.file)) from error
    connection.ensure_connection()
    with closing(sqlite3.connect(options.file)) as copy:
        connection.connection.backup(copy)
    return 0


def manage(options: Namespace) -> int:
    set_up(migrate=False)
    execute_from_command_line(["vortexui manage", *options.arguments])
    return 0
