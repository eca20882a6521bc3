from collections.abc import Iterator

from traces.documents.base import Problem
from traces.documents.findings import Finding
from traces.wording import foreign_wording, marks
from traces.wording.reports.outline import Line


def finding_lines(findings: list[Finding], with_folded: bool = False) -> Iterator[Line]:
    shown = [finding for finding in findings if with_folded or not finding.folded]
    for finding in shown:
        message = f"{finding.message} {foreign_wording.suffering(finding)}".rstrip()
        yield "item", f"{finding.place}: {finding.severity} {finding.code}: {message}".removeprefix(": ")
        if finding.fix:
            yield "detail", finding.fix
    if len(shown) < len(findings):
        yield "item", foreign_wording.folded_away([finding for finding in findings if finding.folded])


MENDED = "The new config loads. The old one did not, so nothing was compared"


def load_failure_lines(problems: list[Problem], *, is_before: bool, is_mended: bool = False) -> Iterator[Line]:
    side = "old" if is_before else "new"
    yield "title", MENDED if is_mended else f"The {side} config does not load, so nothing was compared"
    for problem in problems:
        yield "item", str(problem)
        yield from (("detail", marks.code(choice)) for choice in problem.choices)
