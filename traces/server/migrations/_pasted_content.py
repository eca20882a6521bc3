"""The first release's imports from Galaxy's database kept what users had pasted, and counted collection operations."""

import gzip
import io
import json
import zlib
from typing import Any

# What follows is a copy of the import's rules at the time. They may change, and a migration must not.
LEFT_OUT = "[left out at import]"
MAX_TEXT, MAX_PARAMETER = 4_096, 1_000_000
PASTED = ("paste_content", "url_paste")
UPLOAD_TOOLS = ("upload1", "__DATA_FETCH__")
OPERATIONS = """
    APPLY_RULES BUILD_LIST CONVERT_SAMPLE_SHEET CROSS_PRODUCT_FLAT CROSS_PRODUCT_NESTED DUPLICATE_FILE_TO_COLLECTION
    EXTRACT_DATASET FILTER_EMPTY_DATASETS FILTER_FAILED_DATASETS FILTER_FROM_FILE FILTER_NULL FLATTEN HARMONIZELISTS
    KEEP_SUCCESS_DATASETS MERGE_COLLECTION NEST RELABEL_FROM_FILE SORTLIST SPLIT_PAIRED_AND_UNPAIRED TAG_FROM_FILE
    UNZIP_COLLECTION ZIP_COLLECTION
"""
COLLECTION_OPERATIONS = [f"__{name}__" for name in OPERATIONS.split()]

# Every column whose document can hold a recorded job.
COLUMNS = [
    ("StoredJob", "packed"),
    ("StoredTrace", "packed_job"),
    ("StoredTrace", "packed"),
    ("StoredReview", "packed"),
    ("ReviewedJob", "packed"),
]


def kept_params(tool_id: Any, params: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in params.items():
        is_uploaded = tool_id in UPLOAD_TOOLS and name in ("files", "request_json")
        goes = is_uploaded or name.endswith("|__identifier__") or len(json.dumps(value)) > MAX_PARAMETER
        kept[name] = LEFT_OUT if goes else kept_value(name, value)
    return kept


def kept_value(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept_value(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [kept_value("", item) for item in value]
    if not isinstance(value, str):
        return value
    is_pasted = name in PASTED or any(f'"{key}"' in value for key in PASTED)
    return LEFT_OUT if is_pasted or len(value) > MAX_TEXT else value


def decoded(text: Any) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else text
    except ValueError:
        return text


def kept_line(line: bytes) -> bytes:
    if b'"stored_params"' not in line:
        return line
    try:
        row = json.loads(line)
        params = {name: decoded(text) for name, text in (row["stored_params"] or {}).items()}
        kept = kept_params(row["tool"].get("id"), params)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return line  # the import reports it
    row["stored_params"] = {name: json.dumps(value) for name, value in kept.items()}
    return json.dumps(row).encode() + b"\n"


def clean_waiting_uploads(uploads: Any) -> None:
    """Those at their preview or in the queue still hold their file."""
    for pk in list(uploads.exclude(gzipped=b"").values_list("pk", flat=True)):
        old, new = io.BytesIO(uploads.get(pk=pk).gzipped), io.BytesIO()
        with gzip.GzipFile(fileobj=old) as lines, gzip.GzipFile(fileobj=new, mode="wb", compresslevel=3) as target:
            target.writelines(map(kept_line, lines))
        uploads.filter(pk=pk).update(gzipped=new.getvalue())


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


def leave_out(apps: Any) -> None:
    for model, column in COLUMNS:
        clean_column(apps.get_model("traces", model).objects.all(), column)
    clean_waiting_uploads(apps.get_model("traces", "JobImport").objects.all())
    operations = apps.get_model("traces", "StoredJob").objects.filter(tool_id__in=COLLECTION_OPERATIONS)
    operations.update(unrouted="collection_operation")
