"""Which fields of a definition TPV runs as Python, and which as f-string templates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from traces.documents.base import RESOURCE_FIELDS
from traces.documents.config import Definition, Written

_CODE = {*RESOURCE_FIELDS, "rank", "if", "execute"}
_TEMPLATES = {"params", "env", "resubmit", "handler_tags", "fail", "destination_name_override"}


@dataclass(frozen=True)
class Code:
    field: str
    text: str
    written: Written

    @property
    def is_template(self) -> bool:
        return self.field not in _CODE

    @property
    def python(self) -> str:
        return f"f'''{self.text}'''" if self.is_template else self.text

    def line(self, within: int) -> int | None:
        return line_within(self.written, within)


def line_within(written: Written, within: int) -> int | None:
    """The file's line for a line of a code block. Only a `|` block keeps its lines."""
    return written.code_line + within - 1 if written.code_line else written.line


def is_code(field: str) -> bool:
    return field in _CODE


def code_fields(definition: Definition) -> Iterator[Code]:
    for field, written in definition.fields.items():
        if field in _CODE:
            if isinstance(written.value, str):
                yield Code(field, written.value, written)
        elif field.partition(".")[0] in _TEMPLATES:
            yield from (Code(field, text, written) for text in strings(written.value))


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
