"""Every value of a YAML file, with the names above it and as the file spells it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import yaml

from traces.documents.base import InputError
from traces.documents.yaml_lines import FastLoader
from traces.sources.text import check_yaml_size


class Scalar(NamedTuple):
    names: tuple[str, ...]
    text: str
    meaning: str  # as a template prints it, which for 0x1F or 1_000 is not the text
    lines: list[str]  # with its quotes, escapes and folds
    start: int = 0  # where it stands in the file's text
    end: int = 0


@lru_cache(maxsize=128)  # neighbouring commits share nearly all their files
def scalars(name: str, text: str) -> tuple[Scalar, ...]:
    """Return nothing for a file that is no YAML, or too large: whoever needs such a file reports that."""
    found: list[Scalar] = []
    with suppress(InputError, yaml.YAMLError):
        check_yaml_size(name, text)
        for root in yaml.compose_all(text, FastLoader):
            found += _below(root, (), text)
    return tuple(found)


def _below(node: yaml.Node, names: tuple[str, ...], source: str) -> Iterator[Scalar]:
    if isinstance(node, yaml.MappingNode):
        # As in a list of environment variables.
        labels = [str(value.value) for key, value in node.value if key.value in ("name", "key")]
        for key, value in node.value:
            own = [key.value] if isinstance(key.value, str) else []
            if labels and key.value == "value":
                own = labels
            yield from _below(value, (*names, *own), source)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _below(item, names, source)
    elif node.tag.rpartition(":")[2] not in ("bool", "null", "!vault"):
        written = source[node.start_mark.index : node.end_mark.index].splitlines()
        lines = written[1:] if getattr(node, "style", None) in ("|", ">") else written
        stripped = [line.strip() for line in lines]
        yield Scalar(names, node.value, _meaning(node), stripped, node.start_mark.index, node.end_mark.index)


def _meaning(node: yaml.Node) -> str:
    with suppress(yaml.YAMLError, ValueError):
        return str(yaml.constructor.SafeConstructor().construct_object(node))
    return str(node.value)
