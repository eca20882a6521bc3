"""The mistakes that the type check finds."""

from dataclasses import dataclass

from traces.documents.findings import Severity
from traces.documents.phrases.names import TypeFault
from traces.lint.type_check import values

# Galaxy always gives these, and `tpv dry-run` does not.
ONLY_IN_DRY_RUNS = ("job_wrapper", "resource_params")


@dataclass(frozen=True)
class Mistake:
    kind: TypeFault
    line: int  # within the block
    about: str  # an expression or a name
    found: str = ""
    wanted: str = ""

    @property
    def severity(self) -> Severity:
        """A test elsewhere may keep None away, and another Galaxy may have the name. A probe's crash settles it."""
        if self.kind == "none":
            return "note" if self.about in ONLY_IN_DRY_RUNS else "warning"
        is_sure = self.kind == "arguments" or (self.kind == "member" and self.found == values.HELPERS)
        return "error" if is_sure else "warning"
