"""What differs between two configs, and between their files."""

from typing import Any, Literal, get_args

from traces.documents.base import Document, Location
from traces.documents.config import Kind
from traces.documents.job_conf import SettingPart


class FieldChange(Document):
    field: str
    before: Any = None
    after: Any = None
    at: Location | None = None  # on the after side


class ConfigChange(Location):
    number: int = 0
    kind: Kind | Literal["job_conf", "tpv"]  # for TPV itself, the key names one way in which its releases differ
    key: str
    part: Literal["default", "id", "class", "environment", "runner"] | SettingPart | None = None  # of the job_conf
    dispatcher: str | None = None  # for a change in the files of another than the loaded one
    rule: str | None = None
    action: Literal["added", "removed", "changed", "reordered"]
    fields: list[FieldChange] = []
    heirs: list[str] = []  # other entries that inherit the change
    # The rule's last definition in each side's merged config.
    before_rule: int | None = None
    after_rule: int | None = None

    @property
    def is_order_of_entries(self) -> bool:
        return self.action == "reordered" and self.fields[0].field != "order of rules"

    @property
    def is_apart_from_routing(self) -> bool:
        """Return whether Galaxy itself applies it, so that no mapped job can show its effect."""
        return self.part in get_args(SettingPart)

    @property
    def is_beyond_config(self) -> bool:
        return self.kind in ("job_conf", "tpv") or self.dispatcher is not None


class FileDiff(Document):
    name: str
    added: int
    removed: int
    lines: list[str]  # a unified diff without its header


def action_between(before: object, after: object) -> Literal["added", "removed", "changed"]:
    if before is None:
        return "added"
    return "removed" if after is None else "changed"
