"""What the engine says where TPV has no words of its own."""

from traces.documents.code import fault_sentence
from traces.documents.phrases import engine
from traces.wording.phrasing import words


@words
def _does_not_compile(fault: engine.DoesNotCompile) -> str:
    return fault_sentence(fault.key, fault.field, fault.cause)
