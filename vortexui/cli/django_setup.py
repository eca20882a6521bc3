import getpass
import os

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from traces.documents.base import bad_input


def set_up(*, migrate: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "vortexui.settings")
    try:
        django.setup()
        import vortexui.celery  # noqa: F401

        if migrate:
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0)
    except (ImproperlyConfigured, OSError) as error:
        raise bad_input(f"The settings cannot be used: {error}") from error
    except OperationalError as error:
        raise bad_input(f"The database (DATABASE_URL) cannot be used: {error}") from error


def who() -> str:
    """For the activity log."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"
