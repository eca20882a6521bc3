from typing import Any

from django.conf import settings
from django.db import migrations, models
from django.utils import timezone

from traces.server.migrations import ID, data_step
from traces.server.migrations._pasted_content import leave_out


def mark_cancelled(apps: Any) -> None:
    """In the first release, only its message told a cancelled run from one that failed."""
    runs = apps.get_model("traces", "Run").objects
    for number, failure in list(runs.filter(state="failed").values_list("pk", "failure")):
        if any(problem["message"].startswith("Cancelled by ") for problem in failure):
            runs.filter(pk=number).update(cancelled=True)


def mark_imports(apps: Any) -> None:
    """The first release did not note which jobs an import brought."""
    apps.get_model("traces", "JobImport").objects.exclude(report=None).update(knows_its_jobs=False)


def renamed(name: str) -> list[migrations.operations.base.Operation]:
    return [
        migrations.AlterModelTable(name, f"traces_{name.lower()}"),
        migrations.AlterModelOptions(name, {"verbose_name": name.lower()}),
        migrations.RenameModel(name, f"Stored{name}"),
    ]


def run_of(name: str) -> migrations.AlterField:
    field = models.OneToOneField("traces.run", models.RESTRICT, related_name=name)
    return migrations.AlterField(f"stored{name}", "run", field)


class Migration(migrations.Migration):
    dependencies = [("traces", "0001_initial")]

    operations = [
        migrations.CreateModel(
            "PrivateTexts",
            [
                (
                    "revision",
                    models.OneToOneField(
                        "traces.revision",
                        models.CASCADE,
                        primary_key=True,
                        related_name="private_texts",
                        serialize=False,
                    ),
                ),
                ("packed", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            "SpareRecord",
            [
                ID,
                ("email", models.CharField(blank=True, max_length=500)),
                ("username", models.CharField(blank=True, max_length=500)),
                ("settled", models.BooleanField()),
                ("packed", models.BinaryField()),
                ("job", models.ForeignKey("traces.job", models.CASCADE, related_name="spares")),
                ("source", models.ForeignKey("traces.jobimport", models.CASCADE, null=True, related_name="spares")),
            ],
        ),
        migrations.CreateModel(
            "SentForm",
            [
                ID,
                ("fingerprint", models.CharField(max_length=64, unique=True)),
                ("sent_at", models.DateTimeField(db_index=True, default=timezone.now)),
                ("answered_at", models.DateTimeField(null=True)),
                ("sealed_answer", models.BinaryField(default=b"")),
                ("reloadable", models.BooleanField(default=False)),
                ("user", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")),
            ],
        ),
        migrations.CreateModel(
            "SiteToolList",
            [
                ID,
                ("name", models.CharField(max_length=255)),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("packed", models.BinaryField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="tool_lists")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "name"), name="one_tool_list_per_name")],
                "ordering": ["name"],
            },
        ),
        migrations.AddField("job", "failure", models.CharField(blank=True, default="", max_length=10)),
        migrations.AddField("job", "settled", models.BooleanField(default=False)),
        migrations.AddField("job", "unrouted", models.CharField(blank=True, default="", max_length=30)),
        migrations.AddField("accesscheck", "typed_tool", models.JSONField(null=True)),
        migrations.AddField("trace", "typed_tool", models.JSONField(null=True)),
        migrations.AddField(
            "revision", "routing", models.ForeignKey("traces.blob", models.PROTECT, null=True, related_name="+")
        ),
        migrations.AddField("run", "cancelled", models.BooleanField(default=False)),
        migrations.RemoveConstraint("job", "one_job_per_id"),
        migrations.AddField("job", "edition", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "job", "source", models.ForeignKey("traces.jobimport", models.SET_NULL, null=True, related_name="jobs")
        ),
        migrations.AddField("jobimport", "knows_its_jobs", models.BooleanField(default=True)),
        migrations.AddField("jobimport", "overwrites", models.BooleanField(default=False)),
        migrations.AddField(
            "jobimport",
            "replaces",
            models.ForeignKey("traces.jobimport", models.SET_NULL, null=True, related_name="successors"),
        ),
        migrations.AddField("jobimport", "undone_at", models.DateTimeField(null=True)),
        migrations.AddField("replay", "basis", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddIndex(
            "job", models.Index(fields=["site", "arriving", "unrouted", "edition", "id"], name="jobs_behind_a_replay")
        ),
        migrations.AddConstraint(
            "job",
            models.UniqueConstraint(
                condition=models.Q(("arriving", None)), fields=("site", "galaxy_id"), name="one_stored_job_per_id"
            ),
        ),
        migrations.AddField("revision", "retried_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "revision",
            "supersedes",
            models.ForeignKey("traces.revision", models.SET_NULL, null=True, related_name="superseded_by"),
        ),
        migrations.AddField("revisionfile", "saved", models.JSONField(default=dict)),
        migrations.AddField("reviewedjob", "tool", models.TextField(blank=True, default="")),
        migrations.AddField("revision", "checks_digest", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("site", "foreign_files", models.JSONField(default=list)),
        migrations.AddField("site", "own_files", models.JSONField(default=list)),
        migrations.AddIndex("job", models.Index(fields=["site", "arriving", "tool_id"], name="tools_that_ran")),
        # Only the classes get new names. The tables stay as they are.
        migrations.SeparateDatabaseAndState(
            state_operations=[*renamed("Job"), *renamed("Trace"), *renamed("Review"), run_of("trace"), run_of("review")]
        ),
        data_step(leave_out),
        data_step(mark_cancelled),
        data_step(mark_imports),
    ]
