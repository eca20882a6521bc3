import json
import sys
from argparse import Namespace
from collections import Counter

from traces.analysis import reports, wording
from traces.workflows import linting
from vortexui.cli.config_files import engine_for


def lint(options: Namespace) -> int:
    with engine_for(options.config, options) as engine:
        ignored = options.ignore.replace(",", " ").split()
        findings = [each for each in linting.findings(engine) if each.code not in ignored]
    counts = Counter(each.severity for each in findings)
    if options.format == "json":
        print(json.dumps([each.model_dump(mode="json") for each in findings], indent=2))
    else:
        sys.stdout.write(reports.as_text(reports.finding_lines(findings)) if findings else "")
        print(wording.listed(wording.count(number, severity) for severity, number in counts.items()) or "No findings")
    return int("error" in counts)
