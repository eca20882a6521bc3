"""What a job used, from the cells of a table or the fields of Galaxy's row."""

import json
import re
from collections.abc import Callable
from typing import Any

from traces.documents.job import Used
from traces.documents.recorded import Fate
from traces.documents.sizes import lacks_unit, read_number

# A plain `mem` or `memory_mb` is not among them, since it is as often what the job was granted.
ALIASES = {
    "peak": "peak_memory peak_mem max_rss maxrss",
    "peak_gb": "peak_gib peak_mem_gb peak_memory_gb used_mem_gb usage_mem_gb",
    "peak_mb": "peak_mib peak_mem_mb peak_memory_mb used_mem_mb",
    "peak_kb": "peak_kib peak_mem_kb peak_memory_kb max_rss_kb maxrss_kb",
    "peak_bytes": "memory_bytes peak_memory_bytes memory_peak",
    "peak_v1_bytes": "memory_max_usage_in_bytes",
    "runtime_s": "runtime_seconds usage_runtime_s",
    "cpu_s": "cpu_seconds usage_cpu_s",
    "out_of_memory": "oom usage_out_of_memory",
    "granted_gb": "granted_mem_gb",
    "granted_mb": "galaxy_memory_mb",
    "granted_cores": "slots galaxy_slots",
    "usage": "",
}
_SIZES = {
    "peak": ("mem_gb", ""),
    "peak_gb": ("mem_gb", "gb"),
    "peak_mb": ("mem_gb", "mb"),
    "peak_kb": ("mem_gb", "kb"),
    "peak_v1_bytes": ("mem_gb", "b"),
    "peak_bytes": ("mem_gb", "b"),
    "granted_gb": ("granted_mem_gb", "gb"),
    "granted_mb": ("granted_mem_gb", "mb"),
}
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_FAILED = ("error", "failed")
_UNFINISHED = ("new", "queued", "running", "paused", "pending", "waiting", "resubmitted", "upload")
# In the words of Galaxy's runners: Slurm and HTCondor, HTCondor's hold, Kubernetes and the CLI runner, and Univa.
_KILLED = re.compile(
    "more memory than it was allocated|exceeded its requested memory|due to insufficient memory"
    "|more than the maximum allowed memory"
)
# For each field, Galaxy's metrics in the order of preference, each with its units in one of the field's.
_METRICS = {
    "mem_gb": dict.fromkeys(("memory.peak", "memory.max_usage_in_bytes", "memory.memsw.max_usage_in_bytes"), 1024**3),
    "cpu_s": {"cpu.stat.usage_usec": 10**6, "cpuacct.usage": 10**9},
    "runtime_s": {"runtime_seconds": 1},
    "granted_cores": {"galaxy_slots": 1},
    "granted_mem_gb": {"memory.limit_in_bytes": 1024**3, "galaxy_memory_mb": 1024},
}
_NO_LIMIT = 10**15  # A cgroup without a limit on memory has a huge one.


def from_cells(cells: dict[str, Any], read_size: Callable[[Any, str, str], float], separator: str) -> Used | None:
    """Read what a job used, and raise ValueError for a cell that cannot be used."""
    if not cells.keys() & ALIASES.keys():
        return None
    fields = dict(_object(cells.get("usage", {})))
    if lacks_unit(cells.get("peak")) and lacks_unit(cells.get("size")):
        raise ValueError(
            "neither the size nor the peak has a unit. Head the peak's column peak_gb, peak_mb or the like"
        )
    columns = {field: (column, unit) for column, (field, unit) in _SIZES.items() if column in cells}  # the last wins
    for field, (column, unit) in columns.items():
        fields[field] = read_size(cells[column], unit, column)
    for column in ("runtime_s", "cpu_s", "granted_cores"):
        if column in cells:
            fields[column] = _number(column, str(cells[column]), separator)
    if "out_of_memory" in cells:
        fields["out_of_memory"] = cells["out_of_memory"]
    return Used.model_validate(fields)


def from_metrics(metrics: dict[str, float], state: str | None, tool_ran_out: bool) -> Used | None:
    """Read Galaxy's own metrics, from its database or from the recorder."""
    if state not in ("ok", *_FAILED):
        return None
    fields: dict[str, Any] = {}
    for field, units in _METRICS.items():
        usable = (name for name in units if metrics.get(name, -1) >= 0)
        if name := next((name for name in usable if "limit" not in name or metrics[name] < _NO_LIMIT), None):
            fields[field] = metrics[name] / units[name]
    was_killed = tool_ran_out or metrics.get("memory.events.oom_kill", 0) > 0
    return Used(**fields, out_of_memory=state != "ok" and was_killed)


def with_fate(used: Used | None, fate: Fate, job_state: str = "") -> Used | None:
    """Add how the job ended. Return None if nothing was measured, or the job has not ended."""
    if fate.state in _UNFINISHED:
        return None
    if fate.state in ("out_of_memory", "oom") or (fate.state in _FAILED and _KILLED.search(fate.info or "")):
        used = (used or Used()).but(out_of_memory=True)
    if not (used and used.is_measured):
        return None
    used.state = used.state or fate.state or (job_state if job_state in _FAILED else None)
    return used


def _object(cell: Any) -> dict[str, Any]:
    """Read a cell of JSON. Anything else is taken for a remark in a column of that name."""
    parsed = json.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell
    return parsed if isinstance(parsed, dict) else {}


def _number(column: str, cell: str, separator: str) -> float:
    if clock := _CLOCK.fullmatch(cell):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return read_number(cell, f"{column} {cell!r}", separator)
