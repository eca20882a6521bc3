import json
import zlib
from typing import Any

from django.conf import settings
from django.db import migrations, models
from django.utils import timezone

from traces.server.migrations import ID, data_step


def name_earlier_code(apps: Any) -> None:
    """Clean-up takes a superseded replay only if it names the code that made it."""
    apps.get_model("traces", "Replay").objects.filter(made_by="").exclude(lineage="").update(made_by="earlier")


def copy_states(apps: Any) -> None:
    """Copy each job's state, and whether it was resubmitted, from its document into the new columns."""
    jobs = apps.get_model("traces", "StoredJob").objects
    last = 0
    while rows := list(jobs.filter(pk__gt=last).order_by("pk").values_list("pk", "packed")[:900]):
        alike: dict[tuple[str, bool], list[int]] = {}
        for number, packed in rows:
            fate = json.loads(zlib.decompress(packed)).get("fate") or {}
            alike.setdefault((fate.get("state") or "", bool(fate.get("resubmissions"))), []).append(number)
        alike.pop(("", False), None)
        for (state, was_resubmitted), numbers in alike.items():
            jobs.filter(pk__in=numbers).update(state=state, was_resubmitted=was_resubmitted)
        last = rows[-1][0]


def forget_sizings(apps: Any) -> None:
    """A sizing of the earlier fit is worked out anew from the same jobs when its page is opened."""
    apps.get_model("traces", "StoredSizing").objects.all().delete()
    apps.get_model("traces", "Run").objects.filter(kind__in=["sizing", "lines"]).delete()


class Migration(migrations.Migration):
    dependencies = [("traces", "0020_jobs_by_user_and_outcome")]

    operations = [
        migrations.CreateModel(
            "ErasedName",
            [
                ID,
                ("digest", models.CharField(max_length=64)),
                ("until", models.DateTimeField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, db_index=False, related_name="erased_names")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "digest"), name="one_row_per_erased_name")]
            },
        ),
        migrations.CreateModel(
            "StoredTable",
            [
                ID,
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("tools", models.JSONField(default=list)),
                ("skip_rules", models.JSONField(default=list)),
                ("key", models.CharField(max_length=64)),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="tables")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT, related_name="table")),
            ],
        ),
        migrations.CreateModel(
            "StoredToolTable",
            [
                ID,
                ("position", models.PositiveIntegerField()),
                ("tool_id", models.TextField()),
                ("name", models.TextField()),
                ("complete", models.BooleanField()),
                ("packed", models.BinaryField()),
                ("table", models.ForeignKey("traces.storedtable", models.CASCADE, related_name="of_tools")),
            ],
            options={"ordering": ["position"]},
        ),
        migrations.CreateModel(
            "SizingSnapshot",
            [
                ID,
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("tool", models.CharField(blank=True, max_length=500)),
                ("packed", models.BinaryField()),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="+")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="+")),
            ],
        ),
        migrations.CreateModel(
            "Channel",
            [
                ID,
                ("name", models.CharField(max_length=300)),
                ("sealed_url", models.TextField()),
                ("told_until", models.DateTimeField(default=timezone.now)),
                ("busy_until", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="channels")),
            ],
        ),
        migrations.CreateModel(
            "ProblemSearch",
            [
                ID,
                ("basis", models.CharField(blank=True, max_length=64)),
                ("began_at", models.DateTimeField(default=timezone.now)),
                ("asked_at", models.DateTimeField(null=True)),
                ("done_at", models.DateTimeField(null=True)),
                ("since", models.DateTimeField(null=True)),
                ("run", models.ForeignKey("traces.run", models.SET_NULL, null=True, related_name="+")),
                ("site", models.OneToOneField("traces.site", models.CASCADE, related_name="problem_search")),
            ],
        ),
        migrations.CreateModel(
            "SiteProblem",
            [
                ID,
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("error", "crashed"),
                            ("unplaced", "no destination"),
                            ("killed", "out of memory"),
                            ("recorder", "recorder"),
                            ("drift", "drift"),
                            ("waiting", "waiting long"),
                            ("lint", "lint error"),
                            ("refused", "refused"),
                            ("unclear", "never placed"),
                            ("behind", "not deployed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("muted", "Muted"), ("resolved", "Resolved")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("state_at", models.DateTimeField(default=timezone.now)),
                ("is_present", models.BooleanField(default=True)),
                ("has_returned", models.BooleanField(default=False)),
                ("news_at", models.DateTimeField(null=True)),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("title", models.TextField()),
                ("tool", models.CharField(blank=True, max_length=500)),
                ("tools", models.PositiveIntegerField(default=0)),
                ("cause", models.TextField(blank=True)),
                ("at", models.JSONField(default=dict)),
                ("jobs", models.PositiveIntegerField(default=0)),
                ("users", models.PositiveIntegerField(default=0)),
                ("trend", models.JSONField(default=list)),
                ("newest_job", models.ForeignKey("traces.storedjob", models.SET_NULL, null=True, related_name="+")),
                ("revision", models.ForeignKey("traces.revision", models.SET_NULL, null=True, related_name="+")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="problems")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("site", "key"), name="one_problem_per_cause")]},
        ),
        migrations.CreateModel(
            "OidcIdentity",
            [
                ID,
                ("subject", models.CharField(max_length=64, unique=True)),
                ("user", models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="oidc_identity")),
            ],
        ),
        migrations.AddField("JobImport", "is_entering", models.BooleanField(default=False)),
        migrations.AddField("JobUsage", "named_tool", models.CharField(blank=True, default="", max_length=500)),
        migrations.AlterField("JobUsage", "tool", models.CharField(blank=True, max_length=500)),
        migrations.AddField("Share", "show", models.JSONField(default=list)),
        migrations.AddField("Replay", "made_by", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("Site", "test_accounts", models.JSONField(default=list)),
        migrations.AddField("recordertoken", "is_revoked", models.BooleanField(default=False)),
        migrations.AddField("storedjob", "state", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("storedjob", "was_resubmitted", models.BooleanField(default=False)),
        migrations.AddField("storedrecord", "load", models.JSONField(null=True)),
        migrations.AddField("storedrecord", "packed_end", models.BinaryField(default=b"")),
        migrations.AddIndex(
            "jobusage",
            models.Index(condition=models.Q(("out_of_memory", True)), fields=["site", "job"], name="killed_jobs"),
        ),
        migrations.AddIndex("storedjob", models.Index(fields=["site", "state", "time"], name="jobs_by_state")),
        migrations.AddIndex("storedjob", models.Index(fields=["site", "failure", "time"], name="jobs_by_failure")),
        migrations.AddIndex(
            "storedjob",
            models.Index(
                condition=models.Q(("was_resubmitted", True)), fields=["site", "time"], name="resubmitted_jobs"
            ),
        ),
        migrations.AddIndex(
            "storedrecord",
            models.Index(
                condition=models.Q(
                    ("outcome", "deferred"),
                    models.Q(("last_at__gt", models.F("first_at")), ("outcome", "scheduled")),
                    _connector="OR",
                ),
                fields=["site", "job"],
                name="records_that_waited",
            ),
        ),
        migrations.RemoveConstraint("share", "share_has_one_subject"),
        migrations.AddField("site", "may_fail", models.FloatField(blank=True, null=True)),
        migrations.AddField("storedsizing", "newest_usage", models.BigIntegerField(default=0)),
        migrations.AddField(
            "share",
            "sizing",
            models.ForeignKey("traces.sizingsnapshot", models.CASCADE, null=True, related_name="shares"),
        ),
        migrations.AddConstraint(
            "share",
            models.CheckConstraint(
                condition=models.Q(
                    models.Q(("review", None), ("sizing", None), ("trace__isnull", False)),
                    models.Q(("review__isnull", False), ("sizing", None), ("trace", None)),
                    models.Q(("review", None), ("sizing__isnull", False), ("trace", None)),
                    _connector="OR",
                ),
                name="share_has_one_subject",
            ),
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
        migrations.DeleteModel("StoredLines"),
        data_step(name_earlier_code),
        migrations.RemoveField("Replay", "lineage"),
        data_step(copy_states),
        data_step(forget_sizings),
    ]
