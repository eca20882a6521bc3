from collections.abc import Iterator

from traces.documents.base import Problem
from traces.documents.findings import Finding
from traces.lint import foreign_wording
from traces.text import marks
from traces.text.outline import Line


def finding_lines(findings: list[Finding], with_folded: bool = False) -> Iterator[Line]:
    shown = [finding for finding in findings if with_folded or not finding.folded]
    for finding in shown:
        message = f"{finding.message} {foreign_wording.suffering(finding)}".rstrip()
        yield "item", f"{finding.place}: {finding.severity} {finding.code}: {message}".removeprefix(": ")
        if finding.fix:
            yield "detail", finding.fix
    if len(shown) < len(findings):
        yield "item", foreign_wording.folded_away([finding for finding in findings if finding.folded])


def load_failure_lines(problems: list[Problem], *, is_before: bool) -> Iterator[Line]:
    yield "title", f"The {'old' if is_before else 'new'} config does not load, so nothing was compared"
    yield from problem_lines(problems)


def problem_lines(problems: list[Problem]) -> Iterator[Line]:
    for problem in problems:
        yield "item", str(problem)
        yield from (("detail", marks.code(choice)) for choice in problem.choices)
