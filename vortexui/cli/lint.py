import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from traces.config import version_wording
from traces.config.installed import Installed
from traces.documents.base import bad_input, using_file
from traces.documents.findings import Finding
from traces.engine.client import Engine
from traces.lint import baseline, repeats, site_findings
from traces.lint.report import finding_lines
from traces.redaction import discovery, redactor
from traces.redaction.private import Private
from traces.review import annotations
from traces.sources.text import decode
from traces.text import outline, wording
from traces.workflows import importing, linting
from vortexui.cli import job_files, load_failures, site_facts
from vortexui.cli.clean_up import clean_up
from vortexui.cli.config_files import imported_config

MOST_REPEATS = 10  # Text gives only the number of more.


def lint(options: Namespace) -> int:
    if options.clean_up:
        return clean_up(options)
    if options.format == "patch":
        raise bad_input("--format patch goes with --clean-up.")
    with load_failures.reported(importing.Imported(), options):
        imported = imported_config(options.config, options)
    known = _read_baseline(options.baseline) if options.baseline else None
    with imported.engine() as engine:
        with load_failures.reported(imported, options):
            config = engine.config
        if not imported.tpv.has_adapter:
            raise bad_input(f"The config loads, but cannot be linted. {version_wording.without_steps(imported.tpv)}")
        site = site_facts.site_facts(options, engine)
        jobs = job_files.JobFile(options, lambda: ([config], site)) if options.jobs else None
        site.ran = sorted({job.tool.id for job in jobs or ()})
        has_bad_rows = bool(jobs and jobs.bad_rows)
        if options.without_entry:
            _print_without_entry(engine, Installed(site), options.format)
            return 2 if has_bad_rows else 0
        findings = site_findings.on_engine(engine, linting.findings(engine, Installed(site).ids), site)
        files = site_findings.files_of(engine)
        private = Private()
        if known is not None or options.write_baseline or options.format == "github":
            private = discovery.private_in_engine(engine, imported.uploads, dict(options.var))
    ignored = options.ignore.replace(",", " ").split()
    findings = [finding for finding in findings if finding.code not in ignored]
    if options.write_baseline:
        _write_baseline(options.write_baseline, baseline.written(config, findings, private))
        return 2 if has_bad_rows else 0
    remarks = [] if options.show_foreign else site_facts.folded_lines(findings, files, site)
    if known is not None:
        applied = baseline.apply(config, findings, private, [line for line in known if line.split()[1] not in ignored])
        findings = applied.findings
        remarks += _baseline_lines(applied)
    shown = [finding for finding in findings if options.show_foreign or not finding.folded]
    _print(shown, remarks, options, imported, private)
    return 2 if has_bad_rows else int(any(finding.severity == "error" and not finding.folded for finding in findings))


def _print(
    findings: list[Finding], remarks: list[str], options: Namespace, imported: importing.Imported, private: Private
) -> None:
    if options.format == "json":
        print(json.dumps([finding.model_dump(mode="json") for finding in findings], indent=2))
        sys.stderr.writelines(f"{remark}\n" for remark in remarks)
        return
    if options.format == "github":
        hidden, remarks = redactor.for_outsiders((findings, remarks), private)
        both = annotations.of_findings(findings), annotations.of_findings(hidden)
        sys.stdout.write(annotations.commands(*both, site_facts.edited_files(imported)))
    elif findings:
        listed = [finding for finding in findings if finding.code != repeats.CODE]
        if (deletable := len(findings) - len(listed)) <= MOST_REPEATS:
            listed = findings
        else:
            remarks = [f"Not shown: {deletable:,} notes on what can be deleted. --clean-up lists them.", *remarks]
        sys.stdout.write(outline.as_text(finding_lines(listed, options.show_foreign), imported.places))
    counts = Counter(finding.severity for finding in findings)
    total = wording.listed(wording.count(number, severity) for severity, number in counts.items())
    nothing = "No new findings" if options.baseline else "No findings"
    sys.stdout.write(outline.as_text(("text", line) for line in (*remarks, total or nothing)))


def _print_without_entry(engine: Engine, installed: Installed, form: str) -> None:
    if not installed:
        raise bad_input("--without-entry needs the site's tools. Give --tools or --jobs.")
    names = installed.without_entry(engine.config)
    if form == "json":
        print(json.dumps(names, indent=2))
    elif names:
        sys.stdout.write(outline.as_text(("item" if form == "github" else "text", name) for name in names))


def _read_baseline(path: Path) -> list[str]:
    return baseline.read(str(path), decode(str(path), job_files.open_file(path).read()))


def _write_baseline(path: Path, text: str) -> None:
    with using_file(path):
        if path.is_file():
            _read_baseline(path)  # a slip on the command line must not overwrite a config
        path.write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {wording.count(len(text.splitlines()) - 1, 'finding')} to {path}.", file=sys.stderr)


def _baseline_lines(applied: baseline.Applied) -> list[str]:
    lines = [f"Passed over: {wording.count(applied.known, 'finding')} in the baseline."] if applied.known else []
    if applied.gone:
        lines.append(f"No longer found: {applied.gone:,} of the baseline's. --write-baseline drops them.")
    return lines
