"""The job as rule code sees it. It is read after TPV has decided."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from vortexui_recording.privacy import LEFT_OUT, Withheld, is_secret_name
from vortexui_recording.safety import Guard
from vortexui_recording.values import plain

MAX_INPUTS = 2000
MAX_PARAMETER = 50_000
INPUTS_WITH_METADATA = 10  # each takes a query
_UPLOAD_TOOLS = ("upload1", "__DATA_FETCH__")
_DATA = ("data", "data_collection", "hidden_data")
_PRIVATE = ("password", "secret", "file", "ftpfile", "upload_dataset", "directory_uri", "rules")
_GALAXYS_OWN = ("dbkey", "chromInfo", "__input_ext", "__job_resource", "__workflow_invocation_uuid__")
_METADATA_WORDS = ("dbkey", "column_types")  # any other text in metadata may quote the dataset


def attempt_of(job: Any) -> int:
    """Count the attempts. Up to 26.0, Galaxy maps a job again before it marks it as resubmitted."""
    if job.state == "new":
        return 1
    marks = sum(step.state == "resubmitted" for step in job.state_history)
    return 1 + max(1, marks) if job.state == "resubmitted" else 2 + marks


class Description:
    """Reads at once what Galaxy and TPV have loaded anyway. The rest takes queries, and waits for `completed`."""

    def __init__(self, app: Any, tool: Any, user: Any, job: Any, quoted_names: frozenset[str]) -> None:
        self.withheld = Withheld(quoted_names)
        self._app = app
        self._job_id = job.id
        self._unknown: list[str] = []
        self._job = {"id": str(job.id), "tool": _tool(tool), "state": getattr(job.state, "value", job.state)}
        self._user = {"id": user.id, "email": user.email, "username": user.username} if user else None
        self._add("params", self._job, lambda: {"params": _params(tool, job, self.withheld)})
        if self._user:
            self._add("roles", self._user, lambda: {"roles": _roles(user)})

    def _add(self, name: str, part: dict[str, Any], read: Callable[[], dict[str, Any]]) -> None:
        self._unknown.append(name)
        with Guard("part of a job could not be read, and its record says so"):
            part.update(read())
            self._unknown.remove(name)

    def completed(self) -> dict[str, Any]:
        """Complete the description from the spool's thread, with a database session of its own."""
        with self._app.model.new_session() as session:
            job = cache(lambda: session.get(self._app.model.Job, self._job_id))
            self._add("inputs", self._job, lambda: {"inputs": _inputs(job())})
            self._add("history_tags", self._job, lambda: _history(job().history))
            if self._user:
                self._add("preferences", self._user, lambda: _preferences(self._app, job().user, self.withheld))
        if {"params", "preferences"}.intersection(self._unknown):
            self.withheld.leave_out()
        if len(self._job.get("inputs", ())) == MAX_INPUTS:
            self._unknown.append("inputs")
        return self._job | {"user": self._user, "unknown": self._unknown}


def _tool(tool: Any) -> dict[str, Any]:
    resources = {}
    for requirement in getattr(tool, "resource_requirements", ()):
        with suppress(NotImplementedError):  # an expression, which TPV passes over too
            resources[requirement.resource_type] = requirement.get_value()
    return {
        "id": tool.id,
        "version": plain(tool.version),
        "type": tool.tool_type,
        "requires_galaxy_python_environment": bool(tool.requires_galaxy_python_environment),
        "resources": resources,
        "uuid": str(tool.dynamic_tool.uuid) if tool.dynamic_tool else None,
    }


def _roles(user: Any) -> list[str]:
    # TPV has just loaded them, and `all_roles` would ask the database again.
    return [role.name for role in user.all_roles_exploiting_cache() if not role.deleted and role.name != "private role"]


def _preferences(app: Any, user: Any, withheld: Withheld) -> dict[str, Any]:
    offered = getattr(getattr(app, "config", None), "user_preferences_extra", None) or {}
    private = {
        f"{section}|{field.get('name')}"
        for section, form in (offered.get("preferences") or {}).items()
        for field in (form or {}).get("inputs") or ()
        if field.get("type") in _PRIVATE or is_secret_name(str(field.get("label")))
    }
    preferences = user.extra_preferences
    kept = {name: withheld.text(name, plain(value), is_private=name in private) for name, value in preferences.items()}
    return {"preferences": kept}


def _history(history: Any) -> dict[str, Any]:
    return {"history_tags": history.make_tag_string_list()} if history else {"has_history": False}


def _inputs(job: Any) -> list[dict[str, Any]]:
    links = islice((link for link in job.input_datasets if link.dataset and link.dataset.dataset), MAX_INPUTS)
    return [_input(link.name, link.dataset, place < INPUTS_WITH_METADATA) for place, link in enumerate(links)]


def _input(name: str, item: Any, with_metadata: bool) -> dict[str, Any]:
    return {
        "name": name,
        "size_gb": float(item.dataset.get_size(nice_size=False, calculate_size=False)) / 1024**3,
        "extension": item.extension or "data",
        "metadata": _metadata(item) if with_metadata else {},
        "hda_id": item.id,
        "dataset_id": item.dataset.id,
        "object_store_id": item.dataset.object_store_id,
    }


def _metadata(item: Any) -> dict[str, Any]:
    kept = {}
    for name, value in (getattr(item, "_metadata", None) or {}).items():
        is_plain = value is None or isinstance(value, (int, float)) or name in _METADATA_WORDS
        kept[name] = plain(value) if is_plain and len(str(value)) < MAX_PARAMETER else LEFT_OUT
    return kept


def _params(tool: Any, job: Any, withheld: Withheld) -> dict[str, Any]:
    """Type the job's parameters as `get_param_values` does, which would also fetch every input from the database."""
    params = {}
    for row in job.parameters:
        is_upload = tool.id in _UPLOAD_TOOLS and row.name in ("files", "request_json")
        if len(row.value or "") > MAX_PARAMETER:
            params[row.name] = withheld.leave_out(name=row.name)
        elif is_upload:
            params[row.name] = withheld.leave_out(row.value, row.name)
        elif row.name.endswith("|__identifier__"):  # a dataset's name
            params[row.name] = LEFT_OUT
        else:
            params[row.name] = row.value
            with suppress(TypeError, ValueError):
                params[row.name] = json.loads(row.value)
    return _group(params, getattr(tool, "inputs", {}), withheld)


def _group(values: dict[str, Any], fields: Any, withheld: Withheld) -> dict[str, Any]:
    return {name: _typed(name, value, fields.get(name), withheld) for name, value in values.items()}


def _typed(name: str, value: Any, field: Any, withheld: Withheld) -> Any:
    kind = getattr(field, "type", None)
    if value is None or value == LEFT_OUT or kind in _DATA:
        return value
    if name == "__job_resource" and field:  # the user's request to the scheduler, which TPV itself reads
        return _typed("", value, field, Withheld(frozenset(value)))
    if kind == "repeat":
        return [_group(item, field.inputs, withheld) for item in value]
    if kind == "section":
        return _group(value, field.inputs, withheld)
    if kind == "conditional":
        case = field.cases[field.get_current_case(field.test_param.to_python(value[field.test_param.name], None))]
        return _group(value, {field.test_param.name: field.test_param, **case.inputs}, withheld)
    if kind in _PRIVATE or getattr(field, "area", False):
        return withheld.text(name, value, is_private=True)
    if field:
        value = plain(field.value_from_basic(value, None, ignore_errors=True))
    if kind in ("select", "drill_down", "genomebuild", "data_column"):  # a choice, and nothing that a user wrote
        return value
    value = withheld.text(name, value, is_private=is_secret_name(str(getattr(field, "label", ""))))
    if name in _GALAXYS_OWN or kind in ("integer", "float", "boolean"):
        return value
    return withheld.free_text(name, value, is_typed=kind is not None)
