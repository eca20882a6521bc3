import re
from collections.abc import Callable
from hashlib import sha256
from threading import Lock
from typing import Any

import yaml
from cachetools import LRUCache, cached

from traces.documents.base import InputError, bad_input
from traces.documents.files import BARE_RETURN
from traces.documents.yaml_lines import FastLoader, children, not_yaml

ENCODING = "utf-8-sig"
MAX_NESTING = 50
MAX_NODES = 1_000_000


def not_utf8(name: str, line: int | None = None) -> InputError:
    return bad_input("The file is not UTF-8 text. Save it as UTF-8.", name, line)


def decode(name: str, data: bytes) -> str:
    try:
        return data.decode(ENCODING)
    except UnicodeDecodeError as error:
        raise not_utf8(name, len(re.findall(rb"\r\n?|\n", error.object[: error.start])) + 1) from error


def without_bare_returns(text: str) -> str:
    """Turn each lone CR into LF. YAML ends a line there too, and every line number must agree with it."""
    return BARE_RETURN.sub("\n", text)


# Neighbouring commits share nearly all their files. Only a text that has passed is remembered.
@cached(LRUCache(1000), key=lambda name, text: sha256(text.encode(errors="surrogatepass")).digest(), lock=Lock())
def check_yaml_size(name: str, text: str) -> None:
    """Refuse deep nesting and alias bombs from the stream of events, before anything is built."""
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    nodes = 0
    too_deep = f"The file is nested more than {MAX_NESTING} levels deep."
    try:
        for event in yaml.parse(text, FastLoader):
            anchor = getattr(event, "anchor", None)
            line = event.start_mark.line + 1 if event.start_mark else None
            if isinstance(event, yaml.AliasEvent):
                if any(anchor == open_anchor for open_anchor, _ in open_nodes):
                    raise bad_input(f"The alias *{anchor} stands inside its own anchor.", name, line)
                nodes += sizes.get(anchor or "", 1)
            elif isinstance(event, yaml.ScalarEvent):
                size = sizes[anchor or ""] = 1 + len(event.value) // 100
                nodes += size
            elif isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((anchor, nodes))
                nodes += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = open_nodes.pop()
                sizes[anchor or ""] = nodes - before
            if len(open_nodes) > MAX_NESTING:
                raise bad_input(too_deep, name, line)
            if nodes > MAX_NODES:
                raise bad_input(f"With its aliases expanded, the file has more than {MAX_NODES:,} values.", name, line)
    except yaml.YAMLError as error:
        # Whoever reads the file reports any other, in the terms of its own YAML version.
        if "nesting" in str(getattr(error, "problem", "")):  # libyaml's own limit, met while it looks ahead
            raise bad_input(too_deep, name) from error


class _TolerantLoader(yaml.SafeLoader):
    """Galaxy's and Ansible's own tags, such as !vault, hold nothing that is needed here."""


_TolerantLoader.add_multi_constructor("!", lambda loader, tag, node: None)


def read_yaml(name: str, text: str) -> Any:
    """Read YAML as Galaxy does. TPV's files are read by TPV."""
    return read_yaml_with_lines(name, text)[0]


def read_yaml_with_lines(name: str, text: str) -> tuple[Any, Callable[..., int | None]]:
    """Read YAML, with a function that gives the line for a path of keys and indexes, or for as much of it as exists."""
    check_yaml_size(name, text)
    try:
        loader = _TolerantLoader(text)
        root = loader.get_single_node()
        data = root and loader.construct_document(root)  # which also puts merged keys among the nodes
    except (yaml.YAMLError, ValueError) as error:
        raise not_yaml(name, error) from error
    keyed: dict[int, dict[str, tuple[yaml.Node, yaml.Node]]] = {}

    def line_of(*path: object) -> int | None:
        node = root
        line = None
        for step in path:
            if id(node) not in keyed:
                keyed[id(node)] = children(node)
            if not (child := keyed[id(node)].get(str(step))):
                break
            line = child[0].start_mark.line + 1
            node = child[1]
        return line

    return data, line_of
