"""Why a file cannot be edited for the admin."""

from traces.documents.decision import Edit
from traces.documents.phrases import edits
from traces.text.phrasing import words


@words
def _refused(refusal: edits.EditRefused) -> str:
    name = refusal.name
    return {
        "no_change": "That would change nothing in this revision.",
        "not_own": f"{name} is not a file of this site's own, so it cannot be changed here.",
        "no_own_file": f"{name} is not the site's own. Add a file of your own after it, and override it there.",
        "no_entry": f"This revision has no entry {name}.",
        "no_destination": f"There is no destination {name} that takes jobs.",
        "offline_already": f"{name} is offline already.",
    }[refusal.cause]


@words
def _cannot_drop(refusal: edits.CannotDropInherited) -> str:
    return f"{refusal.key} inherits {refusal.field}, and TPV has no way to drop that."


@words
def _by_hand(refusal: edits.EditByHand) -> str:
    cause = {
        "made_by_template": "This line is made by a template's loop or expression",
        "not_once": f"The line, as it was uploaded, does not hold {refusal.name} just once",
        "brings_back": "Taking this rule out would bring back an earlier one of the same id",
        "rule_layout": "The rule is written in a way that cannot be changed for you",
        "entry_layout": f"{refusal.name} is written in a way that cannot be changed for you",
    }[refusal.cause]
    return f"{cause}. Edit the file by hand{_how(refusal.edit)}."


def _how(edit: Edit | None) -> str:
    if not edit or edit.value is None:
        return ""
    section, _, name = edit.field.partition(".")
    if section == "tags":
        return f" and put `{name}` under its `scheduling: {edit.value}:`"
    return f" and set `{edit.field}`"
