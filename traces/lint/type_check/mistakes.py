"""The mistakes that the type check finds."""

from dataclasses import dataclass
from typing import Literal

from traces.documents.findings import Explanation, Mistake, Severity
from traces.lint.type_check import values
from traces.text.wording import did_you_mean

# Galaxy always gives these, and `tpv dry-run` does not.
ONLY_IN_DRY_RUNS = ("job_wrapper", "resource_params")
TypeFault = Literal["none", "member", "stored", "arguments", "argument", "operands", "result", "uncalled"]

_WHEN_NONE = {
    "user": "is None for a job of someone who is not signed in",
    "job.history": "is None for a job without a history",
    "workflow_invocation_uuid": "is None outside workflows",
    **dict.fromkeys(ONLY_IN_DRY_RUNS, "is None under `tpv dry-run`, though never in Galaxy"),
}

_NOUNS = {
    values.NUMBER: "a number",
    values.TEXT: "text",
    values.LIST: "a list",
    values.DICT: "a mapping",
    values.NONE: "None",
    values.FUNCTION: "a function",
    values.HELPERS: "`helpers`",
    "GalaxyTool": "Galaxy's `Tool`",
    "UniverseApplication": "Galaxy's `app`",
    "Entity": "TPV's entity",
}


class TypeMistake(Mistake, code="T103"):
    field: str
    kind: TypeFault
    about: str  # an expression or a name
    found: str
    wanted: str
    galaxy: str  # the version whose members were checked

    def explain(self) -> Explanation:
        field = f"`{self.field}`"
        about = f"`{self.about}`"
        found = _noun(self.found)
        wanted = _noun(self.wanted)
        guess = did_you_mean(self.wanted) if self.wanted else "Check the name against Galaxy's or TPV's source."
        match self.kind:
            case "none":
                when = _WHEN_NONE.get(self.about, "may be None")
                return Explanation(f"{field} uses {about}, which {when}.", f"Test `{self.about} is not None` first.")
            case "member":
                where = f"Galaxy {self.galaxy} and this TPV"
                return Explanation(f"{field} reads {about} of {found}, which has no such name in {where}.", guess)
            case "stored":
                return Explanation(
                    f"{field} sets {about} on {found}, which has no such field, so TPV ignores it.", guess
                )
            case "arguments":
                return Explanation(f"{field} calls {about} wrongly: {self.found}.", f"It takes `({self.wanted})`.")
            case "argument":
                return Explanation(f"{field} passes {found} as {about}, which must be {wanted}.", f"Pass {wanted}.")
            case "operands":
                fix = "Convert one side, or take off its quotes."
                return Explanation(f"{about} in {field} mixes {found} and {wanted}.", fix)
            case "uncalled":
                return Explanation(
                    f"{field} uses the function {about} without calling it.", "Call it, with its arguments."
                )
            case "result":
                return Explanation(f"{field} gives {found}, where TPV needs {wanted}.", f"End the block with {wanted}.")


def _noun(kind: str) -> str:
    if kind in _NOUNS:
        return _NOUNS[kind]
    return f"the module `{kind}`" if kind.islower() else f"a `{kind}`"


@dataclass(frozen=True)
class Fault:
    kind: TypeFault
    line: int  # within the block
    about: str  # an expression or a name
    found: str = ""
    wanted: str = ""

    @property
    def severity(self) -> Severity:
        """Return `error` only where no test elsewhere, and no other version of Galaxy, could make the code right."""
        if self.kind == "none":
            return "note" if self.about in ONLY_IN_DRY_RUNS else "warning"
        is_sure = self.kind == "arguments" or (self.kind == "member" and self.found == values.HELPERS)
        return "error" if is_sure else "warning"
