"""Code and keys that TPV loads, and then crashes or hangs on."""

from collections.abc import Iterable, Iterator

from traces.documents.base import Location
from traces.documents.config import MATCHED_KINDS, Definition, Fault
from traces.documents.findings import Finding
from traces.documents.phrases.engine import DoesNotCompile
from traces.documents.phrases.keys import KeyBacktracks
from traces.documents.phrases.names import LoadsAndCrashes
from traces.lint import places
from traces.lint.backtracking import repeats_a_repeat


def check(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        yield from (_finding(definition, fault) for fault in definition.faults)
        if definition.kind in MATCHED_KINDS and not definition.rule and repeats_a_repeat(definition.key):
            yield Finding.of(
                KeyBacktracks(key=definition.key),
                definition,
                code="key-backtracks",
                severity="error",
                subject=f"{definition.kind} {definition.key}",
            )


def _finding(definition: Definition, fault: Fault) -> Finding:
    mistake = LoadsAndCrashes(
        kind=definition.kind,
        fault=DoesNotCompile(key=definition.key, field=fault.field, cause=fault.cause),
        is_key=not fault.field,
        lacks_result=not fault.cause,
    )
    return Finding.of(
        mistake,
        Location(file=definition.file, line=fault.line),
        code="invalid-code" if fault.field else "invalid-key",
        severity="error",
        subject=f"{places.identity(definition)} {fault.field or ''}".strip(),
    )
