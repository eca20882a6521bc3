"""Tries a pinned job on both sides of a review."""

from traces.documents.decision import Question
from traces.engine.client import Engine
from traces.review import pins
from traces.review.documents import Expected, PinResult
from traces.workflows.explaining import SEEDS


def check(expected: Expected, before: Engine, after: Engine) -> PinResult:
    result = _tried(expected, after)
    result.held_before = not _tried(expected, before).failures
    return result


def _tried(expected: Expected, engine: Engine) -> PinResult:
    question = Question(job=expected.job, ask_every_candidate=True, seeds=SEEDS)
    (decision,) = engine.outline([question], expected.skip_rules)
    on_pinned = None
    if pins.drew_another(expected, decision):
        (on_pinned,) = engine.decide([Question(job=expected.job, only=expected.destination)], expected.skip_rules)
    failures = pins.unmet(expected, decision, on_pinned)
    undecided = bool(failures) and decision.outcome == "undecided"
    return PinResult(expected=expected, failures=failures, undecided=undecided)
