from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0022_shown_values_and_erased_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="replay",
            name="made_by",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
    ]
