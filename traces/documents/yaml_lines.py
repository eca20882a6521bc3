from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from traces.documents.base import InputError, bad_input

FastLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def not_yaml(name: str, error: Exception) -> InputError:
    mark = getattr(error, "problem_mark", None)
    return bad_input(f"Not valid YAML: {getattr(error, 'problem', error)}.", name, mark and mark.line + 1)


def block_end(lines: list[str], line: int) -> int:
    """Return the last line of the key or list item that starts here, going by indentation."""
    opening = lines[line - 1]
    depth = len(opening) - len(opening.lstrip())
    is_item = opening.lstrip().startswith("-")
    end = line
    for number in range(line, len(lines)):
        stripped = lines[number].lstrip()
        indent = len(lines[number]) - len(stripped)
        if not stripped or (stripped.startswith("#") and indent <= depth):
            continue
        if indent < depth or (indent == depth and (is_item or not stripped.startswith("- "))):
            break
        end = number + 1
    return end


def lines_by_key(dumped: str, source: str, keys: Sequence[str], *, nearest: bool = True) -> list[int]:
    """Find, for each line of data that was written anew, its line in the source, where the data stood below `keys`.

    What the source lacks gets the line of the nearest key above it, or else 0.
    """
    lines = [0] * len(dumped.splitlines())
    start = node = yaml.compose(source, FastLoader)
    for key in keys:
        start, node = children(node).get(key, (start, None))
    pairs = _line_pairs(yaml.compose(dumped, FastLoader), node, start.start_mark.line if start else 0, nearest)
    for own, theirs in pairs:
        if own < len(lines):
            lines[own] = theirs + 1
    return lines


def children(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Return, by key or index, the node at which each child starts and its value."""
    if isinstance(node, yaml.SequenceNode):
        return {str(index): (item, item) for index, item in enumerate(node.value)}
    if not isinstance(node, yaml.MappingNode):
        return {}
    parts: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in node.value:
        if key.value == "<<":
            for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                parts = children(merged) | parts
        else:
            parts[str(key.value)] = (key, value)
    return parts


def _line_pairs(own: yaml.Node | None, theirs: yaml.Node | None, line: int, nearest: bool) -> Iterator[tuple[int, int]]:
    """Lines are counted from 0. Later pairs are more exact."""
    if isinstance(own, yaml.ScalarNode) and (theirs or nearest):
        is_block = own.style == "|" and getattr(theirs, "style", None) == "|"
        for offset in range(1, own.end_mark.line - own.start_mark.line + bool(own.end_mark.column)):
            yield own.start_mark.line + offset, line + offset * is_block
    known = children(theirs)
    for name, (key, value) in children(own).items():
        their_key, their_value = known.get(name, (None, None))
        own_line = their_key.start_mark.line if their_key else line
        if their_key or nearest:
            yield key.start_mark.line, own_line
            yield from _line_pairs(value, their_value, own_line, nearest)
