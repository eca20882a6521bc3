"""The mistakes that the type check finds, and their words."""

from dataclasses import dataclass
from typing import Literal

from traces.analysis.findings.type_check import values
from traces.documents.findings import Severity

Kind = Literal["none", "member", "stored", "arguments", "argument", "operands", "result", "uncalled"]
# Galaxy always gives these, and `tpv dry-run` does not.
_ONLY_IN_DRY_RUNS = ("job_wrapper", "resource_params")
_WHEN_NONE = {
    "user": "is None for a job of someone who is not signed in",
    "job.history": "is None for a job without a history",
    "workflow_invocation_uuid": "is None outside workflows",
    **dict.fromkeys(_ONLY_IN_DRY_RUNS, "is None under `tpv dry-run`, though never in Galaxy"),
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


@dataclass(frozen=True)
class Mistake:
    kind: Kind
    line: int  # within the block
    about: str  # an expression or a name
    found: str = ""
    wanted: str = ""

    @property
    def severity(self) -> Severity:
        """A test elsewhere may keep None away, and another Galaxy may have the name. A probe's crash settles it."""
        if self.kind == "none":
            return "note" if self.about in _ONLY_IN_DRY_RUNS else "warning"
        is_sure = self.kind == "arguments" or (self.kind == "member" and self.found == values.HELPERS)
        return "error" if is_sure else "warning"


def _noun(kind: str) -> str:
    if kind in _NOUNS:
        return _NOUNS[kind]
    return f"the module `{kind}`" if kind.islower() else f"a `{kind}`"


def sentences(mistake: Mistake, field: str) -> tuple[str, str]:
    """What is wrong, and what to do."""
    about, found, wanted = mistake.about, _noun(mistake.found), _noun(mistake.wanted)
    guess = f"Did you mean `{mistake.wanted}`?" if mistake.wanted else ""
    match mistake.kind:
        case "none":
            when = _WHEN_NONE.get(about, "may be None")
            return f"`{field}` uses `{about}`, which {when}.", f"Test `{about} is not None` first."
        case "member":
            where = f"Galaxy {values.table()['galaxy']} and this TPV"
            return f"`{field}` reads `{about}` of {found}, which has no such name in {where}.", guess
        case "stored":
            return f"`{field}` sets `{about}` on {found}, which has no such field, so TPV ignores it.", guess
        case "arguments":
            return f"`{field}` calls `{about}` wrongly: {mistake.found}.", f"It takes `({mistake.wanted})`."
        case "argument":
            return f"`{field}` passes {found} as `{about}`, which must be {wanted}.", f"Pass {wanted}."
        case "operands":
            return f"`{about}` in `{field}` mixes {found} and {wanted}.", "Convert one side, or take off its quotes."
        case "uncalled":
            return f"`{field}` uses the function `{about}` without calling it.", "Call it, with its arguments."
        case "result":
            return f"`{field}` gives {found}, where TPV needs {wanted}.", f"End the block with {wanted}."
