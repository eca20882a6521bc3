"""Why many jobs are undecided, and which rule to skip for them."""

from collections import Counter
from collections.abc import Iterable

from traces.analysis.wording import count
from traces.documents.config import Config
from traces.documents.decision import Outline
from traces.documents.review import Undecided


def note(counted: Undecided, config: Config, outline: Outline) -> None:
    if outline.request or not outline.reached:  # it got past the job's rules
        counted.undecided_why[outline.message or ""] += 1
    else:
        handle = config.definitions[outline.reached[-1]].handle
        counted.undecided_why[f"{outline.message} Skip the rule `{handle}` to decide without it."] += 1
        counted.undecided_by[handle] += 1


def lines(counted: Undecided, noun: str = "job") -> list[str]:
    return [f"{count(times, noun)} undecided. {why}" for why, times in counted.undecided_why.most_common(2)]


def worth_skipping(counts: Iterable[tuple[Undecided, int]]) -> str | None:
    """A rule that stops a tenth of the jobs tried. One that stops a few is better given the facts that it needs."""
    rules, total = Counter[str](), 0
    for counted, tried in counts:
        rules, total = rules + counted.undecided_by, total + tried
    return next((handle for handle, times in rules.most_common(1) if times > total / 10), None)
