"""Templates whose code TPV never runs."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any

from traces.config import reading
from traces.documents.base import RESOURCE_FIELDS
from traces.documents.code import strings
from traces.documents.files import PLACEHOLDER
from traces.lint.sent.flaws import ValueUnusable, flaw
from traces.lint.sent.slurm_drmaa import OPEN
from traces.lint.type_check import values

_AMOUNTS = (*RESOURCE_FIELDS, "input_size")
_OBJECTS = {"job": "Job", "user": "User", "tool": "GalaxyTool", "entity": "Entity"}
_AMOUNT = f"(?:{'|'.join(_AMOUNTS)})"
# As in `--cpus=cores`, `$cores`, `{{cores}}` or `-Xmxint(mem)G`.
_WITHIN_TEXT = re.compile(
    rf"(?<==){_AMOUNT}(?=\s|$)|(?<=-Xm[sx])mem|\${_AMOUNT}\b|"
    rf"(?<!\$)\{{\{{ ?{_AMOUNT} ?\}}\}}|(?:int|round)\(\(?{_AMOUNT}\b[^)]*\)"
)
_UNKNOWN = re.compile(PLACEHOLDER.pattern + r"|\{\{ .*? \}\}")
# Queues may well be named `gpus` or `mem`.
_NAMES_A_QUEUE = re.compile(r"(?i)partition|queue|qos|constraint")


def without_unknowns(value: Any) -> Any:
    """Return the value with `OPEN` in place of what only Ansible's vault, a play or Helm could fill in."""
    if isinstance(value, dict):
        return {key: without_unknowns(inner) for key, inner in value.items()}
    return _UNKNOWN.sub(OPEN, value) if isinstance(value, str) else value


def without_code(value: Any) -> Any:
    """Return the template with `OPEN` in place of each expression."""
    if isinstance(value, dict):
        return {key: without_code(inner) for key, inner in value.items()}
    if isinstance(value, str) and "{" in value:
        parsed = (node for node in reading.nodes(f"f'''{value}'''") if isinstance(node, ast.JoinedStr))
        parts = next((node.values for node in parsed), [ast.Pass()])
        value = "".join(str(part.value) if isinstance(part, ast.Constant) else OPEN for part in parts)
    return without_unknowns(value)


def flaws(field: str, value: Any, context: Collection[str]) -> Iterator[ValueUnusable]:
    """Find code that TPV will not run. `context` has the names of all context values."""
    is_mapping = isinstance(value, dict) or field.startswith("env.")
    if is_mapping and (braces := re.fullmatch(r"\{(['\"])(.*)\1: None\}", str(value))):
        yield flaw(field, "no_quotes", braces[2])
        return
    for text in strings(value.get("value") if field.startswith("env.") and isinstance(value, dict) else value):
        outside = without_code(text.replace("{{", "\x01").replace("}}", "\x02"))
        outside = outside.replace("\x01", "{{").replace("\x02", "}}")
        if "{" not in text and _is_code(field, text.strip(), context):
            yield flaw(field, "no_braces", text.strip())
        elif "pecification" not in field and (found := _WITHIN_TEXT.search(outside)):
            yield flaw(field, "no_braces", found[0])


def _is_code(field: str, text: str, context: Collection[str]) -> bool:
    if text.isidentifier():
        is_telling = "_" in text or text == field.partition(".")[2].lower()
        return (text in _AMOUNTS and not _NAMES_A_QUEUE.search(field)) or (text in context and is_telling)
    if not re.search(r"[(*]| [-+/] | or |\w//?\d|^\w+\.\w+$", text):  # unlike a path, or words with a hyphen
        return False
    names = reading.free_names(text).keys() - {"int", "round", "max", "min", "float", "str"}
    members = (node for node in reading.nodes(text) if isinstance(node, ast.Attribute))
    owners = ((values.names_of(_OBJECTS.get(getattr(node.value, "id", ""))), node.attr) for node in members)
    return (
        bool(names)
        and names <= {*_AMOUNTS, *_OBJECTS, *context}
        and all(name in (known or ()) for known, name in owners)
    )
