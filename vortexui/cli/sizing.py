"""What each tool asks for, beside what it uses."""

import gc
import sys
from argparse import Namespace
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from traces.config import ownership
from traces.config.loading.choosing import kept_test_accounts
from traces.documents.base import bad_input
from traces.documents.job import Job, tool_family, tool_name
from traces.engine import parallel
from traces.sizing import peaks, usage_wording
from traces.sizing.documents import Sizing
from traces.sizing.report import sizing_lines
from traces.sizing.writing import SizeWriter
from traces.sources.config import fetch
from traces.sources.config.repository.trees import FolderTree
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
        with ThreadPoolExecutor(1) as beside:  # TPV loads the config while the jobs are read
            loading = beside.submit(lambda: ([engine.config], site_facts.site_facts(options, engine)))
            gc.disable()  # reading makes much and frees little
            try:
                file = job_files.JobFile(options, loading.result)
                jobs = _measured_jobs(file)
            finally:
                gc.freeze()
                gc.enable()
                _, site = loading.result()
        notices.warn_of_unknown_rules(options.skip_rule, engine.config)
        shared = peaks.shared_in((name, job.usage) for name, own in jobs.items() for job in own if job.usage)
        writer = SizeWriter(engine.config, engine.files, uploads, ownership.foreign_files(engine.files, site))
        editor = steps.Editor(writer, uploads, partial(importing.assemble, options=settings, download=download))
        wanted = _wanted(jobs, options.tool)
        folder = Path(options.config[0])
        accounts = settings.test_accounts or (kept_test_accounts(FolderTree(folder)) if folder.is_dir() else [])
        processes = options.processes or parallel.cores()
        chosen = steps.Options(shared, options.may_fail, options.skip_rule, accounts, processes)
        with notices.progress("Sizing jobs", lambda: sum(len(jobs[name]) for name in wanted)) as advance:
            found = steps.size(engine, editor, wanted, chosen, advance)
        if options.format == "patch":
            _print_patch(found, editor, options)
        elif options.format == "json":
            print(found.model_dump_json())
        else:
            sys.stdout.write(outline.as_text(sizing_lines(found), imported.places))
    return 2 if file.bad_rows else 0


def _measured_jobs(file: job_files.JobFile) -> dict[str, list[Job]]:
    """Return each tool's jobs, oldest first. Those without a time stay in the file's order."""
    rows = [(row.time or _LONG_AGO, row.job) for row in file.recorded_jobs() if row.job.usage]
    if not rows:
        raise bad_input(marks.unmarked(usage_wording.NO_USAGE), file.table.name)
    jobs = defaultdict(list)
    for _, job in sorted(rows, key=lambda row: row[0]):
        jobs[tool_family(job.tool.id)].append(job)
    return jobs


def _wanted(jobs: dict[str, list[Job]], names: list[str]) -> dict[str, steps.Jobs]:
    wanted: dict[str, steps.Jobs] = {
        name: own.copy
        for name, own in jobs.items()
        if not names or {name, tool_name(name), *(job.tool.id for job in own)} & set(names)
    }
    if not wanted:
        raise bad_input(f"No job of {' or '.join(names)} says what it used.")
    return wanted


def _print_patch(found: Sizing, editor: steps.Editor, options: Namespace) -> None:
    """Print the patch, and on standard error what it rests on."""
    told = found.but(tools=[tool for tool in found.tools if tool.suggestion] or found.tools)
    sys.stderr.write(outline.as_text(sizing_lines(told)))
    tools = []
    for tool in found.tools:
        if tool.suggestion and tool.suggestion.needs_a_look and not options.tool:
            name = tool_name(tool.tool)
            print(f"{name} needs a look, and is left out. To have it all the same, pass --tool {name}", file=sys.stderr)
        elif not tool.withheld:
            tools.append(tool)
    sys.stdout.write(patch_for(options.config, editor.uploads, editor.edited(tools)))
