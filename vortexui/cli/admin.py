"""Commands that work on the server's own database."""

import sqlite3
import sys
from argparse import Namespace
from contextlib import closing

from django.core.management import execute_from_command_line
from django.db import connection

from traces.documents.base import bad_input, using_file
from vortexui.cli.django_setup import set_up, who


def token(options: Namespace) -> int:
    set_up()
    from traces.server import sites
    from traces.server.accounts.actions import accounts
    from traces.server.recorder.actions import recorder_tokens

    if name := options.recorder:
        print(recorder_tokens.issue(sites.named(name), by=who()))
        return 0
    user = accounts.named(options.user) if options.user else accounts.first_admin()
    if not user:
        raise bad_input("There is no such account. `vortexui serve` makes the first admin.")
    print(accounts.issue_token(user, "command line"))
    return 0


def cleanup(options: Namespace) -> int:
    set_up()
    from traces.server.home.actions import cleanup

    total = 0
    for batch in cleanup.clean(dry_run=options.dry_run, by=who()):
        total += len(batch.names)
        print(f"{'Would delete' if options.dry_run else 'Deleted'} {batch.kind}: {', '.join(batch.names)}")
    if not total:
        print("Nothing is due.")
    return 0


def erase_user(options: Namespace) -> int:
    set_up()
    from traces.server import sites
    from traces.server.home.actions import erasure

    site = sites.existing(options.site)
    person = erasure.the_one_meant(site, options.user)
    going = f"{person.label} has {erasure.what_goes(site, person)}."
    print(going, file=sys.stdout if options.dry_run else sys.stderr)
    if options.dry_run:
        return 0
    if sys.stdin.isatty() and not options.yes and input("Erase them for good? [y/N] ").lower() not in ("y", "yes"):
        print("Nothing is erased.")
        return 1
    print(erasure.erase_user(site, options.user, by=who()))
    return 0


def backup(options: Namespace) -> int:
    set_up(migrate=False)
    if connection.vendor != "sqlite":
        raise bad_input("This copies SQLite only. Use pg_dump for PostgreSQL.")
    with using_file(options.file):
        options.file.touch(mode=0o600, exist_ok=False)
    connection.ensure_connection()
    with closing(sqlite3.connect(options.file)) as copy:
        connection.connection.backup(copy)
    return 0


def manage(options: Namespace) -> int:
    set_up(migrate=False)
    execute_from_command_line(["vortexui manage", *options.arguments])
    return 0
