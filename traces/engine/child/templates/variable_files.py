"""YAML as Ansible reads it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from traces.documents.base import bad_input
from traces.documents.repository import VAULT_HEADER
from traces.documents.yaml_lines import FastLoader, not_yaml


class Vaulted:
    pass


class Unsafe(str):
    """Text that Ansible does not treat as a template."""


class _AnsibleLoader(FastLoader):  # type: ignore[misc]
    pass


_AnsibleLoader.add_constructor("!vault", lambda loader, node: Vaulted())
_AnsibleLoader.add_constructor("!unsafe", lambda loader, node: Unsafe(node.value))
_AnsibleLoader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: node.value)  # a lone `=`


@dataclass(frozen=True)
class Layer:
    """Variables of one rank in Ansible's precedence."""

    values: dict[str, Any]
    file: str | None = None
    is_encrypted: bool = False


@lru_cache(maxsize=4096)
def read_yaml(name: str, text: str) -> Any:
    try:
        return yaml.load(text, _AnsibleLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise not_yaml(name, error) from error


def read_variables(name: str, text: str, *, may_be_list: bool = True) -> Layer:
    """Ansible takes a list of mappings only in `vars_files`. A file that the admin adds may stand for one of those."""
    if text.startswith(VAULT_HEADER):
        return Layer({}, name, is_encrypted=True)
    values = read_yaml(name, text) or {}
    if may_be_list and isinstance(values, list) and all(isinstance(item, dict) for item in values):
        values = {key: value for item in values for key, value in item.items()}
    if not isinstance(values, dict):
        raise bad_input("A variable file must be a mapping of names to values.", name, 1)
    return Layer(values, name)


def typed_value(typed: str) -> Any:
    """Take what the admin typed as text, unless it is plainly a list, a mapping, a number or a truth value."""
    try:
        return yaml.safe_load(typed) if re.fullmatch(r"\[.*\]|\{[^{].*\}|true|false|-?[1-9]\d*|0", typed) else typed
    except yaml.YAMLError:
        return typed
