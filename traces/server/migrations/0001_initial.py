from django.conf import settings
from django.db import migrations, models
from django.utils import timezone

from traces.server.migrations import ID
from traces.server.models.shares import new_key


class Migration(migrations.Migration):
    initial = True
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            "Blob",
            [
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("packed", models.BinaryField()),
                ("stored_at", models.DateTimeField(default=timezone.now)),
            ],
        ),
        migrations.CreateModel(
            "Event",
            [
                ID,
                ("at", models.DateTimeField(default=timezone.now)),
                ("who", models.CharField(max_length=200)),
                ("verb", models.CharField(max_length=20)),
                ("what", models.TextField()),
                ("site", models.CharField(blank=True, max_length=60)),
            ],
            options={"ordering": ["-id"]},
        ),
        migrations.CreateModel(
            "Run",
            [
                ID,
                ("kind", models.CharField(max_length=20)),
                ("step", models.CharField(default="start", max_length=10)),
                ("queue", models.CharField(choices=[("quick", "Quick"), ("bulk", "Bulk")], max_length=10)),
                ("priority", models.SmallIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("arguments", models.BinaryField(default=b"")),
                ("result", models.BinaryField(default=b"")),
                ("failure", models.JSONField(default=list)),
                ("claim", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("touched_at", models.DateTimeField(default=timezone.now)),
                ("parent", models.ForeignKey("traces.run", models.CASCADE, null=True, related_name="parts")),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state", "queue", "-priority", "id"], name="traces_run_state_1878a3_idx")
                ]
            },
        ),
        migrations.CreateModel(
            "Site",
            [
                ID,
                ("slug", models.SlugField(max_length=60, unique=True)),
                ("name", models.CharField(max_length=60)),
                ("made_up", models.BooleanField(default=False)),
                ("skip_rules", models.JSONField(default=list)),
                ("keep_jobs_days", models.PositiveIntegerField(blank=True, null=True)),
                ("keep_traces_days", models.PositiveIntegerField(blank=True, null=True)),
                ("keep_reviews_days", models.PositiveIntegerField(blank=True, null=True)),
                ("keep_drafts_days", models.PositiveIntegerField(blank=True, null=True)),
                ("last_number", models.PositiveIntegerField(default=0)),
            ],
            options={"ordering": ["made_up", "name"]},
        ),
        migrations.CreateModel(
            "Job",
            [
                ID,
                ("galaxy_id", models.CharField(max_length=500)),
                ("tool_id", models.CharField(max_length=500)),
                ("email", models.CharField(blank=True, max_length=500)),
                ("username", models.CharField(blank=True, max_length=500)),
                ("destination", models.CharField(blank=True, max_length=500)),
                ("time", models.DateTimeField()),
                ("packed", models.BinaryField()),
                ("arriving", models.ForeignKey("traces.run", models.CASCADE, null=True, related_name="+")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="jobs")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "galaxy_id"), name="one_job_per_id")],
                "indexes": [models.Index(fields=["site", "-time"], name="traces_job_site_id_f88971_idx")],
            },
        ),
        migrations.CreateModel(
            "Revision",
            [
                ID,
                ("number", models.PositiveIntegerField(null=True)),
                ("author", models.CharField(max_length=200)),
                ("message", models.CharField(blank=True, max_length=500)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("draft", models.BooleanField(default=False)),
                ("checks_upstream", models.BooleanField(default=False)),
                ("options", models.JSONField(default=dict)),
                ("dispatcher", models.TextField(blank=True)),
                ("dispatchers", models.JSONField(default=list)),
                ("vaulted", models.JSONField(default=list)),
                ("tpv_version", models.CharField(blank=True, max_length=20)),
                ("base", models.ForeignKey("traces.revision", models.RESTRICT, null=True, related_name="drafts")),
                ("config", models.ForeignKey("traces.blob", models.PROTECT, null=True, related_name="+")),
                ("dump", models.ForeignKey("traces.blob", models.PROTECT, null=True, related_name="+")),
                ("findings", models.ForeignKey("traces.blob", models.PROTECT, null=True, related_name="+")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="revisions")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "number"), name="one_revision_per_number")]
            },
        ),
        migrations.CreateModel(
            "Replay",
            [
                ID,
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("skip_rules", models.JSONField(default=list)),
                ("packed", models.BinaryField(default=b"")),
                ("revision", models.ForeignKey("traces.revision", models.RESTRICT, null=True, related_name="replays")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="replays")),
            ],
        ),
        migrations.CreateModel(
            "Worker",
            [
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("queue", models.CharField(choices=[("quick", "Quick"), ("bulk", "Bulk")], max_length=10)),
                ("sandboxed", models.BooleanField()),
                ("sandbox_fault", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            "ApiToken",
            [
                ID,
                ("name", models.CharField(max_length=100)),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("used_on", models.DateField(null=True)),
                ("user", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")),
            ],
        ),
        migrations.CreateModel(
            "ReplayedJob",
            [
                ID,
                ("outcome", models.CharField(max_length=10)),
                ("destination", models.TextField(blank=True)),
                ("tool", models.TextField()),
                ("group", models.TextField()),
                ("agreement", models.CharField(blank=True, max_length=10)),
                ("job", models.ForeignKey("traces.job", models.CASCADE, related_name="results")),
                ("replay", models.ForeignKey("traces.replay", models.CASCADE, related_name="results")),
            ],
        ),
        migrations.CreateModel(
            "Review",
            [
                ID,
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("since", models.DateField(blank=True, null=True)),
                ("until", models.DateField(blank=True, null=True)),
                ("probes", models.BooleanField(default=True)),
                ("skip_rules", models.JSONField(default=list)),
                ("packed", models.BinaryField(default=b"")),
                ("verdict", models.TextField(blank=True)),
                ("tone", models.CharField(blank=True, max_length=10)),
                ("after", models.ForeignKey("traces.revision", models.RESTRICT, related_name="reviews_to")),
                ("before", models.ForeignKey("traces.revision", models.RESTRICT, related_name="reviews_from")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="reviews")),
            ],
        ),
        migrations.CreateModel(
            "AccessCheck",
            [
                ID,
                ("tool_id", models.CharField(blank=True, max_length=500)),
                ("size_gb", models.FloatField()),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("skip_rules", models.JSONField(default=list)),
                ("assumptions", models.JSONField(default=dict)),
                ("packed", models.BinaryField(default=b"")),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="access_checks")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT)),
            ],
        ),
        migrations.CreateModel(
            "JobImport",
            [
                ID,
                ("name", models.CharField(max_length=255)),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("gzipped", models.BinaryField()),
                ("options", models.JSONField(default=dict)),
                ("report", models.JSONField(null=True)),
                ("run", models.OneToOneField("traces.run", models.RESTRICT, null=True)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="job_imports")),
            ],
        ),
        migrations.CreateModel(
            "GroupAssumption",
            [
                ID,
                ("group", models.CharField(max_length=510)),
                ("facts", models.JSONField()),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="assumptions")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("site", "group"), name="one_assumption_per_group")]
            },
        ),
        migrations.CreateModel(
            "Deployment",
            [
                ID,
                ("by", models.CharField(max_length=200)),
                ("at", models.DateTimeField()),
                ("until", models.DateTimeField(null=True)),
                ("revision", models.ForeignKey("traces.revision", models.RESTRICT, related_name="deployments")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="deployments")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("until", None)), fields=("site",), name="one_deployed_at_a_time"
                    )
                ],
                "ordering": ["-at", "-id"],
            },
        ),
        migrations.CreateModel(
            "Trace",
            [
                ID,
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("packed_job", models.BinaryField()),
                ("skip_rules", models.JSONField(default=list)),
                ("plain", models.BooleanField(default=False)),
                ("fingerprint", models.CharField(blank=True, db_index=True, max_length=64)),
                ("packed", models.BinaryField(default=b"")),
                ("tool_id", models.CharField(max_length=500)),
                ("email", models.CharField(blank=True, max_length=500)),
                ("username", models.CharField(blank=True, max_length=500)),
                ("outcome", models.CharField(blank=True, max_length=10)),
                ("destination", models.TextField(blank=True)),
                ("original", models.ForeignKey("traces.blob", models.PROTECT, null=True, related_name="+")),
                ("recorded", models.ForeignKey("traces.job", models.SET_NULL, null=True, related_name="traces")),
                ("revision", models.ForeignKey("traces.revision", models.RESTRICT, null=True, related_name="traces")),
                ("run", models.OneToOneField("traces.run", models.RESTRICT)),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="traces")),
            ],
            options={"indexes": [models.Index(fields=["site", "-id"], name="traces_trac_site_id_d25433_idx")]},
        ),
        migrations.CreateModel(
            "Share",
            [
                ID,
                ("key", models.CharField(default=new_key, max_length=40, unique=True)),
                ("hide", models.JSONField(default=list)),
                ("by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("review", models.ForeignKey("traces.review", models.CASCADE, null=True, related_name="shares")),
                ("site", models.ForeignKey("traces.site", models.CASCADE, related_name="shares")),
                ("trace", models.ForeignKey("traces.trace", models.CASCADE, null=True, related_name="shares")),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("trace", None), ("review", None), _connector="XOR"),
                        name="share_has_one_subject",
                    )
                ],
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            "Expectation",
            [
                ID,
                ("by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("trace", models.OneToOneField("traces.trace", models.CASCADE, related_name="expectation")),
            ],
        ),
        migrations.CreateModel(
            "ReviewedJob",
            [
                ID,
                ("position", models.PositiveIntegerField()),
                ("group", models.TextField()),
                ("effect", models.CharField(max_length=10)),
                ("packed", models.BinaryField()),
                ("recorded", models.ForeignKey("traces.job", models.CASCADE, null=True, related_name="reviewed")),
                ("review", models.ForeignKey("traces.review", models.CASCADE, related_name="changed_jobs")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("review", "position"), name="one_result_per_job")],
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            "RevisionFile",
            [
                ID,
                ("role", models.CharField(choices=[("upload", "Upload"), ("config", "Config")], max_length=10)),
                ("position", models.PositiveSmallIntegerField()),
                ("name", models.TextField()),
                ("upload", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("template_lines", models.JSONField(null=True)),
                ("blob", models.ForeignKey("traces.blob", models.PROTECT, related_name="+")),
                ("revision", models.ForeignKey("traces.revision", models.CASCADE, related_name="files")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("revision", "role", "position"), name="one_file_per_position")
                ],
                "ordering": ["position"],
            },
        ),
    ]
