"""The one job that `--job`, or `--tool` and the flags beside it, describe."""

from argparse import Namespace
from typing import Any

from traces.config.installed import Installed
from traces.documents.base import bad_input
from traces.documents.config import Config
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool
from traces.engine.client import Engine
from traces.explain import tool_names
from traces.explain.typed import TypedTool
from traces.sources.jobs.job_tables import read_job
from traces.workflows import explaining
from vortexui.cli.job_files import open_file


def given(options: Namespace) -> dict[str, Any]:
    if options.job:
        return read_job(options.job.name, open_file(options.job).read()).as_given()
    return {"tool": {"id": options.tool or "_default_"}}  # tpv dry-run's default


def job_on(
    engine: Engine, options: Namespace, described: dict[str, Any], site: SiteFacts
) -> tuple[Job, TypedTool | None]:
    typed = typed_tool(engine.config, options.tool, options, Installed(site)) if options.tool else None
    job = _job(options, described)
    job.tool = typed.tool if typed else _with_tool_flags(job.tool, options)
    facts = explaining.known_facts(engine)
    return facts.assume(facts.checked(job), options.fact), typed


def typed_tool(config: Config, name: str, options: Namespace, installed: Installed) -> TypedTool:
    try:
        return tool_names.resolve(
            config,
            name,
            version=options.tool_version,
            tool_type=options.tool_type,
            as_typed=options.as_typed,
            installed=installed,
        )
    except tool_names.AmbiguousTool as error:
        raise bad_input(f"{error}\nGive one of these to --tool, or add --as-typed to take it just as typed.") from error


def _with_tool_flags(tool: Tool, options: Namespace) -> Tool:
    """Apply the flags to a given job's tool, whose id is a fact and stays."""
    if options.tool_version:
        tool = tool.but(version=options.tool_version, version_made_up=False)
    return tool.but(type=options.tool_type or tool.type)


def _job(options: Namespace, job: dict[str, Any]) -> Job:
    user = {name: value for name, value in (("email", options.user), ("roles", options.roles)) if value}
    if user:
        job["user"] = job.get("user", {}) | user
    if options.input_size is not None:
        job["inputs"] = [{"size_gb": options.input_size}]
    flags = {
        "history_tags": options.history_tags,
        "state": options.job_state,
        "seed": options.seed,
        "attempt": options.attempt,
    }
    with tool_names.validating("job"):
        return Job.model_validate(job | {name: value for name, value in flags.items() if value is not None})
