"""Finds lines in the nodes that ruamel's round-trip loader makes."""

from collections.abc import Mapping
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from traces.documents.base import CATEGORIES
from traces.engine.child.fields import env_name

_WRITTEN_AS = {"handler_tags": "tags"}


def line_of(node: Any, key: Any) -> int | None:
    if not isinstance(node, CommentedMap | CommentedSeq):
        return None
    if position := (node.lc.data or {}).get(key):
        return int(position[0]) + 1
    if isinstance(node, CommentedMap):
        for merged in node.merge:  # `<<: *anchor`
            if line := line_of(merged, key):
                return line
    return None


def deepest_line(node: Any, path: tuple[Any, ...], line: int | None) -> int | None:
    for key in path:
        if (found := line_of(node, key)) is None:
            break
        node = node[key]
        line = found
    return line


def field_lines(node: Any) -> dict[str, int | None]:
    """Return the line of each flat field of an entry or a rule."""
    lines = {str(name): line_of(node, name) for name in node}
    lines |= {field: lines.get(name) for field, name in _WRITTEN_AS.items()}
    for name in ("params", "context", "resubmit", "env", "oversize", "resource_pool_store"):
        child = node.get(name)
        if isinstance(child, Mapping):
            lines |= {f"{name}.{key}": line_of(child, key) for key in child}
        elif name == "env" and isinstance(child, list):
            lines |= {f"env.{env_name(item)}": line_of(child, index) for index, item in enumerate(child)}
    scheduling = node.get("scheduling") or {}
    for category in CATEGORIES:
        child = scheduling.get(category) or []
        lines |= {f"tags.{tag}": line_of(child, index) for index, tag in enumerate(child)}
    return lines
