import gc
import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from traces.config.installed import Installed
from traces.config.loading import repository_wording
from traces.documents.base import InputError, bad_input
from traces.documents.config import Config
from traces.documents.files import Upload
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool, tool_family
from traces.engine import parallel
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.redaction import discovery, redactor
from traces.redaction.private import Private
from traces.review import annotations, review_wording, verdicts
from traces.review.documents import ChangedJob, Review, Tally
from traces.review.effects import Comparer
from traces.review.report import review_lines
from traces.review.sides import Pair, Sides, in_parallel
from traces.review.tables import TableComparer
from traces.table.tools import as_recorded
from traces.text import outline, wording
from traces.workflows import importing, linting, reviewing
from vortexui.cli import after_broken_base, job_files, load_failures, notices, site_facts, two_sides

MOST_NAMED = 15


def diff(options: Namespace) -> int:
    try:
        return _review(options)
    except after_broken_base.BrokenBase as broken:
        return after_broken_base.review(broken, options)


def _review(options: Namespace) -> int:
    is_from_git = options.after is None and not Path(options.before).exists()
    paths, imports = zip(*two_sides.read(options), strict=True)
    with ExitStack() as stack:
        sides = []
        for imported in imports:
            sides.append(stack.enter_context(imported.engine(plain=options.plain)))
        uploads = [upload for imported in imports for upload in imported.uploads]
        before, after = sides
        site = site_facts.site_facts(options, before, after)
        configs: list[Config] = []
        jobs = job_files.JobFile(options, lambda: (configs[::-1] or [after.config], site)) if options.jobs else None
        skipped = options.skip_rule
        beside = ThreadPoolExecutor(2)
        stack.callback(beside.shutdown, wait=False)  # closing the engines ends what it waits for
        loading = [beside.submit(_config, engine, path) for engine, path in zip(sides, paths, strict=True)]
        old_error = loading[0].exception()
        if is_from_git and isinstance(old_error, InputError) and after_broken_base.applies(old_error, options):
            raise after_broken_base.BrokenBase(old_error, *imports)
        for imported, side in zip(imports, loading, strict=True):
            with load_failures.reported(imported, options, is_before=not configs):
                configs.append(side.result())
        gc.freeze()  # or each collection walks both merged configs again
        notices.warn_of_unknown_rules(skipped, *configs)
        changes = reviewing.changes_between(before, after)
        spool = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        named = _NamedJobs()
        tally = Tally()
        keep = _keeper(spool, named, tally, options)
        comparer = reviewing.comparer_for(before, after, changes, site)
        has_tables = options.probes or not jobs or "untried" in options.fail_on
        examples: list[ChangedJob] = []
        if has_tables:
            recorded_tools = jobs.peek_at_tools() if jobs else {}
            site.ran = sorted(recorded_tools)
            tables = TableComparer((before, after), changes, skipped, site, options.processes or parallel.cores())
            tools = _as_they_ran(tables.reach.tools, recorded_tools)
            beside.map(linting.without_tables, (before, after))  # while the engines explore; lint remembers it
            with notices.progress("Comparing routing tables", lambda: len(tools)) as advance:
                alone = Sides((before, after), skipped)
                tally.merge(
                    reviewing.compare_tables(alone, comparer, tables, tools, keep=examples.extend, advance=advance)
                )
            changed = [one.job.tool for one in examples if one.effect not in ("choices", "settings")]
            # One tool for each destination is enough to see what that destination sends.
            changed += {name: one.job.tool for one in examples for name in one.after.candidates}.values()
            only = {tool_family(tool.id) for tool in (*changed, *filter(tables.reach.is_whole, tools))}
            lint = partial(linting.findings, installed=Installed(site).ids, only=only)
            findings = iter(list(beside.map(lint, (before, after))))
        else:
            # While the engines map jobs.
            findings = beside.map(linting.without_tables, (before, after))
        if jobs:
            tally.merge(_compare((before, after), comparer, jobs, keep, options))
            site.ran = sorted(jobs.tool_ids)
        keep(examples)
        found = (next(findings), next(findings))
        review = reviewing.conclude(before, after, changes, tally, found, [], skipped, site, has_tables=has_tables)
        _unfold_or_count(review, after, site, options)
        public = review
        if load_failures.is_public(options):  # bound for a pull request, which more people read than the config
            public = _without_private_text(review, sides, uploads, options)
        if summary := options.summary:
            load_failures.write_summary(summary, _report(public, imports, "markdown", options.show_foreign, named))
        if options.format == "github":
            _annotate(review, public, imports[-1])
        elif options.format == "json":
            _print_json(review, spool)
        else:
            shown = public if options.format == "markdown" else review
            sys.stdout.write(_report(shown, imports, options.format, options.show_foreign, named))
    if jobs and jobs.bad_rows:
        return 2
    return _status(review, options)


def _as_they_ran(tools: list[Tool], recorded: dict[str, Tool]) -> list[Tool]:
    """Give each tool the type and requirements of a job of this version, or else of any."""
    of_any_version = {tool_family(tool.id): tool for tool in recorded.values()}
    return [as_recorded(tool, recorded.get(tool.id) or of_any_version.get(tool_family(tool.id))) for tool in tools]


def _status(review: Review, options: Namespace) -> int:
    tally = review.tally
    found = {
        "broken": review.count("broken"),
        "too-small": review.count("too_small"),
        "error": sum(finding.severity == "error" and not finding.folded for finding in review.new_findings),
        "changed": len(tally.causes),
        "untried": len(review.untried),
        "undecided": tally.recorded.undecided + tally.probes.undecided,
    }
    if handle := verdicts.worth_skipping(tally):
        print(f"To decide the undecided jobs, pass --skip-rule {shlex.quote(handle)}", file=sys.stderr)
    if any(found[kind] for kind in options.fail_on):
        return 1
    if options.fail_on and (hiding_it := next((one for one in review.untried if one.hides_the_change), None)):
        line = review_wording.untried_line(review, hiding_it).replace("`", "")
        raise bad_input(f"{line} So --fail-on cannot vouch for this change.")
    # A table holds every size, but it has no peak that could be too large.
    needing_sizes = {"too-small"} if tally.tables else {"too-small", "broken", "changed"}
    if tally.recorded.unsized and needing_sizes.intersection(options.fail_on):
        raise bad_input(
            f"The config reads the input size, which is not known for {wording.count(tally.recorded.unsized, 'job')} "
            "that the change could reach, so --fail-on cannot vouch for it. Give the table a column size_gb."
        )
    is_blind = tally.used.shrunk == tally.used.shrunk_unmeasured > 0 or not tally.recorded.total
    if "too-small" in options.fail_on and review.config and is_blind:
        raise bad_input("No job that loses memory has a recorded peak, so --fail-on too-small cannot vouch for this.")
    if options.fail_on and review.config and verdicts.mostly_undecided(tally):
        raise bad_input("Most jobs cannot be decided, so --fail-on cannot vouch for this change.")
    return 0


def _config(engine: Engine, path: str) -> Config:
    try:
        return engine.config
    except InputError as error:
        version = "" if engine.tpv.source == "assumed" else f", with TPV {engine.tpv.label}"
        for problem in error.problems:
            problem.message += "" if problem.needs else f" (in {path}{version})"
        raise


@dataclass
class _NamedJobs:
    """The ids of those that a report names, since a terminal has no list to link to."""

    too_small: list[str] = field(default_factory=list)
    killed: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        if self.too_small:
            yield f"Jobs that would run out of memory: {wording.quoted(self.too_small, MOST_NAMED)}."
        if self.killed:
            yield f"Killed jobs that would get more: {wording.quoted(self.killed, MOST_NAMED)}."


def _keeper(spool: IO[str], named: _NamedJobs, tally: Tally, options: Namespace) -> Callable[[list[ChangedJob]], None]:
    def keep(changed: list[ChangedJob]) -> None:
        named.too_small += (job.id for job in changed if job.id and job.too_small)
        named.killed += (job.id for job in changed if job.id and job.killed_gets_more)
        reviewing.count_in_rows(tally, changed)
        if options.format == "json":
            for job in changed:
                comma = "," if spool.tell() else ""
                spool.write(f"{comma}\n{job.model_dump_json()}")

    return keep


def _compare(
    pair: Pair,
    comparer: Comparer,
    jobs: job_files.JobFile,
    keep: Callable[[list[ChangedJob]], None],
    options: Namespace,
) -> Tally:
    total = jobs.estimate()
    processes = options.processes or parallel.cores()
    pairs = processes // 2
    proof = reviewing.proof_for(*pair, comparer.changes, options.skip_rule)
    proven = Tally()
    recorded: Iterator[Job] = iter(jobs)
    if proof:
        rest = reviewing.needing_a_map(recorded, proof.holds_for, proven)
        recorded = chain(islice(recorded, reviewing.ALWAYS_MAPPED), rest)
    if total is not None:
        pairs = min(pairs, total // (4 * reviewing.CHUNK) + 1)
    with (
        in_parallel(pair, options.skip_rule, pairs=pairs, processes=processes) as sides,
        notices.progress("Comparing jobs", lambda: total and total - proven.total) as advance,
    ):
        tally = reviewing.compare(sides, comparer, recorded, keep=keep, advance=advance)
    tally.merge(proven)
    return tally


def _without_private_text(review: Review, sides: list[Engine], uploads: list[Upload], options: Namespace) -> Review:
    private = Private()
    for engine in sides:
        private.merge(discovery.private_in_engine(engine, uploads, dict(options.var)))
    return redactor.for_outsiders(review, private)


def _unfold_or_count(review: Review, after: Engine, site: SiteFacts, options: Namespace) -> None:
    if options.show_foreign:
        review.new_findings += review.new_folded_findings
        review.mended_findings += review.mended_folded_findings
        review.new_folded_findings = []
        review.mended_folded_findings = []
    folded = [*review.new_folded_findings, *review.mended_folded_findings]
    is_report = options.format in ("text", "markdown")
    for line in site_facts.folded_lines(folded, site_findings.files_of(after), site, is_counted=is_report):
        print(line, file=sys.stderr)


def _annotate(review: Review, public: Review, after: importing.Imported) -> None:
    both = annotations.of_review(review), annotations.of_review(public)
    sys.stdout.write(annotations.commands(*both, site_facts.edited_files(after)))
    sys.stdout.write(annotations.notice("Review", public.verdict))


def _print_json(review: Review, changed_jobs: IO[str]) -> None:
    sys.stdout.write(review.model_dump_json().removesuffix("}") + ',"jobs":[')
    changed_jobs.seek(0)
    shutil.copyfileobj(changed_jobs, sys.stdout)
    print("]}")


def _report(
    review: Review, imports: Sequence[importing.Imported], form: str, with_folded: bool, named: _NamedJobs
) -> str:
    before, after = imports
    if form != "markdown":
        lines = review_lines(review, with_folded, before=before.places, remarks=named.lines())
        return outline.as_text(lines, after.places)
    # A comment's reader does not see standard error.
    remarks = dict.fromkeys(line for side in (after, before) for line in repository_wording.remarks(side.checkout))
    lines = review_lines(review, with_folded, before=before.places, remarks=[*named.lines(), *remarks])
    return outline.as_markdown(lines, outline.MAX_COMMENT, after.places)
