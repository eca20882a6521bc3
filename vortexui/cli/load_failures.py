"""A config that does not load: at the places that the admin edits, and in the formats for a pull request."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from traces.config.loading.assembly import Imported, read_before
from traces.documents.base import InputError, Problem, using_file
from traces.lint.report import load_failure_lines
from traces.redaction import discovery, redactor
from traces.review import annotations
from traces.text import outline
from traces.workflows import refusals
from vortexui.cli import site_facts


def is_public(options: Namespace) -> bool:
    return options.format in ("github", "markdown") or bool(options.summary)


@contextmanager
def at_their_places(imported: Imported) -> Iterator[None]:
    try:
        with refusals.naming_the_version(imported.files, imported.tpv):
            yield
    except InputError as error:
        raise InputError(*map(imported.places.moved, error.problems)) from error


@contextmanager
def reported(imported: Imported, options: Namespace, *, is_before: bool = False, side: str = "") -> Iterator[None]:
    """Report a failure to load for a pull request, and pass it on. `imported` is empty if nothing was assembled."""
    with at_their_places(imported):
        try:
            with refusals.naming_the_version(imported.files, imported.tpv):
                yield
        except InputError as error:
            if side:
                for problem in error.problems:
                    problem.message += f" (in {side})"
            if is_public(options):
                read = replace(imported, uploads=[*imported.uploads, *read_before(error)])
                _report(error.problems, read, options, is_before)
            raise


def _report(problems: list[Problem], imported: Imported, options: Namespace, is_before: bool) -> None:
    private = discovery.private_in([], imported.files, imported.routing, imported.uploads, dict(options.var))
    public = redactor.for_outsiders(problems, private)
    lines = load_failure_lines(public, is_before=is_before)
    publish(outline.as_markdown(lines, outline.MAX_COMMENT, imported.places), options)
    if options.format == "github":
        files = site_facts.edited_files(imported)
        if is_before:
            problems = list(map(imported.places.moved, problems))
            public = list(map(imported.places.moved, public))
        if not imported.files:  # these problems name the repository's own paths
            files = {problem.file: annotations.Edited(problem.file) for problem in problems if problem.file}
        both = annotations.of_problems(problems), annotations.of_problems(public)
        sys.stdout.write(annotations.commands(*both, {} if is_before else files))  # GitHub marks only the new side


def publish(markdown: str, options: Namespace) -> None:
    """Write the Markdown wherever the options ask for it."""
    if options.summary:
        write_summary(options.summary, markdown)
    if options.format == "markdown":
        sys.stdout.write(markdown)


def write_summary(path: Path, markdown: str) -> None:
    with using_file(path):
        path.write_text(markdown, encoding="utf-8")
