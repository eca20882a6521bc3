import gc
import shutil
import sys
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from itertools import chain

from traces.analysis import config_diff, redaction, reports, secrets
from traces.analysis.effects import Comparer
from traces.analysis.findings.lint import lint
from traces.documents.base import InputError
from traces.documents.findings import Finding
from traces.documents.job import Job
from traces.documents.review import ChangedJob, Tally
from traces.engine.client import Engine
from traces.workflows import linting, parallel, reviewing
from vortexui.cli import inputs

Pair = tuple[Engine, Engine]


def diff(options: Namespace) -> int:
    paths = (options.before, options.after)
    sides = [inputs.config_files([path], options) for path in paths]
    jobs, skipped = inputs.JobFile(options) if options.jobs else None, options.skip_rule
    with ExitStack() as stack:

        def pair() -> Pair:
            before, after = (stack.enter_context(Engine(files, plain=options.plain)) for files in sides)
            return before, after

        before, after = first = pair()
        probing = options.probes or not jobs
        loading = zip(first, paths, strict=True)
        findings = list(parallel.in_order([probing] * 2, lambda survey, side: _findings(*side, survey), loading))
        gc.freeze()  # or each collection walks both merged configs again
        inputs.warn_of_unknown_rules(skipped, before.config, after.config)
        changes = config_diff.config_changes(before.config, after.config)
        comparer = Comparer(before.config, after.config, changes)
        probes = reviewing.probes_for(before, after, changes, skipped) if probing else []
        estimate = jobs.estimate() if jobs else 0
        # The two sides of a pair map at the same time, so a pair keeps two cores busy.
        wanted = (options.processes or parallel.cores()) // 2
        extra = min(wanted - 1, (len(probes) + (10**6 if estimate is None else estimate)) // (4 * reviewing.CHUNK))
        pairs = [first, *(pair() for _ in range(extra))]

        def compare(engines: Pair, work: tuple[list[Job], bool]) -> tuple[Tally, list[ChangedJob]]:
            return reviewing.compare(*engines, comparer, work[0], skipped, probes=work[1], together=wanted > 0)

        recorded = ((chunk, False) for chunk in parallel.chunks(jobs or [], reviewing.CHUNK))
        work = chain(recorded, ((chunk, True) for chunk in parallel.chunks(probes, reviewing.CHUNK)))
        tally, spool = Tally(), stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        with inputs.progress("Comparing jobs", lambda: None if estimate is None else estimate + len(probes)) as advance:
            for part, changed in parallel.in_order(pairs, compare, work):
                advance(part.recorded.total + part.probes.total)
                tally.merge(part)
                for job in changed if options.format == "json" else ():
                    spool.write(("," if spool.tell() else "") + "\n" + job.model_dump_json())
        review = reviewing.conclude(before, after, changes, tally, (findings[0], findings[1]), [], skipped)
        if options.format == "json":
            sys.stdout.write(review.model_dump_json().removesuffix("}") + ',"jobs":[')
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout)
            print("]}")
        elif options.format == "markdown":  # bound for a pull request, which more people read than the config
            known = {*secrets.in_config(before.config), *secrets.in_config(after.config)}
            people = {
                *redaction.people_in(review),
                *redaction.people_named(before.config),
                *redaction.people_named(after.config),
            }
            hidden = redaction.Redactor(known, people).apply(review)
            sys.stdout.write(reports.as_markdown(reports.review_lines(hidden), reports.MAX_COMMENT))
        else:
            sys.stdout.write(reports.as_text(reports.review_lines(review)))
    if jobs and jobs.bad_rows:
        return 2
    found = {
        "broken": review.count("broken"),
        "changed": len(tally.causes),
        "undecided": tally.recorded.undecided + tally.probes.undecided,
    }
    return int(any(found[each] for each in options.fail_on))


def _findings(engine: Engine, path: str, probing: bool) -> list[Finding]:
    try:
        return linting.findings(engine) if probing else lint(engine.config)
    except InputError as error:
        for problem in error.problems:
            problem.message += f" (in {path})"
        raise
