"""What the engine says where TPV has no words of its own."""

from typing import Self

from traces.documents.config import Definition, Fault
from traces.documents.sentences import Phrase


class DoesNotCompile(Phrase):
    key: str
    field: str | None  # none for the key
    cause: str | None  # Python's words; none for a block that does not end in an expression

    @classmethod
    def of(cls, definition: Definition, fault: Fault) -> Self:
        return cls(key=definition.key, field=fault.field, cause=fault.cause)
