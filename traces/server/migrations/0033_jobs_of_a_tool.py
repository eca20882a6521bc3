from django.db import migrations, models

WENT_WRONG = models.Q(state__in=["error", "failed", "out_of_memory", "oom"]) | models.Q(
    failure__in=("refused", "unplaced", "error")
)


class Migration(migrations.Migration):
    dependencies = [("traces", "0032_pages_of_tools_and_destinations")]

    operations = [
        migrations.RemoveIndex("storedjob", "tools_that_ran"),
        migrations.AddIndex(
            "storedjob", models.Index(fields=["site", "tool_id", "time", "arriving"], name="jobs_of_a_tool")
        ),
        migrations.AddIndex(
            "storedjob",
            models.Index(fields=["site", "tool_id", "time"], condition=WENT_WRONG, name="failures_of_a_tool"),
        ),
    ]
