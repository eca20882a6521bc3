from typing import Any

import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


def name_earlier_code(apps: Any, schema_editor: Any) -> None:
    """Clean-up takes a superseded replay only if it names the code that made it."""
    apps.get_model("traces", "Replay").objects.filter(made_by="").exclude(lineage="").update(made_by="earlier")


class Migration(migrations.Migration):
    dependencies = [("traces", "0024_tables_and_test_accounts")]

    operations = [
        # Only Python's names change. The tables keep theirs.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("SpareRecord", "traces_sparerecord"),
                migrations.RenameModel("SpareRecord", "InactiveVersion"),
                migrations.AlterField(
                    "InactiveVersion",
                    "job",
                    models.ForeignKey("traces.storedjob", CASCADE, related_name="inactive_versions"),
                ),
                migrations.AlterField(
                    "InactiveVersion",
                    "source",
                    models.ForeignKey("traces.jobimport", CASCADE, null=True, related_name="inactive_versions"),
                ),
                migrations.AlterModelTable("Expectation", "traces_expectation"),
                migrations.RenameModel("Expectation", "Pin"),
                migrations.AlterField(
                    "Pin", "trace", models.OneToOneField("traces.storedtrace", CASCADE, related_name="pin")
                ),
            ]
        ),
        migrations.RunPython(name_earlier_code, migrations.RunPython.noop),
        migrations.RemoveField("Replay", "lineage"),
    ]
