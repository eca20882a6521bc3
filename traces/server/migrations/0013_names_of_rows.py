from django.db import migrations, models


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
    """Only the classes get new names. The tables stay as they are."""

    dependencies = [("traces", "0012_installed_tools")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[*renamed("Job"), *renamed("Trace"), *renamed("Review"), run_of("trace"), run_of("review")]
        )
    ]
