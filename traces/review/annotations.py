"""Findings and reviews as GitHub's workflow commands, which it shows on the lines of a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from traces.documents.base import Location, Problem
from traces.documents.changes import ConfigChange
from traces.documents.files import line_in_upload
from traces.documents.findings import Finding, Severity
from traces.lint import foreign_wording
from traces.review import review_wording
from traces.review.documents import Review

Level = Literal["error", "warning", "notice"]
_LEVELS: dict[Severity, Level] = {"error": "error", "warning": "warning", "note": "notice"}
MOST_SHOWN = 10  # of each level in one step; GitHub drops the rest without a word


class Annotation(NamedTuple):
    level: Level
    at: Location
    title: str
    message: str


class Edited(NamedTuple):
    """The file that the admin edits for one that TPV reads."""

    path: str
    # Its line for each of the other's; 0 where that cannot be told. None if they are the same.
    lines: list[int] | None = None


def of_findings(findings: Iterable[Finding]) -> Iterator[Annotation]:
    for finding in findings:
        message = "\n".join(filter(None, [finding.message, foreign_wording.suffering(finding), finding.fix]))
        yield Annotation("notice" if finding.folded else _LEVELS[finding.severity], finding, finding.code, message)


def of_problems(problems: Iterable[Problem]) -> Iterator[Annotation]:
    for problem in problems:
        level: Level = "notice" if problem.code == "assumed-tpv" else "error"
        yield Annotation(level, problem, "The config does not load", problem.message)


def _place(change: ConfigChange, at: Location) -> Location:
    """What is removed has its line on the old side, where GitHub shows nothing."""
    return Location(file=at.file) if change.action == "removed" else at


def of_review(review: Review) -> Iterator[Annotation]:
    changes = {change.number: change for change in review.config}
    for _, group in review.tally.worst_first:
        if group.effect != "broken":
            continue
        title = review_wording.group_title(group)
        effect = [
            f"Tools: {review_wording.group_tools(group)}",
            f"For example {review_wording.example_title(group.example)}: {review_wording.job_change(group.example)}",
            *group.why,
        ]
        if len(group.causes) > 1:
            effect.append(review_wording.how_causes_are_known(group))
        for change in map(changes.__getitem__, group.causes):
            message = "\n".join([review_wording.change_sentence(change), *effect])
            yield Annotation("error", _place(change, change), title, message)
        if not group.causes:
            yield Annotation("error", Location(), title, "\n".join(effect))
    yield from of_findings(review.new_findings)
    for untried in review.untried:
        at = _place(changes[untried.change], untried) if untried.change else untried
        yield Annotation("warning", at, "Not fully tried", review_wording.untried_line(review, untried))


def _data(text: str) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]", "?", text)


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def commands(annotations: Iterable[Annotation], hidden: Iterable[Annotation], files: Mapping[str, Edited]) -> str:
    """`hidden` are the same without secrets and people. They give the words, but redaction may garble a file's name."""
    output = ""
    counts = Counter[Level]()
    for annotation, public in zip(annotations, hidden, strict=True):
        counts[annotation.level] += 1
        edited = files.get(annotation.at.file or "")
        line = line_in_upload(edited.lines, annotation.at.line) if edited else None
        properties = {"file": edited.path if edited else None, "line": line, "title": public.title}
        listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
        place = f"{public.at.place}: " if public.at.file and not line else ""
        output += f"::{annotation.level} {listed}::{_data(place + public.message)}\n"
    if over := [f"{number} {level}s" for level, number in counts.items() if number > MOST_SHOWN]:
        # It comes first, or it might be dropped itself.
        said = f"There are {' and '.join(over)}. GitHub marks only {MOST_SHOWN} of a kind; the log has them all."
        output = notice("More than GitHub shows", said) + output
    return output


def notice(title: str, message: str) -> str:
    return f"::notice title={_property(title)}::{_data(message)}\n"
