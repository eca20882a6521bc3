from typing import Literal

from traces.documents.base import Document, Location
from traces.documents.decision import Edit

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# TPV tries every key on every job, so these are not confined to one tool, and no later file can take them back.
BREAK_EVERY_MATCH = ("invalid-key", "key-backtracks")


class Repair(Location):
    """A fix that takes no judgement: text to replace on this line, or else fields to set on entries."""

    old: str = ""
    new: str = ""
    edits: list[Edit] = []
    takes_out_rule: bool = False  # the one that starts on this line


class Finding(Location):
    code: str
    severity: Severity = "warning"
    message: str
    fix: str = ""
    # What it is about, in words that survive an edit elsewhere in the file.
    subject: str = ""
    repair: Repair | None = None
    # In a file that the site does not own, such as the shared database.
    foreign: bool = False
    # Foreign, and not known to harm the site's own jobs. It is out of sight at first, and does not fail lint.
    folded: bool = False
    site_tools: list[str] = []  # for a foreign one: those of the site's tools or repositories that it bears on
    upstream_fix: str = ""  # for a foreign one: what the file's owners could do
    # Set where a job that the site has, or can have, was seen to crash or go unplaced because of it.
    tools_hit: list[str] = []


class Findings(Document):
    """Lint's, as a revision stores them."""

    findings: list[Finding]
