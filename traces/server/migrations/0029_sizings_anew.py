from typing import Any

from django.db import migrations


def forget(apps: Any, schema_editor: Any) -> None:
    """A sizing of the earlier fit is worked out anew from the same jobs when its page is opened."""
    apps.get_model("traces", "StoredSizing").objects.all().delete()
    apps.get_model("traces", "Run").objects.filter(kind__in=["sizing", "lines"]).delete()


class Migration(migrations.Migration):
    dependencies = [("traces", "0028_sizing_from_tables")]

    operations = [migrations.RunPython(forget, migrations.RunPython.noop)]
