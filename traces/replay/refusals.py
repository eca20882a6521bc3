"""Galaxy records only a message for a job that failed without a destination. This tells when that is TPV's refusal."""

import re

from traces.documents.config import Config
from traces.documents.decision import Decision
from traces.documents.recorded import MAX_INFO

_FIELD = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}")
# With less fixed text than this, a `fail` would fit messages that are not its own.
_TELLING_LENGTH = 12


def known_failure(failure: str, info: str | None, replayed: Decision, config: Config) -> str:
    """Return how mapping ended in production, or nothing if the recorded job does not tell."""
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
