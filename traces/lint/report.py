from collections.abc import Iterator

from traces.documents.base import Problem
from traces.documents.findings import Finding
from traces.lint import foreign_wording
from traces.lint.first_check import FirstCheck
from traces.text import marks, wording
from traces.text.outline import Line

MOST_FAILED = 10


def finding_lines(findings: list[Finding], with_folded: bool = False) -> Iterator[Line]:
    shown = [finding for finding in findings if with_folded or not finding.folded]
    for finding in shown:
        message = f"{finding.message} {foreign_wording.suffering(finding)}".rstrip()
        yield "item", f"{finding.place}: {finding.severity} {finding.code}: {message}".removeprefix(": ")
        if finding.fix:
            yield "detail", finding.fix
    if len(shown) < len(findings):
        yield "item", foreign_wording.folded_away([finding for finding in findings if finding.folded])


def first_check_verdict(check: FirstCheck) -> str:
    fate = "loads, but has errors or jobs that cannot run" if check.is_broken else "loads"
    return f"The new config {fate}. The old one did not load, so nothing was compared"


def first_check_lines(check: FirstCheck, with_folded: bool) -> Iterator[Line]:
    yield "title", first_check_verdict(check)
    outcomes = ", ".join(f"{jobs:,} {outcome}" for outcome, jobs in check.outcomes.most_common())
    yield "item", f"Tried on {wording.count(check.outcomes.total(), 'job')}: {outcomes}"
    if check.failed:
        yield "heading", f"{wording.count(len(check.failed), 'tool')} with jobs that crash or have nowhere to run"
    for failed in list(check.failed.values())[:MOST_FAILED]:
        yield "item", f"{wording.job_title(failed.job)}: {failed.outcome}"
        yield "detail", marks.verbatim(failed.message)
    if check.findings:
        yield "heading", "Findings"
        yield from finding_lines(check.findings, with_folded)


def old_problem_lines(problems: list[Problem]) -> Iterator[Line]:
    yield "heading", "Why the old config did not load"
    yield from _problem_lines(problems)


def load_failure_lines(problems: list[Problem], *, is_before: bool) -> Iterator[Line]:
    yield "title", f"The {'old' if is_before else 'new'} config does not load, so nothing was compared"
    yield from _problem_lines(problems)


def _problem_lines(problems: list[Problem]) -> Iterator[Line]:
    for problem in problems:
        yield "item", str(problem)
        yield from (("detail", marks.code(choice)) for choice in problem.choices)
