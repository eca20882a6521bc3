"""Turns a row of galaxy_jobs.sql into the fields of a job."""

from typing import Any, get_args

from traces.documents.job import MAX_ATTEMPT, Tool, ToolResource
from traces.sources.jobs import left_out
from traces.sources.jobs.job_fates import JobColumns


def decoded_mapping(text: Any) -> dict[str, Any]:
    return value if isinstance(value := left_out.decoded(text), dict) else {}


def job_fields(row: dict[str, Any], columns: JobColumns) -> dict[str, Any]:
    fields = {name: value for name, value in row.items() if name != "stored_params"}
    fields["tool"] = _tool(row["tool"])
    fields["params"] = left_out.kept_stored_params(row)
    fields["untyped_params"] = True
    fields["attempt"] = min(1 + columns.resubmissions, MAX_ATTEMPT)
    fields["inputs"] = [_input(dataset) for dataset in row.get("inputs") or []]
    if any("size_gb" not in dataset for dataset in fields["inputs"]):
        fields["unknown"] = [*fields.get("unknown", []), "inputs"]
    if isinstance(user := row.get("user"), dict):
        fields["user"] = user | {"preferences": decoded_mapping(user.get("preferences"))}
    return fields


def _tool(given: dict[str, Any]) -> Tool:
    if not given.get("id"):
        raise ValueError("there is no tool id")
    resources = given.get("resources") or {}
    known = {name: amount for name, amount in resources.items() if name in get_args(ToolResource)}
    tool = Tool.model_validate(given | {"resources": known})
    return Tool.by_id(tool.id, tool.version, given.get("type"), uuid=tool.uuid, resources=tool.resources)


def _input(given: dict[str, Any]) -> dict[str, Any]:
    return given | {"metadata": left_out.kept_metadata(decoded_mapping(given.get("metadata")))}
