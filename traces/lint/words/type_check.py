from traces.documents.phrases.names import TypeMistake
from traces.lint.type_check import values
from traces.lint.type_check.mistakes import ONLY_IN_DRY_RUNS
from traces.text.phrasing import Explanation, did_you_mean, words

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


def _noun(kind: str) -> str:
    if kind in _NOUNS:
        return _NOUNS[kind]
    return f"the module `{kind}`" if kind.islower() else f"a `{kind}`"


@words
def _type_mistake(mistake: TypeMistake) -> Explanation:
    field = f"`{mistake.field}`"
    about = f"`{mistake.about}`"
    found = _noun(mistake.found)
    wanted = _noun(mistake.wanted)
    guess = did_you_mean(mistake.wanted) if mistake.wanted else "Check the name against Galaxy's or TPV's source."
    match mistake.kind:
        case "none":
            when = _WHEN_NONE.get(mistake.about, "may be None")
            return Explanation(f"{field} uses {about}, which {when}.", f"Test `{mistake.about} is not None` first.")
        case "member":
            where = f"Galaxy {mistake.galaxy} and this TPV"
            return Explanation(f"{field} reads {about} of {found}, which has no such name in {where}.", guess)
        case "stored":
            return Explanation(f"{field} sets {about} on {found}, which has no such field, so TPV ignores it.", guess)
        case "arguments":
            return Explanation(f"{field} calls {about} wrongly: {mistake.found}.", f"It takes `({mistake.wanted})`.")
        case "argument":
            return Explanation(f"{field} passes {found} as {about}, which must be {wanted}.", f"Pass {wanted}.")
        case "operands":
            fix = "Convert one side, or take off its quotes."
            return Explanation(f"{about} in {field} mixes {found} and {wanted}.", fix)
        case "uncalled":
            return Explanation(f"{field} uses the function {about} without calling it.", "Call it, with its arguments.")
        case "result":
            return Explanation(f"{field} gives {found}, where TPV needs {wanted}.", f"End the block with {wanted}.")
