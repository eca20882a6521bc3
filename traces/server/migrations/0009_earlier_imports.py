"""Earlier imports did not note which jobs they brought, and took any unknown error message for TPV's refusal."""

import json
import zlib
from typing import Any

from django.db import migrations


def mark(apps: Any, schema_editor: Any) -> None:
    apps.get_model("traces", "JobImport").objects.exclude(report=None).update(knows_its_jobs=False)
    jobs = apps.get_model("traces", "Job").objects
    for pk in list(jobs.filter(failure="refused").values_list("pk", flat=True)):
        document = json.loads(zlib.decompress(jobs.get(pk=pk).packed))
        document["fate"]["failure"] = "unclear"
        jobs.filter(pk=pk).update(failure="unclear", packed=zlib.compress(json.dumps(document).encode()))


class Migration(migrations.Migration):
    dependencies = [("traces", "0008_undoable_imports")]
    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
