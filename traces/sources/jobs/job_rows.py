"""One row of a job table, or one JSON object, as a recorded job."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from traces.documents.base import Location, complaints
from traces.documents.job import Job, RecordedJob, Tool, Unknown
from traces.documents.job_import import DateOrder, SizeUnit
from traces.documents.sizes import gigabytes, lacks_unit
from traces.sources.jobs import galaxy_rows, left_out, usage_cells
from traces.sources.jobs.job_fates import NO_COLUMNS, JobColumns, fate_of
from traces.sources.jobs.job_times import read_time, split_header

SIZE_UNITS: tuple[SizeUnit, ...] = ("bytes", "KB", "MB", "GB")

# Our name for a column, and what gxadmin and people call it.
_ALIASES = {
    "id": "job_id jobid job",
    "tool_id": "toolid tool",
    "tool_version": "version",
    "tool_type": "",
    "time": "create_time created created_at submitted",
    "date": "",
    "zone": "timezone time_zone tz",
    "email": "user_email e_mail",
    "username": "user_name",
    "user_id": "userid",
    "user": "",
    "roles": "role user_roles",
    "preferences": "",
    "size": "input_size",
    "size_gb": "input_size_gb input_gb size_gib input_size_gib",
    "size_mb": "input_size_mb input_mb size_mib input_size_mib",
    "size_bytes": "input_bytes input_size_bytes file_size",
    "history_tags": "tags",
    "params": "parameters",
    "destination": "destination_id",
    "destination_params": "",
    "state": "job_state jobstate",
    "info": "job_info",
    "seed": "",
    **usage_cells.ALIASES,
}
COLUMNS = tuple(_ALIASES)
_BY_ALIAS = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases.split())}
# What gxadmin's tsvquery and csvquery print without a header.
GXADMIN = {
    "jobs": "job_id create_time update_time user_id state tool_id handler destination external_id",
    "recent-jobs": "id create_time tool_id state username",
    "queue-detail": "state id extid tool_id username time_since_creation handler job_runner_name destination_id count",
    "queue-details-drm": "jobstate jobid extid toolid username time_since_creation handler mem cpu partition",
    "jobs-nonterminal": "id tool_id state create_time job_runner_name job_runner_external_id handler user",
    "errored-jobs": "id create_time tool_id tool_version handler destination_id job_runner_external_id email",
    "job-metrics": "job_id tool_id state total_filesize num_files runtime_seconds slots memory_bytes create_time",
}
_GIVEN_BY: dict[Unknown, tuple[str, ...]] = {
    "user": ("email", "user"),
    "roles": ("roles",),
    "preferences": ("preferences",),
    "inputs": ("size", "size_gb", "size_mb", "size_bytes"),
    "params": ("params",),
    "history_tags": ("history_tags",),
    "tool_type": ("tool_type",),
}
_SIZE_COLUMNS = {"size_gb": "gb", "size_mb": "mb", "size_bytes": "b", "size": ""}
_MOST_GB = 100_000
_NOTHING = {"", "null", "none", "\\n", "n/a", "na", "-"}
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")  # marks of byte order, word breaks and direction
_NOBODY = {"anonymous", "anon", "anonymous user"}
_WHOLE_SHED_ID = re.compile(r"[^/]+/repos(/[^/]+){3}/(?!\.?\*$).+")
_FORMATTED_ID = re.compile(r"(?:#\s?)?(\d+|[1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)(?:[.,]00?)?")


def column_for(header: str) -> str | None:
    if column := _by_name(header):
        return column
    column = _by_name(split_header(header)[0])
    return column if column in ("time", "date") else None


def zone_in(headers: Iterable[tuple[str, str | None]]) -> str | None:
    """Return the zone that a time's header names, from pairs of header and column."""
    zones = (split_header(header)[1] for header, column in headers if column in ("time", "date"))
    return next(filter(None, zones), None)


@lru_cache(maxsize=1000)  # each JSON object has the same keys
def _by_name(header: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)", "_", header)
    return _BY_ALIAS.get(re.sub(r"[\W_]+", "_", words.lower()).strip("_"))


def queries_with(columns: int) -> list[str]:
    """Return the gxadmin queries that print this many columns."""
    return [query for query, names in GXADMIN.items() if len(names.split()) == columns]


def lacking(columns: set[str]) -> list[Unknown]:
    return [fact for fact, givers in _GIVEN_BY.items() if not columns & set(givers)]


class RowReader:
    """Reads rows, and raises ValueError for one that cannot be used."""

    def __init__(self, date_order: DateOrder | None, separator: str = "", size_unit: SizeUnit | None = None) -> None:
        self.date_order = date_order
        self.separator = separator
        self.size_unit = (size_unit or "").lower().removesuffix("ytes")

    def from_line(self, line: str) -> RecordedJob:
        try:
            data = from_json(line)  # which takes half as long as json.loads
        except ValueError as error:
            raise ValueError(f"it is not valid JSON ({str(error).partition(' at line ')[0]})") from None
        return self.from_object(data)

    def from_object(self, data: Any) -> RecordedJob:
        if not isinstance(data, dict):
            raise ValueError("a job must be a JSON object")
        if not isinstance(data.get("tool"), dict):
            return self.from_cells(_by_column(_single_spaced(data)))
        time = data.pop("time", None)
        destination = data.pop("destination", None)
        params = galaxy_rows.decoded_mapping(data.pop("destination_params", None))
        given = data.pop("galaxy", None)
        columns = JobColumns.model_validate(given) if given else NO_COLUMNS
        job = Job.model_validate(galaxy_rows.job_fields(data, columns) if "stored_params" in data else data)
        fate = fate_of(job.tool.id, columns, never_placed=not destination)
        if columns is not NO_COLUMNS and not job.usage:
            job.usage = usage_cells.from_metrics(columns.metrics, fate.state, columns.tool_ran_out)
        if job.usage or fate.state:
            job.usage = usage_cells.with_fate(job.usage, fate, job.state)
        when = read_time(time, self.date_order)
        return RecordedJob(job=job, time=when, destination=destination, destination_params=params, fate=fate)

    def from_cells(self, given: dict[str, Any]) -> RecordedJob:
        stripped = {name: _trimmed(value) for name, value in given.items()}
        cells = {name: value for name, value in stripped.items() if str(value).lower() not in _NOTHING}
        if "tool_id" not in cells:
            raise ValueError("there is no tool id")
        if re.fullmatch(r"[\d.,]+", str(cells["tool_id"])):
            raise ValueError(f"the tool id {cells['tool_id']} is only a number")
        tool_type = str(cells.get("tool_type", "")).lower()
        tool = Tool.by_id(cells["tool_id"], cells.get("tool_version"), tool_type)
        params = _json_cell(cells, "params")
        sizes = [self._size(cells[name], unit, "size") for name, unit in _SIZE_COLUMNS.items() if name in cells]
        # An empty size is one that is not known, whereas an empty user is anonymous.
        user = _user(cells)
        unknown = lacking({name for name in given if name in cells or not name.startswith("size")})
        if user and "email" not in user:
            user["email"] = f"{user.get('username') or 'user' + str(user.get('id', ''))}@unknown.invalid"
            unknown = list(dict.fromkeys(["user", *unknown]))
        elif not user and given.keys() & {"username", "user_id"}:
            unknown = [fact for fact in unknown if fact != "user"]
        number = _job_id(str(cells["id"])) if "id" in cells else None
        job = {
            "id": number,
            "tool": tool,
            "user": user,
            "inputs": [{"size_gb": size} for size in sizes[:1]],
            "params": left_out.kept_params(tool.id, params) if isinstance(params, dict) else params,
            "history_tags": _list(cells.get("history_tags")),
            # Or every job would get the same roll of the dice.
            "seed": cells.get("seed") or (int(number) if number and number.isdecimal() and len(number) < 18 else 0),
            "unknown": unknown,
        }
        columns = JobColumns(state=cells.get("state"), info=cells.get("info"))
        never_placed = "destination" in given and "destination" not in cells
        fate = fate_of(tool.id, columns, never_placed=never_placed)
        job["usage"] = usage_cells.with_fate(usage_cells.from_cells(cells, self._size, self.separator), fate)
        return RecordedJob(
            job=Job.model_validate(job),
            time=read_time(cells.get("time"), self.date_order, cells.get("date"), cells.get("zone")),
            destination=str(cells["destination"]) if "destination" in cells else None,
            destination_params=_json_cell(cells, "destination_params"),
            tool_named_at=None if _WHOLE_SHED_ID.fullmatch(tool.id) else Location(),
            fate=fate,
        )

    def _size(self, value: Any, unit: str, column: str) -> float:
        name, stem = "the size" if column == "size" else column, column.partition("_")[0]
        unit = unit or self.size_unit
        if not unit and lacks_unit(value):
            raise ValueError(f"{name} {value!r} has no unit. Set the size unit, or head the column {stem}_gb")
        size = gigabytes(value, unit or "gb", self.separator, name)
        if size > _MOST_GB and unit == "gb" and lacks_unit(value):
            raise ValueError(f"{name} {value!r} is too large for GB. Head the column with its unit, as in {stem}_mb")
        return size


def _job_id(cell: str) -> str:
    """Return the id without what a spreadsheet adds to a number, so that it is the id that Galaxy knows."""
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
        raise ValueError(f"a spreadsheet has rounded the id to {cell}. Format the column as text")
    found = _FORMATTED_ID.fullmatch(cell)
    return re.sub(r"\D", "", found[1]) if found else cell


def _trimmed(value: Any) -> Any:
    return _INVISIBLE.sub("", value).replace("\N{NO-BREAK SPACE}", " ").strip() if isinstance(value, str) else value


def _single_spaced(data: dict[str, Any]) -> dict[str, Any]:
    """Undo what gxadmin's jsonquery does, which doubles every space so that none of its texts has a lone one."""
    texts = {key: _trimmed(value) for key, value in data.items() if isinstance(value, str)}
    return data | {key: text.replace("  ", " ") for key, text in texts.items() if " " not in text.replace("  ", "")}


def _by_column(data: dict[str, Any]) -> dict[str, Any]:
    keys: dict[str, str] = {}
    for key in data:
        column = column_for(key)
        if not column or (key == "tool" and "tool_id" in data):  # then it is the tool's name
            continue
        if column in keys and data[keys[column]] != data[key]:
            raise ValueError(f"{keys[column]} and {key} both mean {column}. Leave one out")
        keys[column] = key
    cells = {column: data[key] for column, key in keys.items()}
    return {"zone": zone_in((key, column) for column, key in keys.items())} | cells


def _user(cells: dict[str, Any]) -> dict[str, Any] | None:
    user: dict[str, Any] = {}
    for column in ("user", "username", "user_id", "email"):
        if (value := str(cells.get(column, ""))) and value.lower() not in _NOBODY:
            is_id = column in ("user", "user_id") and re.fullmatch(r"\d+(\.0)?", value)
            if "@" in value:
                user["email"] = value
            else:
                user["id" if is_id else "username"] = value
    if "roles" in cells or "preferences" in cells:
        user |= {"roles": _list(cells.get("roles")), "preferences": _json_cell(cells, "preferences")}
    return user if any(user.values()) else None


def _list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    parts = (part.strip(" \"'") for part in re.split(r"[,;|]", str(value or "").strip("{}[]")))
    return [part for part in parts if part]


def _json_cell(cells: dict[str, Any], name: str) -> Any:
    try:
        return json.loads(cells[name]) if isinstance(cells.get(name), str) else cells.get(name, {})
    except ValueError:
        raise ValueError(f"{name} is not JSON") from None


def attempt(read: Callable[[Any], RecordedJob], data: Any) -> RecordedJob | str:
    """Read one job, or return why it cannot be used."""
    try:
        return read(data)
    except ValidationError as error:
        return complaints(error)
    except RecursionError:
        return "a value is nested too deep"
    except (ValueError, TypeError, AttributeError) as error:
        return str(error)
