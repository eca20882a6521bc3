"""`diff` where the old config does not load. No job ran on it, so the new one is checked on its own."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass

from traces.config.loading.assembly import Imported
from traces.documents.base import InputError, Problem, bad_input
from traces.engine.client import Engine
from traces.lint.report import problem_lines
from traces.redaction import discovery, redactor
from traces.review import annotations
from traces.text import outline
from traces.text.outline import Line, placed
from traces.workflows import first_check
from traces.workflows.first_check import FirstCheck
from vortexui.cli import job_files, load_failures, site_facts


@dataclass
class BrokenBase(Exception):
    """Ends the comparison. Of an old side whose templates did not render, only the uploads are known."""

    error: InputError
    old: Imported
    new: Imported


def applies(error: InputError, options: Namespace) -> bool:
    """Return whether the old side's own files are at fault, and the options ask for no comparison."""
    if options.format == "json" or not set(options.fail_on) <= {"broken", "error"}:
        return False
    return all(problem.file and problem.needs in (None, "variable") for problem in error.problems)


def review(broken: BrokenBase, options: Namespace) -> int:
    with broken.new.engine(plain=options.plain) as engine:
        with load_failures.reported(broken.new, options):
            config = engine.config
        site = site_facts.site_facts(options, engine)
        jobs = job_files.JobFile(options, lambda: ([config], site)) if options.jobs else None
        site.ran = sorted(jobs.peek_at_tools()) if jobs else []
        check = first_check.check(engine, jobs or (), site, options.skip_rule)
        _report(check, broken, engine, options)
    if jobs and jobs.bad_rows:
        return 2
    if options.fail_on and check.is_broken:
        return 1
    if options.fail_on and check.is_mostly_undecided:
        raise bad_input("Most jobs cannot be decided, so --fail-on cannot vouch for the new config.")
    return 0


def _report(check: FirstCheck, broken: BrokenBase, engine: Engine, options: Namespace) -> None:
    old, new = broken.old, broken.new
    problems = list(map(old.places.moved, broken.error.problems))

    def lines(shown: FirstCheck, old_problems: list[Problem]) -> Iterator[Line]:
        yield from ((kind, placed(text, new.places)) for kind, text in shown.lines(options.show_foreign))
        yield from outline.section("Why the old config did not load", problem_lines(old_problems))

    if options.format == "text":
        sys.stdout.write(outline.as_text(lines(check, problems)))
    if not load_failures.is_public(options):
        return
    private = discovery.private_in_engine(engine, new.uploads, dict(options.var))
    private.merge(discovery.private_in([], old.files, old.routing, old.uploads, dict(options.var)))
    public, public_problems = redactor.for_outsiders((check, problems), private)
    load_failures.publish(outline.as_markdown(lines(public, public_problems), outline.MAX_COMMENT), options)
    if options.format == "github":
        own = ([finding for finding in side.findings if not finding.folded] for side in (check, public))
        written, hidden = map(annotations.of_findings, own)
        sys.stdout.write(annotations.commands(written, hidden, site_facts.edited_files(new)))
        sys.stdout.write(annotations.notice("Review", public.verdict))
