from typing import Any

from django.db import migrations, models


def mark_cancelled(apps: Any, schema_editor: Any) -> None:
    """Until now, only its message told a cancelled run from one that failed."""
    runs = apps.get_model("traces", "Run").objects
    for number, failure in list(runs.filter(state="failed").values_list("pk", "failure")):
        if any(problem["message"].startswith("Cancelled by ") for problem in failure):
            runs.filter(pk=number).update(cancelled=True)


class Migration(migrations.Migration):
    dependencies = [("traces", "0006_private_texts")]

    operations = [
        migrations.AddField(model_name="run", name="cancelled", field=models.BooleanField(default=False)),
        migrations.RunPython(mark_cancelled, migrations.RunPython.noop),
    ]
