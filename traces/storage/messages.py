"""Every class of message that a stored document may name.

A class is registered when its module is imported. The modules here import all that define one, which a test checks.
"""

import traces.explain.access
import traces.review.verdicts
import traces.review.why
import traces.sources.jobs.pasted
import traces.workflows.explaining
import traces.workflows.linting
import traces.workflows.pins  # noqa: F401
from traces.documents.sentences import Message


def all_kinds() -> list[type[Message]]:
    return list(Message.kinds.values())
