"""Says where and why a file cannot be used. TPV's own errors name neither file nor line."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from tpv.core import entities
from tpv.core.loader import InvalidParentException

from traces.documents.base import Problem
from traces.documents.code import code_fields
from traces.documents.config import MATCHED_KINDS, Definition, Fault
from traces.engine.child import fields
from traces.engine.child.tpv.node_lines import deepest_line, line_of
from traces.engine.child.tpv.series import SERIES, TPV_VERSION
from traces.engine.messages import DoesNotCompile

_CLASSES: dict[str, type[BaseModel]] = {
    "tools": entities.Tool,
    "users": entities.User,
    "roles": entities.Role,
    "destinations": entities.Destination,
}
if SERIES.has_pools:
    _CLASSES["pools"] = entities.PoolEntity
# Compiling a thousand keys takes a while, and one of this shape is always a valid expression.
_SIMPLE_KEY = re.compile(r"(?:[\w./@ -][*+]?)*")


def yaml_problem(name: str, text: str, error: Exception) -> Problem:
    if not isinstance(error, MarkedYAMLError):
        position = getattr(error, "position", None)
        line = None if position is None else text.count("\n", 0, position) + 1
        return Problem(
            file=name, line=line, message=f"Not valid YAML: {fields.text(error).splitlines()[0]}.", code="not-yaml"
        )
    mark = error.problem_mark or error.context_mark
    if isinstance(error, DuplicateKeyError):
        key = str(error.problem).removeprefix("found duplicate key ").split(" with value")[0]
        first = _first_use(text, mark.index) if mark else None
        also = f", first used on line {first}" if first else ""
        message = f"Duplicate key {key}{also}: TPV refuses a mapping that holds a key twice."
    else:
        opened = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        message = f"Not valid YAML: {error.problem}{opened}."
    return Problem(file=name, line=mark.line + 1 if mark else None, message=fields.text(message), code="not-yaml")


def comment_problems(name: str, node: Any) -> Iterator[Problem]:
    """TPV looks for `# noqa` in all mappings outside lists, and trips over a comment that ruamel keeps as text."""
    for key, value in node.items() if isinstance(node, CommentedMap) else ():
        if any(isinstance(comment, str) for comment in node.ca.items.get(key, [None])[-1] or ()):
            message = f"TPV {TPV_VERSION} crashes on a comment after the `|` or `>` of `{key}`. Move the comment."
            yield Problem(file=name, line=line_of(node, key), message=fields.text(message))
        yield from comment_problems(name, value)


def _first_use(text: str, position: int) -> int | None:
    """Return the line of the twin of the key at this position. The error tells only where their mapping starts."""
    nodes = [YAML().compose(text)]
    seen = set()
    for node in nodes:
        if id(node) in seen:  # by way of an alias
            continue
        seen.add(id(node))
        if isinstance(node, SequenceNode):
            nodes += node.value
        elif isinstance(node, MappingNode):
            keys = [key for key, _ in node.value]
            if second := next((key for key in keys if key.start_mark.index == position), None):
                twins = (key for key in keys if key.value == second.value and key is not second)
                return next((int(key.start_mark.line) + 1 for key in twins), None)
            nodes += [value for _, value in node.value]
    return None


def shape_problems(name: str, root: Any) -> Iterator[Problem]:
    """Validate each rule and entry on its own, since TPV's nested validation loses the path."""
    if "global" in root:
        yield from _invalid(entities.GlobalConfig, root["global"], name, line_of(root, "global"), "global")
    for kind, model in _CLASSES.items():
        entries = root.get(kind, {})
        if not isinstance(entries, Mapping):
            yield Problem(
                file=name, line=line_of(root, kind), message=f"`{kind}` must be a mapping of keys to entries."
            )
            continue
        for key, node in entries.items():
            line = line_of(entries, key)
            if not isinstance(key, str):
                yield Problem(file=name, line=line, message=f"The key {key} must be text. Put it in quotes.")
            rules = node.get("rules") if isinstance(node, Mapping) else None
            if not isinstance(rules, list):
                yield from _invalid(model, node, name, line, str(key))
                continue
            for index, rule in enumerate(rules):
                yield from _invalid(entities.Rule, rule, name, line_of(rules, index), f"rule {index + 1} of {key}")
            yield from _invalid(model, node, name, line, str(key), leave_out="rules")


def drop_invalid(root: Any) -> None:
    """Drop invalid entries, so that the code of all other entries can still be checked."""
    root.pop("global", None)
    for kind, model in _CLASSES.items():
        if not isinstance(root.get(kind, {}), Mapping):
            del root[kind]
        for key, node in list(root.get(kind, {}).items()):
            if not isinstance(key, str) or any(_invalid(model, node, "", None, "")):
                del root[kind][key]


def _invalid(
    model: type[BaseModel], node: Any, name: str, line: int | None, owner: str, leave_out: str = ""
) -> Iterator[Problem]:
    if not isinstance(node, Mapping):
        yield Problem(file=name, line=line, message=f"{owner} must be a mapping of fields, not {node!r:.60}.")
        return
    try:
        model.model_validate({key: value for key, value in node.items() if key != leave_out})
    except ValidationError as error:
        # A field that takes one of several types gives one error for each.
        by_place: dict[tuple[int | None, str], list[str]] = {}
        for item in error.errors():
            place = (deepest_line(node, item["loc"], line), str(item["loc"][0]) if item["loc"] else "")
            by_place.setdefault(place, []).append(item["msg"].removeprefix("Value error, "))
        for (found, field), causes in by_place.items():
            cause = " or ".join(dict.fromkeys(causes)).replace(" or Input should be", " or")
            subject = f"`{field}` of {owner}" if field else owner
            message = f"{subject}: {cause.replace('Input ', 'it ')}.{_way_to_fix(node, field)}"
            yield Problem(file=name, line=found, message=fields.text(message))
    except (TypeError, ValueError) as error:
        yield Problem(file=name, line=line, message=fields.text(f"{owner}: {error}."))


def _way_to_fix(node: Mapping[str, Any], field: str) -> str:
    """Suggest a fix for what TPV 2 let pass."""
    written = node.get(field)
    if field == "if" and "match" in node:
        return " Rename `match` to `if`."
    if field in node and written is None:
        return f" It is empty: take `{field}:` out."
    if field == "scheduling" and isinstance(written, Mapping):
        tags = (tag for listed in written.values() if isinstance(listed, list) for tag in listed)
        return next((f" Put {tag} in quotes." for tag in tags if isinstance(tag, int | float)), "")
    return ""


def faults(definition: Definition, compile_block: Any) -> Iterator[Fault]:
    if definition.kind in MATCHED_KINDS and not definition.rule and not _SIMPLE_KEY.fullmatch(definition.key):
        try:
            re.compile(definition.key)
        except (re.error, OverflowError, RecursionError) as error:
            yield Fault(line=definition.line, cause=fields.text(error))
    for code in code_fields(definition):
        try:
            compile_block(code.text, code.is_template, code.field == "execute")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            line = code.line(getattr(error, "lineno", None) or 1)
            yield Fault(field=code.field, line=line, cause=fields.text(getattr(error, "msg", None) or error))
        except (AssertionError, IndexError):
            yield Fault(field=code.field, line=code.written.line)


def code_problems(definitions: list[Definition], compile_block: Any) -> Iterator[Problem]:
    """TPV compiles an entry's own fields as it loads. Rules and keys wait for a job."""
    for definition in definitions:
        for fault in faults(definition, compile_block):
            if fault.field and not definition.rule:
                message = DoesNotCompile(key=definition.key, field=fault.field, cause=fault.cause)
                yield Problem(file=definition.file, line=fault.line, message=message.sentence)


def parent_problem(definitions: list[Definition], error: InvalidParentException) -> Problem:
    for definition in reversed(definitions):
        written = definition.fields.get("inherits")
        if not written or definition.rule:
            continue
        if str(error) == f"The specified parent: {written.value} for entity: {definition.key} does not exist":
            cause = "which neither this file nor an earlier one defines"
        elif str(error) == f"Cycle detected in inheritance chain for entity: {definition.key}":
            cause = "and the chain of parents goes round in a circle"
        else:
            continue
        message = f"{definition.key} inherits from {written.value}, {cause}."
        return Problem(file=definition.file, line=written.line, message=message)
    return Problem(file=definitions[-1].file, message=str(error))
