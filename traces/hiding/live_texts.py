"""Config code can log or assign anything that it found in a live system, such as the names of other users.

We cannot know those names. So a link shows of such a text only its numbers, and the words that the config has too.
"""

import re
from typing import Any

from traces.documents.trace import Trace

_WORD = re.compile(r"\[(?:hidden|person \d+)\]|\w+")


class _Sieve:
    def __init__(self, trace: Trace, mark: str) -> None:
        self._mark = mark
        known = [snippet.text for rule in trace.all_rules for snippet in rule.source]
        known += [evaluation.code for evaluation in (trace.requested | trace.evaluated).values()]
        known += [verdict.id for verdict in trace.destinations]
        known += [trace.rank.code.text if trace.rank and trace.rank.code else "", trace.job.tool.id, "True False None"]
        self._known = set(re.findall(r"\w+", " ".join(known)))

    def _word(self, found: re.Match[str]) -> str:
        word = found[0]
        return word if word in self._known or word.isdigit() or word.startswith("[") else self._mark

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        return _WORD.sub(self._word, value) if isinstance(value, str) else value


def sift(trace: Trace, mark: str) -> None:
    """In place."""
    if not trace.production:
        return
    sieve = _Sieve(trace, mark)
    taped = trace.production.blocks
    for block in trace.recorded_blocks:
        block.assigned = sieve(block.assigned)
    for entry in taped:
        entry.assigned = sieve(entry.assigned)
    logs = [trace.log, *(block.log for block in trace.recorded_blocks)]
    for line in (line for log in logs for line in log):
        line.text = sieve(line.text)
    for logged in (line for entry in taped for line in entry.log):
        logged.text = sieve(logged.text)
