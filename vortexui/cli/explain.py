import sys
from argparse import Namespace
from typing import Any

from traces.config import dumps
from traces.documents.config import Config
from traces.documents.decision import Decision, Outline
from traces.documents.installed import SiteFacts
from traces.documents.places import Places
from traces.documents.trace import Trace
from traces.engine.client import Engine
from traces.explain.report import trace_lines
from traces.lint import site_findings
from traces.redaction import discovery, redactor
from traces.redaction.private import Private
from traces.sources.jobs.pasted import read_pasted
from traces.sources.text import decode
from traces.text import outline
from traces.workflows import explaining
from vortexui.cli import described_job, load_failures, site_facts
from vortexui.cli.config_files import imported_config
from vortexui.cli.job_files import open_file
from vortexui.cli.notices import warn_of_unknown_rules


def explain(options: Namespace) -> int:
    is_public = options.format == "markdown"  # bound for an issue report, as a trace's download is
    private = Private()
    places = None
    if options.pasted and not (options.config or options.job_conf):
        traces = _pasted(options)
    else:
        imported = imported_config(options.config, options)
        places = imported.places
        with (
            imported.engine(plain=options.plain) as engine,
            load_failures.at_their_places(imported),
        ):
            described = _described(options)
            site = site_facts.site_facts(options, engine)
            for answer in (Config, Trace, Decision, Outline):
                answer.model_rebuild()  # now, while the engine is still starting
            traces = [_trace(engine, options, job, site) for job in described]
            warn_of_unknown_rules(options.skip_rule, engine.config)
            if is_public:
                private = discovery.private_in_engine(engine, imported.uploads, dict(options.var))
    for trace in traces:
        shown = redactor.for_outsiders(trace, private) if is_public else trace
        sys.stdout.write(_formatted(shown, options.format, options.show_foreign, places))
    return int(any(trace.outcome not in ("scheduled", "deferred") for trace in traces))


def _trace(engine: Engine, options: Namespace, described: dict[str, Any], site: SiteFacts) -> Trace:
    job, typed = described_job.job_on(engine, options, described, site)
    trace = explaining.explain(engine, job, options.skip_rule, typed, site)
    if not options.show_foreign:
        is_report = options.format in ("text", "markdown")
        for line in site_facts.folded_lines(trace.findings, site_findings.files_of(engine), site, is_counted=is_report):
            print(line, file=sys.stderr)
        if not is_report:
            trace.findings = [finding for finding in trace.findings if not finding.folded]
    return trace


def _formatted(trace: Trace, form: str, with_folded: bool, places: Places | None) -> str:
    if form == "json":
        return trace.model_dump_json(indent=2) + "\n"
    if form == "yaml":
        return dumps.as_yaml(trace.model_dump(mode="json"))
    return (outline.as_markdown if form == "markdown" else outline.as_text)(
        trace_lines(trace, with_folded), places=places
    )


def _pasted(options: Namespace) -> list[Trace]:
    return read_pasted(options.pasted.name, decode(options.pasted.name, open_file(options.pasted).read()))


def _described(options: Namespace) -> list[dict[str, Any]]:
    if options.pasted:
        return [trace.job.as_given() for trace in _pasted(options)]
    return [described_job.given(options)]
