"""Code and keys that TPV loads, and then crashes or hangs on."""

from collections.abc import Iterable, Iterator

from traces.analysis.config.backtracking import repeats_a_repeat
from traces.analysis.findings import places
from traces.documents.code import fault_sentence
from traces.documents.config import MATCHED_KINDS, Definition, Fault
from traces.documents.findings import Finding
from traces.wording import SINGULAR


def check(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        yield from (_finding(definition, fault) for fault in definition.faults)
        if definition.kind in MATCHED_KINDS and not definition.rule and repeats_a_repeat(definition.key):
            yield Finding(
                code="key-backtracks",
                severity="error",
                subject=f"{definition.kind} {definition.key}",
                message=f"The key `{definition.key}` repeats a group that itself repeats. On a long name that it does "
                "not match, Python can try for hours, and Galaxy's handler maps no other job meanwhile.",
                fix="Take out one of the two repeats: `.*` matches all that `(.*)*` does.",
                file=definition.file,
                line=definition.line,
            )


def _finding(definition: Definition, fault: Fault) -> Finding:
    if not fault.field:
        whose = "job" if definition.kind == "tools" else "signed-in user's job"
        effect = f"TPV tries every {SINGULAR[definition.kind]} key on every {whose}, so they all crash."
        fix = "Put a backslash before each sign that is meant as text, and write `.*` for any text."
    else:
        effect = "TPV loads the file all the same, and crashes on each job that gets that far."
        fix = "" if fault.cause else "Assign the answer to a name, and put that name alone on the last line."
    return Finding(
        code="invalid-code" if fault.field else "invalid-key",
        severity="error",
        subject=f"{places.identity(definition)} {fault.field or ''}".strip(),
        message=f"{fault_sentence(definition, fault)} {effect}",
        fix=fix,
        file=definition.file,
        line=fault.line,
    )
