"""`lint --clean-up`: what can be deleted, as notes or as a patch."""

import json
import sys
from argparse import Namespace
from functools import partial

from traces.config import version_wording
from traces.documents.base import bad_input
from traces.documents.files import with_texts
from traces.lint.report import finding_lines
from traces.sources.config import fetch
from traces.text import outline, wording
from traces.workflows import cleaning, importing
from vortexui.cli import load_failures, notices, site_facts
from vortexui.cli.config_files import gather, patch_for, say_how_it_was_read


def clean_up(options: Namespace) -> int:
    if options.format == "github":
        raise bad_input("--clean-up prints text, json or patch.")
    uploads, settings = gather(options.config, options)
    download = fetch.remembering()
    imported = importing.assemble(uploads, settings, download)
    say_how_it_was_read(imported)
    with load_failures.at_their_places(imported), imported.engine() as engine:
        if not imported.tpv.has_adapter:
            raise bad_input(f"Nothing can be proven. {version_wording.without_steps(imported.tpv)}")
        site = site_facts.site_facts(options, engine)
        with notices.progress("Comparing routing tables", lambda: None) as advance:
            assemble = partial(importing.assemble, options=settings, download=download)
            done = cleaning.clean_up(engine, uploads, site, assemble, advance)
    if options.format == "patch":
        sys.stdout.write(patch_for(options.config, uploads, with_texts(uploads, done.texts)))
    elif options.format == "json":
        print(json.dumps([finding.model_dump(mode="json") for finding in done.notes], indent=2))
    else:
        sys.stdout.write(outline.as_text(finding_lines(done.notes), imported.places))
    lines = sum(upload.text.count("\n") - done.texts.get(upload.name, upload.text).count("\n") for upload in uploads)
    verdict = f"{wording.count(lines, 'line')} can be deleted together, and every routing table stays the same."
    kept = f" Left as they are, being templated or not proven: {wording.count(done.kept, 'entry', 'entries')}."
    print((verdict if done.notes else cleaning.NOTHING) + (kept if done.kept else ""), file=sys.stderr)
    return 0
