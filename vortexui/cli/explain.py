import sys
from argparse import Namespace
from typing import Any

from pydantic import ValidationError

from traces.analysis.config import dumps
from traces.analysis.config.installed import Installed
from traces.analysis.jobs import tool_names
from traces.documents.base import bad_input, complaints
from traces.documents.config import Config
from traces.documents.decision import Decision, Outline
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool
from traces.documents.private import Private
from traces.documents.trace import Trace
from traces.documents.typed import TypedTool
from traces.engine.client import Engine
from traces.hiding import hider
from traces.sources.jobs.job_tables import read_job
from traces.sources.jobs.pasted import read_pasted
from traces.sources.text import decode
from traces.wording import reports
from traces.workflows import explaining, hiding, site_findings
from vortexui.cli import site_facts
from vortexui.cli.config_files import imported_config
from vortexui.cli.job_files import open_file
from vortexui.cli.notices import warn_of_unknown_rules


def explain(options: Namespace) -> int:
    is_public = options.format == "markdown"  # bound for an issue report, as a trace's download is
    private = Private()
    if options.pasted and not (options.config or options.job_conf):
        traces = _pasted(options)
    else:
        imported = imported_config(options.config, options)
        with Engine(imported.files, plain=options.plain, routing=imported.routing) as engine:
            described = _described(options)
            site = site_facts.site_facts(options, engine)
            for answer in (Config, Trace, Decision, Outline):
                answer.model_rebuild()  # now, while the engine is still starting
            traces = [_trace(engine, options, job, site) for job in described]
            warn_of_unknown_rules(options.skip_rule, engine.config)
            if is_public:
                private = hiding.private_in_engine(engine, imported.uploads, dict(options.var))
    for trace in traces:
        shown = hider.for_outsiders(trace, private) if is_public else trace
        sys.stdout.write(_formatted(shown, options.format, options.show_foreign))
    return int(any(trace.outcome not in ("scheduled", "deferred") for trace in traces))


def _trace(engine: Engine, options: Namespace, described: dict[str, Any], site: SiteFacts) -> Trace:
    typed = _typed_tool(engine.config, options, Installed(site)) if options.tool else None
    job = _job(options, described)
    job.tool = typed.tool if typed else _with_tool_flags(job.tool, options)
    facts = explaining.known_facts(engine)
    job = facts.assume(facts.checked(job), options.fact)
    trace = explaining.explain(engine, job, options.skip_rule, typed, site)
    if not options.show_foreign:
        is_report = options.format in ("text", "markdown")
        for line in site_facts.folded_lines(trace.findings, site_findings.files_of(engine), site, is_counted=is_report):
            print(line, file=sys.stderr)
        if not is_report:
            trace.findings = [finding for finding in trace.findings if not finding.folded]
    return trace


def _typed_tool(config: Config, options: Namespace, installed: Installed) -> TypedTool:
    try:
        return tool_names.resolve(
            config,
            options.tool,
            version=options.tool_version,
            tool_type=options.tool_type,
            as_typed=options.as_typed,
            installed=installed,
        )
    except tool_names.AmbiguousTool as error:
        raise bad_input(f"{error}\nGive one of these to --tool, or add --as-typed to take it just as typed.") from error


def _with_tool_flags(tool: Tool, options: Namespace) -> Tool:
    """The id of a job that ran is a fact, and stays."""
    if options.tool_version:
        tool = tool.model_copy(update={"version": options.tool_version, "version_made_up": False})
    if options.tool_type:
        tool = tool.model_copy(update={"type": options.tool_type})
    return tool


def _formatted(trace: Trace, form: str, with_folded: bool) -> str:
    if form == "json":
        return trace.model_dump_json(indent=2) + "\n"
    if form == "yaml":
        return dumps.as_yaml(trace.model_dump(mode="json"))
    return (reports.as_markdown if form == "markdown" else reports.as_text)(reports.trace_lines(trace, with_folded))


def _pasted(options: Namespace) -> list[Trace]:
    return read_pasted(options.pasted.name, decode(options.pasted.name, open_file(options.pasted).read()))


def _described(options: Namespace) -> list[dict[str, Any]]:
    if options.pasted:
        return [trace.job.as_given() for trace in _pasted(options)]
    if options.job:
        return [read_job(options.job.name, open_file(options.job).read()).as_given()]
    return [{"tool": {"id": options.tool or "_default_"}}]  # tpv dry-run's default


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
    try:
        return Job.model_validate(job | {name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise bad_input(f"The job cannot be used: {complaints(error)}.") from error
