"""Earlier imports from Galaxy's database kept what users had pasted, and counted collection operations."""

import json
import zlib
from typing import Any

from django.db import migrations

from traces.sources.job_fates import COLLECTION_OPERATIONS
from traces.sources.left_out import kept_params

# Every column whose document can hold a recorded job.
COLUMNS = [
    ("Job", "packed"),
    ("Trace", "packed_job"),
    ("Trace", "packed"),
    ("Review", "packed"),
    ("ReviewedJob", "packed"),
]


def cleaned(value: Any) -> Any:
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("untyped_params") is True and "tool" in value and "params" in value:
        return value | {"params": kept_params(value["tool"]["id"], value["params"])}
    return {key: cleaned(item) for key, item in value.items()}


def clean_column(rows: Any, column: str) -> None:
    for pk, packed in rows.exclude(**{column: b""}).values_list("pk", column).iterator(chunk_size=100):
        text = zlib.decompress(packed)
        if b'"untyped_params":true' not in text:
            continue
        document = json.loads(text)
        if (kept := cleaned(document)) != document:
            rows.filter(pk=pk).update(**{column: zlib.compress(json.dumps(kept).encode())})


def leave_out(apps: Any, schema_editor: Any) -> None:
    for model, column in COLUMNS:
        clean_column(apps.get_model("traces", model).objects.all(), column)
    operations = apps.get_model("traces", "Job").objects.filter(tool_id__in=COLLECTION_OPERATIONS)
    operations.update(unrouted="collection_operation")


class Migration(migrations.Migration):
    dependencies = [("traces", "0002_job_fates")]
    operations = [migrations.RunPython(leave_out, migrations.RunPython.noop)]
