"""Why many jobs are undecided, and which rule to skip for them."""

from collections import Counter
from collections.abc import Iterable

from traces.documents.config import Config
from traces.documents.decision import Outline
from traces.documents.job import Job
from traces.documents.loads import Undecided
from traces.documents.sentences import Message, Worded, message_of
from traces.engine.messages import Needs
from traces.redaction.names import NameRemover
from traces.redaction.people import people_in
from traces.text.marks import code


class UndecidedFor(Message):
    lack: Worded
    rule: str | None  # the handle of the rule to skip
    rule_before: str | None = None  # its other handle on the old side, as when a rule without an id has moved

    def words(self) -> str:
        lack = f"{self.lack.rstrip('.')}."
        if not self.rule:
            return lack
        before = f", and {code(self.rule_before)} of the old config," if self.rule_before else ""
        return f"{lack} Skip the rule {code(self.rule)}{before} to decide without it."


def note(
    counted: Undecided,
    config: Config,
    outline: Outline,
    job: Job | None = None,
    before: tuple[Config, Outline] | None = None,
) -> None:
    """Count why a job is undecided. `before` is the old side of a review, if the job is undecided there too."""
    handle = None if needs_size(outline) else _stopper(config, outline)  # skipping a rule gives the job no size
    old_handle = _stopper(*before) if before and handle else None
    cause = UndecidedFor(lack=_without_user(outline.message or "", job), rule=handle)
    if old_handle != handle:
        cause.rule_before = old_handle
    counted.undecided_why[cause.sentence] += 1
    if handle:
        counted.undecided_by[handle] += 1


def needs_size(outline: Outline) -> bool:
    """Return whether the job is undecided because code read an input size that the job does not give."""
    cause = message_of(outline.message) if outline.outcome == "undecided" else None
    return isinstance(cause, Needs) and cause.kind == "size"


def _without_user(message: str, job: Job | None) -> str:
    """Take the user's name out of a message. The count outlives the job, and one cause should be one line."""
    if not (job and job.user):
        return message
    return NameRemover(people_in(job.user), "[user]").apply(message)


def _stopper(config: Config, outline: Outline) -> str | None:
    """Return the handle of the rule or rank code in which the job was left undecided."""
    if not outline.request:
        return config.definitions[outline.reached[-1]].handle if outline.reached else None
    if outline.ranking or not outline.candidates:
        return None
    definitions = (config.definitions[index] for index in reversed([*outline.used, *outline.matched]))
    return next((definition.rank_handles[0] for definition in definitions if definition.rank_handles), None)


def worth_skipping(counts: Iterable[tuple[Undecided, int]]) -> str | None:
    """Return a rule that stops a tenth of the jobs. One that stops a few is better given the facts that it needs."""
    rules = Counter[str]()
    total = 0
    for counted, tried in counts:
        rules += counted.undecided_by
        total += tried
    return next((handle for handle, times in rules.most_common(1) if times > total / 10), None)
