"""Turns command-line arguments into what is known of a site, and tells the admin what was made of them."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from traces.config import ownership
from traces.documents.base import bad_input
from traces.documents.files import ConfigFile
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.engine.client import Engine
from traces.lint import foreign_wording, site_findings
from traces.review.annotations import Edited
from traces.sources import tool_lists
from traces.workflows import importing


def site_facts(options: Namespace, *engines: Engine) -> SiteFacts:
    files = [file for engine in engines for file in site_findings.files_of(engine)]
    for pattern in (*options.foreign, *options.own):
        if not any(ownership.is_named(file, [pattern]) for file in files):
            names = ", ".join(dict.fromkeys(file.name for file in files))
            raise bad_input(f"No file of the config is called {pattern}. There are: {names}.")
    lists = tool_lists.from_paths(options.tools, _say_passed_over)
    accounts = getattr(options, "test_accounts", [])  # `diff` reads them with its new side
    return SiteFacts(lists=lists, foreign_files=options.foreign, own_files=options.own, test_accounts=accounts)


def _say_passed_over(path: Path) -> None:
    print(f"{path} lists no tools, and is passed over.", file=sys.stderr)


def folded_lines(
    findings: Sequence[Finding], files: Iterable[ConfigFile], site: SiteFacts, *, is_counted: bool = False
) -> list[str]:
    """Say what is folded away. `is_counted` means that the report itself says how many."""
    folded = [finding for finding in findings if finding.folded]
    if not folded:
        return []
    counted = "" if is_counted else f"{foreign_wording.folded_away(folded)} "
    lines = [f"{counted}--show-foreign shows the folded findings."]
    for name, reason in ownership.foreign_files(list(files), site).items():
        if reason == "copy" and any(finding.file == name for finding in folded):
            lines.append(f"{name} {foreign_wording.REASONS[reason]}. If you maintain it, pass --own {name}")
    return lines


def edited_files(imported: importing.Imported) -> dict[str, Edited]:
    """Return the file that the admin edits for each that TPV read. One from a URL or an archive has none."""
    paths = {upload.name: Path(os.path.relpath(upload.path)).as_posix() for upload in imported.uploads if upload.path}
    if imported.checkout:
        paths = {upload.name: upload.name for upload in imported.uploads}
    routing = imported.routing
    edited = {}
    for file in imported.all_files:
        if file.url:
            continue
        if file.upload in paths:
            edited[file.name] = Edited(paths[file.upload], file.template_lines)
        elif not file.upload and routing and routing.source.upload in paths:  # it stands inline in the job_conf
            edited[file.name] = Edited(paths[routing.source.upload], [])
    return edited
