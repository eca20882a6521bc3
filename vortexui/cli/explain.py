import sys
from argparse import Namespace
from typing import Any

from pydantic import ValidationError

from traces.analysis import dumps, reports
from traces.documents.base import bad_input, complaints
from traces.documents.config import Config
from traces.documents.decision import Decision, Outline
from traces.documents.job import Job, typed_value
from traces.documents.trace import Trace
from traces.sources.job_tables import read_job
from traces.sources.pasted import read_pasted
from traces.sources.text import decode
from traces.workflows import explaining
from vortexui.cli.config_files import engine_for
from vortexui.cli.job_files import open_file
from vortexui.cli.notices import warn_of_unknown_rules


def explain(options: Namespace) -> int:
    if options.pasted and not (options.config or options.job_conf):
        traces = _pasted(options)
    else:
        with engine_for(options.config, options, plain=options.plain) as engine:
            jobs = [_job(options, each) for each in _described(options)]
            for answer in (Config, Trace, Decision, Outline):
                answer.model_rebuild()  # now, while the engine is still starting
            traces = [explaining.explain(engine, job, options.skip_rule) for job in jobs]
            warn_of_unknown_rules(options.skip_rule, engine.config)
    for trace in traces:
        sys.stdout.write(_formatted(trace, options.format))
    return int(any(trace.outcome not in ("scheduled", "deferred") for trace in traces))


def _formatted(trace: Trace, form: str) -> str:
    if form == "json":
        return trace.model_dump_json(indent=2) + "\n"
    if form == "yaml":
        return dumps.as_yaml(trace.model_dump(mode="json"))
    return (reports.as_markdown if form == "markdown" else reports.as_text)(reports.trace_lines(trace))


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
    for name, value in options.fact:
        job.setdefault("facts", {}).setdefault("context", {})[name] = typed_value(value)
    flags = {"history_tags": options.history_tags, "state": options.job_state, "seed": options.seed}
    try:
        return Job.model_validate(job | {name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise bad_input(f"The job cannot be used: {complaints(error)}.") from error
