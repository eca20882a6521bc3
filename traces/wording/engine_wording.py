"""What the engine says where TPV has no words of its own."""

from traces.documents.code import is_code
from traces.documents.phrases import engine
from traces.wording.phrasing import words


@words
def _does_not_compile(fault: engine.DoesNotCompile) -> str:
    if not fault.field:
        return f"The key `{fault.key}` is not a valid regular expression: {fault.cause}."
    if not fault.cause:
        return f"`{fault.field}` must end in an expression that gives its value."
    language = "Python" if is_code(fault.field) else "template"
    return f"`{fault.field}` is not valid {language}: {fault.cause}."
