"""Tries a pinned job on both sides of a review."""

from traces.analysis.review import pins
from traces.documents.decision import Question
from traces.documents.review import ExpectationResult, Expected
from traces.engine.client import Engine
from traces.workflows.explaining import SEEDS


def check(expected: Expected, before: Engine, after: Engine) -> ExpectationResult:
    held_before = not _failures(expected, before)
    return ExpectationResult(expected=expected, failures=_failures(expected, after), held_before=held_before)


def _failures(expected: Expected, engine: Engine) -> list[str]:
    question = Question(job=expected.job, ask_every_candidate=True, seeds=SEEDS)
    (decision,) = engine.outline([question], expected.skip_rules)
    if not pins.drew_another(expected, decision):
        return pins.unmet(expected, decision)
    (on_pinned,) = engine.decide([Question(job=expected.job, only=expected.destination)], expected.skip_rules)
    return pins.unmet(expected, decision, on_pinned)
