"""A config that does not load, in the formats that are bound for a pull request."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from traces.documents.base import InputError
from traces.hiding import hider
from traces.wording import annotations, reports
from traces.wording.reports.findings import load_failure_lines
from traces.workflows import hiding
from traces.workflows.importing import Imported
from vortexui.cli import site_facts


@contextmanager
def reported(imported: Imported, options: Namespace, *, is_before: bool = False) -> Iterator[None]:
    """The error goes on to the terminal as well."""
    try:
        yield
    except InputError as error:
        if options.format in ("github", "markdown"):
            private = hiding.private_in([], imported.files, imported.routing, imported.uploads, dict(options.var))
            public = hider.for_outsiders(error.problems, private)
            if options.format == "markdown":
                sys.stdout.write(reports.as_markdown(load_failure_lines(public, is_before=is_before)))
            else:
                files = {} if is_before else site_facts.edited_files(imported)  # GitHub marks only the new side
                both = annotations.of_problems(error.problems), annotations.of_problems(public)
                sys.stdout.write(annotations.commands(*both, files))
        raise
