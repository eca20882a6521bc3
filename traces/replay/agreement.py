"""Whether a replay sends a job where production did."""

import re
from typing import Any

from traces.documents.config import Config
from traces.documents.decision import FAILURES, Decision
from traces.documents.recorded import MAX_INFO
from traces.replay.figures import Agreement

_FIELD = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}")
# With less fixed text than this, a `fail` would fit messages that are not its own.
_TELLING_LENGTH = 12


def agreement_with(recorded: str, decision: Decision, failure: str = "") -> Agreement:
    """Compare a decision with the recorded destination or, for a job without one, the `failure` that Galaxy told."""
    if not (recorded or failure):
        return "unclear"
    if decision.outcome == "undecided":
        return "undecided"
    if failure:
        return "same" if failure == decision.outcome else "different"
    if recorded == decision.destination:
        return "same"
    if recorded not in decision.candidates or decision.outcome in FAILURES:
        return "different"
    return "different" if decision.ranked_by_tags and not decision.chance else "candidate"


def differing_params(recorded: dict[str, Any], decision: Decision) -> list[tuple[str, Any, Any]]:
    """Return the name, recorded value and replayed value of each difference. Params that runners add do not count."""
    return [
        (name, value, decision.params[name])
        for name, value in recorded.items()
        if name in decision.params and str(value) != str(decision.params[name])
    ]


def known_failure(failure: str, info: str | None, replayed: Decision, config: Config) -> str:
    """Return how mapping ended in production, or nothing if Galaxy's message does not tell."""
    if failure != "unclear":
        return failure
    if not info:
        return ""
    if replayed.outcome == "refused" and _fits(info, [replayed.message or ""]):
        return "refused"
    templates = (definition.fields["fail"].value for definition in config.definitions if "fail" in definition.fields)
    fixed_parts = (_FIELD.split(str(template)) for template in templates)
    is_a_fail = any(len("".join(parts).strip()) >= _TELLING_LENGTH and _fits(info, parts) for parts in fixed_parts)
    return "refused" if is_a_fail else ""


def _fits(info: str, parts: list[str]) -> bool:
    """Return whether the message is these texts with anything between them, as far as Galaxy kept it."""
    is_cut = len(info) >= MAX_INFO - 1
    rest = _squeezed(info)
    first, *others = map(_squeezed, parts)
    if not rest.startswith(first):
        return is_cut and first.startswith(rest)
    rest = rest.removeprefix(first)
    found = len(first)
    for position, part in enumerate(others, 1):
        start = rest.rfind(part) if position == len(others) else rest.find(part)
        if start < 0:
            return is_cut and found >= _TELLING_LENGTH
        rest = rest[start + len(part) :]
        found = found + len(part)
    return not rest


def _squeezed(text: str) -> str:
    return "".join(text.split())
