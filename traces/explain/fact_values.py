"""Reads an assumed value as the type that the config holds for it."""

import json
from collections.abc import Collection
from typing import Any

from traces.documents.base import InputError, bad_input
from traces.documents.job import typed_value
from traces.documents.sentences import Message
from traces.documents.sizes import read_number

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

_TYPES = {
    "bool": "true or false",
    "int": "a number",
    "float": "a number",
    "str": "text",
    "list": "a list, written as JSON",
    "dict": "a mapping, written as JSON",
}


class FactOfWrongType(Message):
    name: str
    text: str
    types: list[str]  # by Python's names

    def words(self) -> str:
        wanted = dict.fromkeys(noun for name, noun in _TYPES.items() if name in self.types)
        return f"`{self.name}` takes {' or '.join(wanted)}, which `{self.text}` is not."


class FactOfUnknownType(Message):
    name: str
    text: str

    def words(self) -> str:
        return (
            f"The config holds no value for `{self.name}` that tells how to read `{self.text}`. "
            'Write it as JSON, such as 12000, false or "text".'
        )


def number(text: str) -> int | float | None:
    """Read a number such as `12,000`. `1,5` is none, since that comma can be read in two ways."""
    try:
        value = read_number(text, text, thousands=",")
    except ValueError:
        return None
    return value if set(text) & set(".eE") else int(value)


def _wrong_type(name: str, text: str, types: Collection[type]) -> InputError:
    return bad_input(FactOfWrongType(name=name, text=text, types=sorted(kind.__name__ for kind in types)))


def from_text(name: str, text: str, types: Collection[type]) -> Any:
    word = text.strip().lower()
    as_json = typed_value(text)
    amount = number(text)
    if not set(types) - {type(None)}:
        if as_json == text and (word in _TRUTHS or amount is not None):
            raise bad_input(FactOfUnknownType(name=name, text=text))
        return as_json
    if bool in types and word in _TRUTHS:
        return _TRUTHS[word]
    if amount is not None and (int in types or float in types):
        return amount if int in types else float(amount)
    if bool in types and word in ("0", "1"):
        return word == "1"
    if isinstance(as_json, list | dict | str | None) and type(as_json) in types:
        return as_json
    if str in types:
        return text
    raise _wrong_type(name, text, types)


def from_json(name: str, value: Any, types: Collection[type]) -> Any:
    if type(value) in types or not set(types) - {type(None)}:
        return value
    if isinstance(value, str):
        return from_text(name, value, types)
    is_number = type(value) in (int, float)
    if str in types and not is_number:  # whether false stands for "no" or "false" is anyone's guess
        raise _wrong_type(name, json.dumps(value), types)
    return from_text(name, json.dumps(value), types)
