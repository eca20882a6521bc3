from typing import Literal

from traces.documents.base import Location

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Finding(Location):
    code: str
    severity: Severity = "warning"
    message: str
    fix: str = ""
    # What it is about, in words that survive an edit elsewhere in the file.
    subject: str = ""
