from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0025_tables_and_ordinary_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="recordertoken",
            name="is_revoked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="storedjob",
            name="state",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.AddField(
            model_name="storedjob",
            name="was_resubmitted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="storedrecord",
            name="load",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="storedrecord",
            name="packed_end",
            field=models.BinaryField(default=b""),
        ),
        migrations.AddIndex(
            model_name="jobusage",
            index=models.Index(condition=models.Q(("out_of_memory", True)), fields=["site", "job"], name="killed_jobs"),
        ),
        migrations.AddIndex(
            model_name="storedjob",
            index=models.Index(fields=["site", "state", "time"], name="jobs_by_state"),
        ),
        migrations.AddIndex(
            model_name="storedjob",
            index=models.Index(fields=["site", "failure", "time"], name="jobs_by_failure"),
        ),
        migrations.AddIndex(
            model_name="storedjob",
            index=models.Index(
                condition=models.Q(("was_resubmitted", True)), fields=["site", "time"], name="resubmitted_jobs"
            ),
        ),
        migrations.AddIndex(
            model_name="storedrecord",
            index=models.Index(
                condition=models.Q(
                    ("outcome", "deferred"),
                    models.Q(("last_at__gt", models.F("first_at")), ("outcome", "scheduled")),
                    _connector="OR",
                ),
                fields=["site", "job"],
                name="records_that_waited",
            ),
        ),
    ]
