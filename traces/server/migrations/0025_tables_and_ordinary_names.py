from typing import Any

import django.utils.timezone
from django.db import migrations, models


def name_earlier_code(apps: Any, schema_editor: Any) -> None:
    """Clean-up takes a superseded replay only if it names the code that made it."""
    apps.get_model("traces", "Replay").objects.filter(made_by="").exclude(lineage="").update(made_by="earlier")


class Migration(migrations.Migration):
    dependencies = [("traces", "0020_jobs_by_user_and_outcome")]

    operations = [
        migrations.AddField("JobImport", "is_entering", models.BooleanField(default=False)),
        migrations.AddField("JobUsage", "named_tool", models.CharField(blank=True, default="", max_length=500)),
        migrations.AlterField("JobUsage", "tool", models.CharField(blank=True, max_length=500)),
        migrations.AddField("Share", "show", models.JSONField(default=list)),
        migrations.AddField("Replay", "made_by", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("Site", "test_accounts", models.JSONField(default=list)),
        migrations.CreateModel(
            name="ErasedName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("until", models.DateTimeField()),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="erased_names",
                        to="traces.site",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "digest"), name="one_row_per_erased_name")],
            },
        ),
        migrations.CreateModel(
            name="StoredTable",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tools", models.JSONField(default=list)),
                ("skip_rules", models.JSONField(default=list)),
                ("key", models.CharField(max_length=64)),
                (
                    "revision",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="tables", to="traces.revision"),
                ),
                (
                    "run",
                    models.OneToOneField(on_delete=models.RESTRICT, related_name="table", to="traces.run"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredToolTable",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("tool_id", models.TextField()),
                ("name", models.TextField()),
                ("complete", models.BooleanField()),
                ("packed", models.BinaryField()),
                (
                    "table",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="of_tools", to="traces.storedtable"),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        # Only Python's names change. The tables keep theirs.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("SpareRecord", "traces_sparerecord"),
                migrations.RenameModel("SpareRecord", "InactiveVersion"),
                migrations.AlterField(
                    "InactiveVersion",
                    "job",
                    models.ForeignKey("traces.storedjob", models.CASCADE, related_name="inactive_versions"),
                ),
                migrations.AlterField(
                    "InactiveVersion",
                    "source",
                    models.ForeignKey("traces.jobimport", models.CASCADE, null=True, related_name="inactive_versions"),
                ),
                migrations.AlterModelTable("Expectation", "traces_expectation"),
                migrations.RenameModel("Expectation", "Pin"),
                migrations.AlterField(
                    "Pin", "trace", models.OneToOneField("traces.storedtrace", models.CASCADE, related_name="pin")
                ),
            ]
        ),
        migrations.RunPython(name_earlier_code, migrations.RunPython.noop),
        migrations.RemoveField("Replay", "lineage"),
    ]
