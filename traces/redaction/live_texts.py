"""Config code can log, assign or raise anything that it found in a live system, such as the names of other users.

We cannot know those names. So outsiders see of such a text only its numbers, and the words that the config has too.
"""

import re
from collections.abc import Iterator
from typing import Any

from traces.documents.changes import FileDiff
from traces.documents.decision import Decision
from traces.documents.recording import Raised
from traces.documents.records import Decided, Production
from traces.documents.trace import Attempt, Evaluation, Snippet
from traces.redaction import walk
from traces.redaction.spans import Span, any_of, as_word, matches
from traces.redaction.walk import Place

_WORD = re.compile(r"\w+")
# The words of Python's most common errors, which name nobody.
_PYTHON = """
    True False None NoneType object has no attribute is not defined name list index out of range division by zero float
    int str dict tuple unsupported operand type s for and invalid literal with base callable iterable subscriptable
    supported between instances could convert string to Errno No such file or directory Permission denied Connection
    refused timed
"""


class LiveTexts:
    """A rule for the redactor, made for one document."""

    def __init__(self, document: Any) -> None:
        self._is_recorded = False
        known = [_PYTHON]
        raised = []
        for node, place in walk.nodes(document):
            self._is_recorded |= isinstance(node, Production)
            if isinstance(node, Raised | Decided):
                known.append(node.type)
                raised += [] if _is_tpvs_own(node) else node.message.splitlines()
            elif isinstance(node, str) and _is_from_config(place):
                known.append(node)
        self._known = set(_WORD.findall(" ".join(known)))
        self._raised = any_of(as_word(line.strip()) for line in raised if line.strip())

    def __call__(self, text: str, place: Place) -> Iterator[Span]:
        if not place.is_output:
            return
        is_message = isinstance(place.owner, Decision | Attempt | Raised | Decided) and not _is_tpvs_own(place.owner)
        is_live = self._is_recorded and (is_message or place.is_log or place.field == "assigned")
        for start, end, _ in [Span(0, len(text))] if is_live else matches(self._raised, text):
            words = _WORD.finditer(text, start, end)
            yield from (Span(*word.span()) for word in words if not (word[0] in self._known or word[0].isdigit()))


def _is_tpvs_own(holder: Any) -> bool:
    return getattr(holder, "outcome", None) == "unplaced"


def _is_from_config(place: Place) -> bool:
    is_code = isinstance(place.owner, Evaluation) and place.field == "code"
    return is_code or place.field in ("id", "version", "candidates") or isinstance(place.owner, Snippet | FileDiff)
