from traces.documents.base import Document
from traces.documents.job import Tool


class TypedTool(Document):
    """The tool that was made of what an admin typed."""

    text: str
    tool: Tool
    type_from_id: bool = False
    python_from_id: bool = False
    is_newest_installed: bool = False  # no version was given, so that one was taken
    has_recorded_requirements: bool = False  # those of its newest job
    namesakes: list[str] = []  # Tool Shed tools whose short name is this tool's whole id

    @property
    def was_renamed(self) -> bool:
        return self.text not in (self.tool.id, f"{self.tool.id} {self.tool.version}")
