import json
import zlib
from typing import Any

from django.db import migrations, models
from django.db.models import Max
from django.utils import timezone

from traces.server.migrations import ID, data_step


def gather_names(apps: Any) -> None:
    """Gather the names that stored jobs have. A user's roles are those of their newest job."""
    jobs = apps.get_model("traces", "StoredJob").objects
    name_model = apps.get_model("traces", "JobName")
    words = set()
    for field in ("tool_id", "destination"):
        names = jobs.exclude(**{field: ""}).values_list("site", field).distinct()
        words |= {(site, field, name, name) for site, name in names}
    for site, email, username, newest in jobs.values_list("site", "email", "username").annotate(Max("id")):
        job = json.loads(zlib.decompress(jobs.get(pk=newest).packed))["job"]
        if user := job.get("user"):
            words |= {(site, "email", email, word) for word in (email, username, *user.get("roles", []))}
        elif "user" not in job.get("unknown", []):
            words.add((site, "email", "", "anonymous"))
    rows = (name_model(site_id=site, field=field, name=name, word=word) for site, field, name, word in words)
    name_model.objects.bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [("traces", "0013_names_of_rows")]

    operations = [
        migrations.CreateModel(
            "DroppedRecords",
            [
                ID,
                ("key", models.CharField(max_length=32)),
                ("handler", models.TextField(blank=True)),
                ("count", models.PositiveIntegerField()),
                ("at", models.DateTimeField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="dropped_records")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("site", "key"), name="one_total_per_process")]},
        ),
        migrations.CreateModel(
            "RecordedConfig",
            [
                ID,
                ("key", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("tpv_version", models.CharField(max_length=40)),
                ("dispatcher", models.TextField(blank=True)),
                ("is_main", models.BooleanField(default=True)),
                ("limits", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
                ("is_dated", models.BooleanField(default=False)),
                ("loaded", models.ForeignKey("traces.blob", models.PROTECT, related_name="+")),
                ("revision", models.ForeignKey("traces.revision", models.SET_NULL, null=True, related_name="+")),
                ("same_as", models.ManyToManyField("traces.revision", related_name="recorded_configs")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="recorded_configs")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "key"), name="one_recorded_config_per_key")]
            },
        ),
        migrations.CreateModel(
            "Recorder",
            [
                ID,
                ("heard_at", models.DateTimeField(null=True)),
                ("refused_at", models.DateTimeField(null=True)),
                ("refused_why", models.TextField(blank=True)),
                ("main_dispatcher", models.TextField(blank=True)),
                ("run", models.ForeignKey("traces.run", models.SET_NULL, null=True, related_name="+")),
                ("site", models.OneToOneField("traces.site", models.CASCADE, related_name="recorder")),
            ],
        ),
        migrations.CreateModel(
            "RecorderToken",
            [
                ID,
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("used_on", models.DateField(null=True)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="recorder_tokens")),
            ],
        ),
        migrations.CreateModel(
            "StoredRecord",
            [
                ID,
                ("key", models.CharField(max_length=32)),
                ("loaded_at", models.DateTimeField()),
                ("handler", models.TextField(blank=True)),
                ("attempt", models.PositiveIntegerField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("count", models.PositiveIntegerField(default=1)),
                ("is_waiting", models.BooleanField(default=False)),
                ("is_last", models.BooleanField(default=True)),
                ("outcome", models.CharField(max_length=10)),
                ("destination", models.TextField(blank=True)),
                ("packed", models.BinaryField()),
                ("exact", models.BooleanField(null=True)),
                ("cause", models.TextField(blank=True)),
                ("packed_check", models.BinaryField(default=b"")),
                ("config", models.ForeignKey("traces.recordedconfig", models.CASCADE, related_name="records")),
                ("job", models.ForeignKey("traces.storedjob", models.CASCADE, related_name="records")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="records")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "key"), name="one_record_per_key")],
                "indexes": [
                    models.Index(fields=["site", "-last_at"], name="newest_records"),
                    models.Index(condition=models.Q(("exact", None)), fields=["site", "id"], name="records_to_replay"),
                    models.Index(
                        condition=models.Q(("is_waiting", True)), fields=["site", "last_at"], name="waiting_records"
                    ),
                    models.Index(fields=["site", "outcome", "first_at"], name="records_by_outcome"),
                ],
            },
        ),
        migrations.CreateModel(
            "AnswerSearch",
            [
                ID,
                ("run", models.OneToOneField("traces.run", models.RESTRICT, related_name="search")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="+")),
                ("trace", models.OneToOneField("traces.storedtrace", models.CASCADE, related_name="search")),
            ],
        ),
        migrations.CreateModel(
            "FollowedBranch",
            [
                ID,
                ("url", models.CharField(max_length=500)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("sealed_token", models.TextField(blank=True)),
                ("folder", models.CharField(blank=True, max_length=255)),
                ("choice", models.JSONField(default=dict)),
                ("options", models.JSONField(default=dict)),
                ("past_days", models.PositiveIntegerField(default=365)),
                ("head", models.CharField(blank=True, max_length=64)),
                ("origin", models.CharField(blank=True, max_length=500)),
                ("checked_at", models.DateTimeField(null=True)),
                ("reached_at", models.DateTimeField(null=True)),
                ("failure", models.JSONField(default=list)),
                ("force_pushed_at", models.DateTimeField(null=True)),
                ("past_from", models.CharField(blank=True, max_length=64)),
                ("past_number", models.PositiveIntegerField(default=0)),
                ("past_since", models.DateTimeField(null=True)),
                ("check_run", models.ForeignKey("traces.run", models.SET_NULL, null=True, related_name="+")),
                ("past_run", models.ForeignKey("traces.run", models.SET_NULL, null=True, related_name="+")),
                ("site", models.OneToOneField("traces.site", models.CASCADE, related_name="branch")),
            ],
        ),
        migrations.CreateModel(
            "UpstreamCheck",
            [
                ID,
                ("due_at", models.DateTimeField()),
                ("checked_at", models.DateTimeField(null=True)),
                ("failure", models.TextField(blank=True)),
                ("reported", models.JSONField(default=list)),
                ("changed", models.ForeignKey("traces.revision", models.SET_NULL, null=True, related_name="+")),
                ("site", models.OneToOneField("traces.site", models.CASCADE, related_name="upstream_check")),
            ],
        ),
        migrations.CreateModel(
            "Commit",
            [
                ID,
                ("sha", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=200)),
                ("time", models.DateTimeField()),
                ("message", models.CharField(max_length=500)),
                ("url", models.CharField(blank=True, max_length=600)),
                ("is_past", models.BooleanField(default=False)),
                ("is_upstream", models.BooleanField(default=False)),
                ("is_off_branch", models.BooleanField(default=False)),
                ("wants_review", models.BooleanField(default=False)),
                ("failure", models.JSONField(default=list)),
                ("values", models.BinaryField(default=b"")),
                (
                    "revision",
                    models.OneToOneField("traces.revision", models.SET_NULL, null=True, related_name="as_commit"),
                ),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="commits")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "number"), name="one_commit_per_number")],
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            "PastAnswer",
            [
                ID,
                ("digest", models.CharField(max_length=64)),
                ("packed", models.BinaryField()),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="+")),
                ("trace", models.ForeignKey("traces.storedtrace", models.CASCADE, related_name="past_answers")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("trace", "revision"), name="one_answer_per_revision")]
            },
        ),
        migrations.CreateModel(
            "SourceCopy",
            [
                ID,
                ("url", models.TextField()),
                ("blob", models.ForeignKey("traces.blob", models.PROTECT, related_name="+")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="source_copies")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("site", "url"), name="one_copy_per_url")]},
        ),
        migrations.CreateModel(
            "TpvWheel",
            [
                ID,
                ("version", models.CharField(max_length=40)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("data", models.BinaryField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="wheels")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("site", "version", "digest"), name="one_wheel_per_digest")
                ]
            },
        ),
        migrations.CreateModel(
            "StoredLines",
            [
                ID,
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("key", models.CharField(max_length=64)),
                ("sizes", models.JSONField()),
                ("packed", models.BinaryField(default=b"")),
                ("job", models.ForeignKey("traces.storedjob", models.CASCADE, related_name="+")),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="+")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT, related_name="lines")),
            ],
        ),
        migrations.CreateModel(
            "StoredSizing",
            [
                ID,
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("basis", models.CharField(max_length=64)),
                ("packed", models.BinaryField(default=b"")),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="+")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT, related_name="sizing")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="sizings")),
            ],
        ),
        migrations.CreateModel(
            "JobUsage",
            [
                ID,
                ("tool", models.CharField(max_length=500)),
                ("size_gb", models.FloatField(null=True)),
                ("mem_gb", models.FloatField(null=True)),
                ("runtime_s", models.FloatField(null=True)),
                ("cpu_s", models.FloatField(null=True)),
                ("out_of_memory", models.BooleanField(null=True)),
                ("state", models.CharField(blank=True, max_length=64)),
                ("granted_mem_gb", models.FloatField(null=True)),
                ("granted_cores", models.FloatField(null=True)),
                ("job", models.ForeignKey("traces.storedjob", models.CASCADE, related_name="usages")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, db_index=False, related_name="+")),
                ("source", models.ForeignKey("traces.jobimport", models.SET_NULL, null=True, related_name="usages")),
            ],
            options={
                "indexes": [
                    models.Index(fields=["site", "tool", "id"], name="usage_by_tool"),
                    models.Index(fields=["site", "source", "id"], name="usage_behind_a_sizing"),
                ]
            },
        ),
        migrations.CreateModel(
            "DayCount",
            [
                ID,
                ("day", models.DateField()),
                ("counts", models.JSONField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, db_index=False, related_name="day_counts")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("site", "day"), name="one_count_per_day")]},
        ),
        migrations.CreateModel(
            "JobName",
            [
                ID,
                ("field", models.CharField(max_length=12)),
                ("name", models.CharField(max_length=500)),
                ("word", models.CharField(max_length=500)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, db_index=False, related_name="job_names")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("site", "field", "name", "word"), name="one_row_per_word")
                ]
            },
        ),
        migrations.CreateModel(
            "ReplayedSpan",
            [
                ID,
                ("number", models.PositiveBigIntegerField()),
                ("last_job", models.PositiveBigIntegerField()),
                ("state", models.CharField(max_length=64)),
                ("packed", models.BinaryField()),
                ("replay", models.ForeignKey("traces.replay", models.CASCADE, related_name="+")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("replay", "number"), name="one_count_per_span")]},
        ),
        migrations.AddIndex(
            "storedjob",
            models.Index(fields=["site", "arriving", "time", "destination", "failure"], name="where_jobs_went"),
        ),
        migrations.AddField(
            "storedtrace",
            "record",
            models.ForeignKey("traces.storedrecord", models.CASCADE, null=True, related_name="traces"),
        ),
        migrations.AddField("revision", "followed", models.BooleanField(default=False)),
        migrations.AddField("revisionfile", "borrowed", models.JSONField(default=dict)),
        migrations.AddField("revision", "tpv", models.JSONField(default=dict)),
        migrations.AddField("site", "tpv", models.JSONField(default=dict)),
        migrations.AlterField("revision", "tpv_version", models.CharField(blank=True, max_length=40)),
        migrations.AddField("reviewedjob", "killed_gets_more", models.BooleanField(default=False)),
        migrations.AddField(
            "replay", "first", models.ForeignKey("traces.replay", models.CASCADE, null=True, related_name="later")
        ),
        migrations.AddField("replay", "lineage", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("replayedjob", "candidates", models.JSONField(null=True)),
        migrations.AddField("replayedjob", "edition", models.PositiveIntegerField(null=True)),
        migrations.AddField("site", "jobs_edition", models.PositiveBigIntegerField(default=0)),
        migrations.AlterField(
            "replayedjob", "replay", models.ForeignKey("traces.replay", models.CASCADE, related_name="+")
        ),
        migrations.AddIndex(
            "storedjob", models.Index(fields=["site", "destination", "time"], name="jobs_on_a_destination")
        ),
        migrations.AddIndex(
            "replayedjob", models.Index(fields=["replay", "outcome", "job"], name="jobs_with_an_outcome")
        ),
        migrations.AddIndex("storedjob", models.Index(fields=["site", "email", "time"], name="jobs_of_a_user")),
        data_step(gather_names),
    ]
