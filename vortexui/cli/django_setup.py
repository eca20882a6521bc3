import fcntl
import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from traces.documents.base import bad_input
from vortexui.data_folder import data_folder

_MIGRATION_LOCK = int.from_bytes(b"vortexui")  # PostgreSQL names its advisory locks by number


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Hold a lock, since Django has none while it migrates. It ends with its process, however that ends."""
    if connection.vendor == "postgresql":  # which commands on several machines can share
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
    else:
        with (data_folder() / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def set_up(*, migrate: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "vortexui.settings")
    try:
        django.setup()
        import vortexui.celery  # noqa: F401

        if migrate:
            with _one_at_a_time():
                executor = MigrationExecutor(connection)
                if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                    call_command("migrate", verbosity=0)
    except (ImproperlyConfigured, OSError) as error:
        raise bad_input(f"The settings cannot be used: {error}") from error
    except OperationalError as error:
        raise bad_input(f"The database (DATABASE_URL) cannot be used: {error}") from error


def who() -> str:
    """Name the user for the activity log."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"
