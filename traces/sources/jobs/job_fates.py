"""Tells from a job's row in Galaxy whether TPV saw it, and how mapping ended."""

import re

from pydantic import ConfigDict

from traces.documents.base import Document
from traces.documents.recorded import MAX_INFO, Failure, Fate, Unrouted

# Galaxy carries these out within the request. The tests against a real Galaxy hold the list equal to its own.
_COLLECTION_OPERATIONS = """
    APPLY_RULES BUILD_LIST CONVERT_SAMPLE_SHEET CROSS_PRODUCT_FLAT CROSS_PRODUCT_NESTED DUPLICATE_FILE_TO_COLLECTION
    EXTRACT_DATASET FILTER_EMPTY_DATASETS FILTER_FAILED_DATASETS FILTER_FROM_FILE FILTER_NULL FLATTEN HARMONIZELISTS
    KEEP_SUCCESS_DATASETS MERGE_COLLECTION NEST RELABEL_FROM_FILE SORTLIST SPLIT_PAIRED_AND_UNPAIRED TAG_FROM_FILE
    UNZIP_COLLECTION ZIP_COLLECTION
"""
COLLECTION_OPERATIONS = frozenset(f"__{name}__" for name in _COLLECTION_OPERATIONS.split())
_STOPPED = ("paused", "deleted", "deleting", "deleted_new", "stop", "stopped")
# Galaxy records only a message. These are from galaxy/jobs/handler.py and mapper.py, and tpv/core/mapper.py.
_FAILED_BEFORE = re.compile(
    r"This tool was disabled before|Can't map job to destination, tool|Input dataset |input data \d+ "
)
_CRASHED = re.compile(
    r"Encountered an unhandled exception while caching job destination|Unable to run job due to a misconfiguration"
    r"|Galaxy misconfigured - "
)
_UNPLACED = re.compile("No destinations are available to fulfill request")


class JobColumns(Document):
    """The columns of Galaxy's job table that tell a job's fate. Tables give at most the first two."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    state: str | None = None
    info: str | None = None
    copied_from: int | None = None
    imported: bool = False
    runner: str | None = None
    resubmissions: int = 0
    tool_ran_out: bool = False  # of memory, as its exit code or output tells
    metrics: dict[str, float] = {}


NO_COLUMNS = JobColumns()
_NOT_KNOWN = Fate()


def fate_of(tool_id: str, columns: JobColumns, *, never_placed: bool) -> Fate:
    """Tell a job's fate. `never_placed` means that its source gives destinations, and gives none for this job."""
    if columns is NO_COLUMNS and tool_id not in COLLECTION_OPERATIONS:  # as in long lists of written jobs
        return _NOT_KNOWN
    state = columns.state.lower() if columns.state else None
    info = (columns.info or "").replace("\0", "").encode(errors="replace").decode().strip()[:MAX_INFO]
    unrouted = _never_mapped(tool_id, state, columns)
    if never_placed and not unrouted:
        unrouted = _ended_early(state, info)
    is_failure = never_placed and not unrouted and state == "error"
    return Fate(
        state=state,
        info=info or None,
        resubmissions=columns.resubmissions,
        unrouted=unrouted,
        copied_from=str(columns.copied_from) if columns.copied_from else None,
        failure=_failure(info) if is_failure else None,
    )


def _never_mapped(tool_id: str, state: str | None, columns: JobColumns) -> Unrouted | None:
    if columns.imported:
        return "imported"
    if state == "skipped":
        return "skipped"
    if tool_id in COLLECTION_OPERATIONS:
        return "collection_operation"
    if columns.copied_from:
        return "cache_copy"
    return "celery" if columns.runner == "celery" else None


def _ended_early(state: str | None, info: str) -> Unrouted | None:
    if state in _STOPPED:
        return "stopped"
    return "failed_before" if state == "error" and _FAILED_BEFORE.match(info) else None


def _failure(info: str) -> Failure | None:
    if _CRASHED.match(info):
        return "error"
    if _UNPLACED.match(info):
        return "unplaced"
    return "unclear" if info else None
