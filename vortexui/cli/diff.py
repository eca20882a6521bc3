import gc
import shlex
import shutil
import sys
import tempfile
import threading
from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import IO

from traces.analysis.config.installed import Installed
from traces.analysis.review.effects import Comparer
from traces.documents.base import InputError, bad_input
from traces.documents.config import Config
from traces.documents.decision import Outline, Question
from traces.documents.files import Upload
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.documents.private import Private
from traces.documents.review import ChangedJob, Review, Tally
from traces.engine.client import Engine
from traces.hiding import hider
from traces.wording import annotations, reports, review_wording
from traces.workflows import hiding, importing, linting, parallel, reviewing, site_findings
from vortexui.cli import job_files, notices, site_facts
from vortexui.cli.config_files import imported_config

Pair = tuple[Engine, Engine]


def diff(options: Namespace) -> int:
    paths = (options.before, options.after)
    with ExitStack() as stack:
        uploads, sides = list[Upload](), []
        for path in paths:
            imported = imported_config([path], options)
            uploads += imported.uploads
            sides.append(stack.enter_context(Engine(imported.files, plain=options.plain, routing=imported.routing)))
        before, after = sides
        site = site_facts.site_facts(options, before, after)
        jobs, skipped = job_files.JobFile(options) if options.jobs else None, options.skip_rule
        beside = ThreadPoolExecutor(2)
        stack.callback(beside.shutdown, wait=False)  # closing the engines ends what it waits for
        configs = list(beside.map(_config, (before, after), paths))
        gc.freeze()  # or each collection walks both merged configs again
        notices.warn_of_unknown_rules(skipped, *configs)
        changes, probes = reviewing.changes_between(before, after), list[Job]()
        if options.probes or not jobs:
            site.ran = jobs.peek_at_tools() if jobs else []
            installed = Installed(site).ids
            findings = iter(list(beside.map(partial(linting.findings, installed=installed), (before, after))))
            probes = reviewing.probes_for(before, after, changes, skipped, installed)
        else:
            # While the engines map jobs.
            findings = beside.map(linting.without_probes, configs, (before.files, after.files))

        tally, spool = Tally(), stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        dispatchers = [side.routing.dispatcher if side.routing else None for side in (before, after)]
        comparer = Comparer(before.config, after.config, changes, dispatchers)
        for part, changed in _compared((before, after), comparer, jobs, probes, options):
            tally.merge(part)
            for job in changed if options.format == "json" else ():
                spool.write(("," if spool.tell() else "") + "\n" + job.model_dump_json())
        site.ran = sorted(jobs.tool_ids) if jobs else []
        review = reviewing.conclude(before, after, changes, tally, (next(findings), next(findings)), [], skipped, site)
        _unfold_or_count(review, after, site, options)
        public = review
        if options.format in ("markdown", "github"):  # bound for a pull request, which more people read than the config
            public = _without_private_text(review, sides, uploads, options)
        if options.format == "github":
            _annotate(review, public, imported)
        else:
            _print(public, spool, options.format, options.show_foreign)
    if jobs and jobs.bad_rows:
        return 2
    found = {
        "broken": review.count("broken"),
        "changed": len(tally.causes),
        "untried": len(review.untried),
        "undecided": tally.recorded.undecided + tally.probes.undecided,
    }
    if handle := review_wording.worth_skipping(tally):
        print(f"To decide the undecided jobs, pass --skip-rule {shlex.quote(handle)}", file=sys.stderr)
    if any(found[each] for each in options.fail_on):
        return 1
    if options.fail_on and changes and review_wording.mostly_undecided(tally):
        raise bad_input("Most jobs cannot be decided, so --fail-on cannot vouch for this change.")
    return 0


def _config(engine: Engine, path: str) -> Config:
    try:
        return engine.config
    except InputError as error:
        for problem in error.problems:
            problem.message += f" (in {path})"
        raise


def _compared(
    first: Pair, comparer: Comparer, jobs: job_files.JobFile | None, probes: list[Job], options: Namespace
) -> Iterator[tuple[Tally, list[ChangedJob]]]:
    estimate = jobs.estimate() if jobs else 0
    total = None if estimate is None else estimate + len(probes)
    processes = options.processes or parallel.cores()
    wanted = processes // 2 if total is None else min(processes // 2, total // (4 * reviewing.CHUNK) + 1)
    turns = threading.Semaphore(processes)  # one process means one at a time, as each side needs its own

    def seeded(pair: Pair, chunk: list[Job]) -> list[Job]:
        return reviewing.with_telling_seeds(*pair, comparer.altered_destinations, chunk, options.skip_rule)

    def outlines(engine: Engine, questions: list[Question]) -> list[Outline]:
        with in_use[engine], turns:
            return list(engine.outline(questions, options.skip_rule))

    def ask(side: int, tries: list[Question]) -> list[Outline]:
        return outlines(first[side], tries)

    with ExitStack() as stack, notices.progress("Comparing jobs", lambda: total) as advance:
        pairs = [first]
        for _ in range(wanted - 1):
            before, after = (
                stack.enter_context(Engine(each.files, plain=each.plain, routing=each.routing)) for each in first
            )
            pairs.append((before, after))
        in_use = {engine: threading.Lock() for pair in pairs for engine in pair}  # causes are tried between chunks
        chunks: dict[bool, Iterable[list[Job]]] = {
            False: parallel.chunks(jobs or [], reviewing.CHUNK),
            True: list(parallel.in_order(pairs, seeded, parallel.chunks(probes, reviewing.CHUNK))),
        }
        for are_probes, held in chunks.items():
            asked = ([Question(job=job) for job in chunk] for chunk in held)
            for questions, (old, new) in parallel.on_each_side(list(zip(*pairs, strict=True)), outlines, asked):
                yield comparer.compare([each.job for each in questions], old, new, probes=are_probes, ask=ask)
                advance(len(questions))


def _without_private_text(review: Review, sides: list[Engine], uploads: list[Upload], options: Namespace) -> Review:
    private = Private()
    for engine in sides:
        private.merge(hiding.private_in_engine(engine, uploads, dict(options.var)))
    return hider.for_outsiders(review, private)


def _unfold_or_count(review: Review, after: Engine, site: SiteFacts, options: Namespace) -> None:
    if options.show_foreign:
        review.new_findings += review.new_folded_findings
        review.mended_findings += review.mended_folded_findings
        review.new_folded_findings, review.mended_folded_findings = [], []
    folded = [*review.new_folded_findings, *review.mended_folded_findings]
    is_report = options.format in ("text", "markdown")
    for line in site_facts.folded_lines(folded, site_findings.files_of(after), site, is_counted=is_report):
        print(line, file=sys.stderr)


def _annotate(review: Review, public: Review, after: importing.Imported) -> None:
    both = annotations.of_review(review), annotations.of_review(public)
    sys.stdout.write(annotations.commands(*both, site_facts.edited_files(after)))
    sys.stdout.write(annotations.notice("Review", public.verdict))


def _print(review: Review, changed_jobs: IO[str], form: str, with_folded: bool) -> None:
    if form == "json":
        sys.stdout.write(review.model_dump_json().removesuffix("}") + ',"jobs":[')
        changed_jobs.seek(0)
        shutil.copyfileobj(changed_jobs, sys.stdout)
        print("]}")
    elif form == "markdown":
        sys.stdout.write(reports.as_markdown(reports.review_lines(review, with_folded), reports.MAX_COMMENT))
    else:
        sys.stdout.write(reports.as_text(reports.review_lines(review, with_folded)))
