import sys
from argparse import Namespace
from contextlib import ExitStack
from itertools import chain, islice

from traces.config.loading.assembly import Imported
from traces.config.mentions import Groups
from traces.documents.config import Config
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.engine import parallel
from traces.engine.client import Engine
from traces.replay import metrics, metrics_export
from traces.replay.figures import Usage
from traces.workflows import explaining
from vortexui.cli import job_files, load_failures, notices
from vortexui.cli.config_files import imported_config
from vortexui.cli.replay_records import replay_records


def replay(options: Namespace) -> int:
    if options.records:
        return replay_records(options)
    config = imported_config(options.config, options)
    jobs = job_files.JobFile(options, lambda: ([_merged(config)], SiteFacts()))
    skipped = options.skip_rule
    processes = options.processes or parallel.cores()
    with ExitStack() as stack:
        stack.enter_context(load_failures.at_their_places(config))
        advance = stack.enter_context(notices.progress("Mapping jobs", jobs.estimate))
        rest = parallel.chunks(jobs, 20 if options.format == "traces" or options.plain else 250)
        first = list(islice(rest, processes))  # a short list needs no more engines than it has chunks
        engines = [stack.enter_context(config.engine(plain=options.plain)) for _ in range(len(first) or 1)]
        if not first:
            engines[0].load()

        def decisions(engine: Engine, chunk: list[Job]) -> list[str]:
            return [decision.model_dump_json() for decision in engine.decide(chunk, skipped)]

        def traces(engine: Engine, chunk: list[Job]) -> list[str]:
            return [explaining.explain(engine, job, skipped).model_dump_json() for job in chunk]

        def usage(engine: Engine, chunk: list[Job]) -> Usage:
            counted = Usage()
            for job, outline in zip(chunk, engine.outline(chunk, skipped), strict=True):
                metrics.count_job(counted, groups.configs[0], job, outline, groups.of(job))
            return counted

        chunks = chain(first, rest)
        if options.format in ("jsonl", "traces"):
            for lines in parallel.in_order(engines, traces if options.format == "traces" else decisions, chunks):
                print("\n".join(lines))
                advance(len(lines))
        else:
            total = Usage()
            groups = Groups(engines[0].config)
            for part in parallel.in_order(engines, usage, chunks):
                total.merge(part)
                advance(part.jobs)
            form = options.format.partition("-")[2] or "text"
            sys.stdout.write(metrics_export.export(metrics.metrics_of(total, engines[0].config), form))
        if skipped:
            notices.warn_of_unknown_rules(skipped, engines[0].config)
    return 2 if jobs.bad_rows else 0


def _merged(imported: Imported) -> Config:
    """Ask an engine of its own, since the others may be mapping jobs."""
    with imported.engine() as engine:
        return engine.config
