import json
import zlib
from typing import Any

from django.db import migrations


def fill_in(apps: Any, editor: Any) -> None:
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


def forget(apps: Any, schema_editor: Any) -> None:
    """A sizing of the earlier fit is worked out anew from the same jobs when its page is opened."""
    apps.get_model("traces", "StoredSizing").objects.all().delete()
    apps.get_model("traces", "Run").objects.filter(kind__in=["sizing", "lines"]).delete()


class Migration(migrations.Migration):
    dependencies = [("traces", "0028_sizing_from_tables")]

    operations = [
        migrations.RunPython(fill_in, migrations.RunPython.noop),
        migrations.RunPython(forget, migrations.RunPython.noop),
    ]
