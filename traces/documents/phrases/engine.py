"""What the engine says where TPV has no words of its own."""

from traces.documents.sentences import Phrase


class DoesNotCompile(Phrase):
    key: str
    field: str | None  # none for the key
    cause: str | None  # Python's words; none for a block that does not end in an expression
