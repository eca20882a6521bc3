"""Why a file cannot be edited for the admin."""

from typing import Literal

from traces.documents.decision import Edit
from traces.documents.sentences import Phrase


class EditRefused(Phrase):
    cause: Literal["no_change", "not_own", "no_own_file", "no_entry", "no_destination", "offline_already"]
    name: str = ""  # of the file, entry or destination


class CannotDropInherited(Phrase):
    key: str
    field: str


class EditByHand(Phrase):
    cause: Literal["made_by_template", "not_once", "brings_back", "rule_layout", "entry_layout"]
    name: str = ""  # the text to replace, or the entry's key
    edit: Edit | None = None
