"""Which fields of a definition TPV runs as Python, and which as f-string templates."""

import ast
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from traces.documents.base import RESOURCE_FIELDS
from traces.documents.config import Definition, Written

_CODE = {*RESOURCE_FIELDS, "rank", "if", "execute"}
_TEMPLATES = {"params", "env", "resubmit", "handler_tags", "fail", "destination_name_override"}
# Code that reaches for rules, or for the mapper's innards, could change objects that are shared between jobs.
_REACHES_FOR_SHARED = re.compile(r"\.rules\b|(?<!jobs\.)\bmapper\b(?!\.destinations\b)")
_CHANGING_METHODS = {"append", "extend", "insert", "remove", "pop", "clear", "update", "setdefault", "sort", "reverse"}
_CHANGING_METHODS |= {"add_tag_override", "setattr", "delattr", "__setattr__", "__setitem__"}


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
    """Return the file's line for a line of a code block. Only a `|` block keeps its lines."""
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


def running_code(definition: Definition) -> Iterator[Code]:
    """Yield the blocks of code, and the templates that have an expression."""
    return (code for code in code_fields(definition) if not code.is_template or "{" in code.text)


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


@lru_cache(maxsize=20_000)
def without_layout(code: str) -> str:
    try:
        return ast.unparse(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError):
        return code


def condition_mark(condition: object) -> str:
    """Return an ending for a name in `facts.rules`, with which it stands for any rule that has this condition."""
    return f" #{zlib.crc32(without_layout(str(condition)).encode(errors='replace')):08x}"


def without_mark(rule_name: str) -> str:
    return re.sub(r" #[0-9a-f]{8}$", "", rule_name)


def may_change_shared(code: str) -> bool:
    if _REACHES_FOR_SHARED.search(code):
        return True
    return "mapper.destinations" in code and not only_reads(code)


@lru_cache(maxsize=20_000)
def only_reads(code: str) -> bool:
    try:
        return not any(map(_changes_something, ast.walk(ast.parse(code))))
    except SyntaxError:  # a template
        return False


@lru_cache(maxsize=1000)
def only_writes_params(code: str) -> bool:
    """Return whether a block raises nothing, and uses the entity only for its params."""
    return not re.search(r"\braise\b|\b(self|mapper)\b|\bentity\b(?!\.params\[)", code)


@lru_cache(maxsize=1000)
def only_writes_tags(code: str) -> bool:
    """Return whether a block sets the job's tags, and changes nothing else."""
    others = re.sub(r"\bentity\.tpv_tags(?=\s*=[^=])|\bentity\.tpv_tags\.add_tag_override\b", "_", code)
    return others != code and only_reads(others)


def _changes_something(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return True
    return getattr(node, "attr", getattr(node, "id", "")) in _CHANGING_METHODS
