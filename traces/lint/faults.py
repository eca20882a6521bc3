"""Code and keys that TPV loads, and then crashes or hangs on."""

from collections.abc import Iterable, Iterator

from traces.documents.config import MATCHED_KINDS, Definition, Kind
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.sentences import Worded
from traces.engine.messages import DoesNotCompile
from traces.lint import places
from traces.lint.backtracking import repeats_a_repeat
from traces.text.wording import SINGULAR


class KeyBacktracks(Mistake, code="key-backtracks", severity="error"):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"The key `{self.key}` repeats a group that itself repeats. On a long name that it does "
            "not match, Python can try for hours, and Galaxy's handler maps no other job meanwhile.",
            "Take out one of the two repeats: `.*` matches all that `(.*)*` does.",
        )


class LoadsAndCrashes(Mistake, severity="error"):
    kind: Kind
    fault: Worded
    is_key: bool
    lacks_result: bool

    def explain(self) -> Explanation:
        if self.is_key:
            whose = "job" if self.kind == "tools" else "signed-in user's job"
            return Explanation(
                f"{self.fault} TPV tries every {SINGULAR[self.kind]} key on every {whose}, so they all crash.",
                "Put a backslash before each sign that is meant as text, and write `.*` for any text.",
            )
        return Explanation(
            f"{self.fault} TPV loads the file all the same, and crashes on each job that gets that far.",
            "Assign the answer to a name, and put that name alone on the last line." if self.lacks_result else "",
        )


def check(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        for fault in definition.faults:
            cause = DoesNotCompile(key=definition.key, field=fault.field, cause=fault.cause)
            mistake = LoadsAndCrashes(
                kind=definition.kind, fault=cause, is_key=not fault.field, lacks_result=not fault.cause
            )
            code = "invalid-code" if fault.field else "invalid-key"
            yield mistake.finding(definition.on_line(fault.line), places.identity(definition), fault.field, code=code)
        if definition.kind in MATCHED_KINDS and not definition.rule and repeats_a_repeat(definition.key):
            yield KeyBacktracks(key=definition.key).finding(definition, definition.kind, definition.key)
