"""What each tool asks for, beside what it uses."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from traces.config import ownership
from traces.config.loading.assembly import Download
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.job import Job, tool_family, tool_name
from traces.engine import parallel
from traces.engine.client import Engine
from traces.sizing import usage_wording
from traces.sizing.documents import Sizing
from traces.sizing.report import sizing_lines
from traces.sources.config import fetch
from traces.text import marks, outline
from traces.workflows import importing
from traces.workflows import sizing as steps
from vortexui.cli import job_files, load_failures, notices, site_facts
from vortexui.cli.config_files import gather, patch_for, say_how_it_was_read

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def sizing(options: Namespace) -> int:
    uploads, settings = gather(options.config, options)
    download = fetch.remembering()
    imported = importing.assemble(uploads, settings, download)
    say_how_it_was_read(imported)
    with load_failures.at_their_places(imported), imported.engine(plain=options.plain) as engine:
        notices.warn_of_unknown_rules(options.skip_rule, engine.config)
        site = site_facts.site_facts(options, engine)
        file = job_files.JobFile(options, lambda: ([engine.config], site))
        jobs = _measured_jobs(file)
        found = _suggested(engine, jobs, options)

        def edited() -> list[Upload]:
            foreign = ownership.foreign_files(engine.files, site)
            to_write = [tool for tool in found.tools if not tool.withheld]
            texts = steps.written(engine.config, engine.files, uploads, foreign, to_write)
            return [upload.edited(texts.get(upload.name, upload.text)) for upload in uploads]

        _check(found, engine, (edited(), settings, download), jobs, options.skip_rule)
        if options.format == "patch":
            _print_patch(found, uploads, edited, options)
    if options.format == "json":
        print(found.model_dump_json())
    elif options.format == "text":
        sys.stdout.write(outline.as_text(sizing_lines(found)))
    return 2 if file.bad_rows else 0


def _measured_jobs(file: job_files.JobFile) -> list[Job]:
    """Return the jobs, oldest first. Those without a time stay in the file's order."""
    rows = [(row.time or _LONG_AGO, row.job) for row in file.recorded_jobs() if row.job.usage]
    if not rows:
        raise bad_input("".join(span.text for span in marks.spans(usage_wording.NO_USAGE)), file.table.name)
    return [job for _, job in sorted(rows, key=lambda row: row[0])]


def _suggested(engine: Engine, jobs: list[Job], options: Namespace) -> Sizing:
    measured = steps.Measured()
    with notices.progress("Mapping jobs", lambda: len(jobs)) as advance:
        for chunk in parallel.chunks(jobs, steps.CHUNK):
            measured.merge(steps.measure(engine, chunk, options.skip_rule))
            advance(len(chunk))
    newest = {tool_family(job.tool.id): job for job in jobs}
    found = steps.suggest(engine, measured, newest.__getitem__, options.skip_rule)
    if options.tool:
        found.tools = [tool for tool in found.tools if {tool.tool, tool_name(tool.tool), *tool.ids} & set(options.tool)]
    if not found.tools:
        raise bad_input(f"No job of {' or '.join(options.tool)} says what it used.")
    return found


def _check(
    found: Sizing,
    engine: Engine,
    edited: tuple[list[Upload], ImportOptions, Download],
    jobs: list[Job],
    skip_rules: Sequence[str],
) -> None:
    if not (formulas := steps.to_check(found)):
        return
    chunks = parallel.chunks((job for job in jobs if tool_family(job.tool.id) in formulas), steps.CHUNK)
    with importing.assemble(*edited).engine() as after:
        steps.conclude(found, (steps.check(engine, after, formulas, chunk, skip_rules) for chunk in chunks))


def _print_patch(found: Sizing, uploads: list[Upload], edited: Callable[[], list[Upload]], options: Namespace) -> None:
    """What it rests on goes to standard error."""
    told = found.model_copy(update={"tools": [tool for tool in found.tools if tool.suggestion] or found.tools})
    sys.stderr.write(outline.as_text(sizing_lines(told)))
    for tool in found.tools:
        if tool.suggestion and tool.suggestion.needs_a_look and not options.tool:
            name = tool_name(tool.tool)
            print(f"{name} needs a look, and is left out. To have it all the same, pass --tool {name}", file=sys.stderr)
            tool.suggestion = None
    sys.stdout.write(patch_for(options.config, uploads, edited()))
