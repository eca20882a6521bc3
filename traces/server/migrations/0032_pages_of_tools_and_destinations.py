from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("traces", "0031_oidc_identities")]

    operations = [
        migrations.AddField("storedtable", "options", models.JSONField(default=dict)),
        migrations.AddField("storedtooltable", "sole_takers", models.JSONField(default=dict)),
        migrations.AddField("storedreview", "packed_reroute", models.BinaryField(default=b"")),
        migrations.RemoveConstraint("share", "share_has_one_subject"),
        migrations.RenameModel("SizingSnapshot", "Snapshot"),
        migrations.RenameField("share", "sizing", "snapshot"),
        migrations.AddConstraint(
            "share",
            models.CheckConstraint(
                condition=models.Q(trace__isnull=False, review=None, snapshot=None)
                | models.Q(trace=None, review__isnull=False, snapshot=None)
                | models.Q(trace=None, review=None, snapshot__isnull=False),
                name="share_has_one_subject",
            ),
        ),
    ]
