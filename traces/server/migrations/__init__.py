"""Each migration leads from one release's tables to the next one's. A database knows it by its name, which stays."""

from collections.abc import Callable
from typing import Any

from django.db import migrations, models

ID = ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"))


def data_step(change: Callable[[Any], None]) -> migrations.RunPython:
    """PostgreSQL alters no table while checks of its rows are pending, so they are made at once."""

    def forwards(apps: Any, editor: Any) -> None:
        change(apps)
        editor.connection.check_constraints()

    return migrations.RunPython(forwards, migrations.RunPython.noop)
