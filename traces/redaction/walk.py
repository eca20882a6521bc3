"""The one walk through a document. It tells where each value stands, from the types and field names on the way."""

import re
from collections.abc import Iterator
from functools import cache
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BaseModel

from traces.documents.recording import Logged
from traces.documents.sentences import Sentence
from traces.documents.tpv import Tpv
from traces.documents.trace import Gap, LogLine

T = TypeVar("T")
# A field with one of these names holds settings, in whichever document it stands.
SECTIONS = {"params": "params", "destination_params": "params", "env": "env", "context": "context", "reads": "context"}
# The keys in these fields are names that an admin chose for values. Other mappings are keyed by ids.
_NAMED_VALUES = {
    *SECTIONS,
    "combined",
    "requested",
    "evaluated",
    "history",
    "fields",
    "preferences",
    "data",
    "assigned",
}
# These hold the value of whatever the enclosing name, or the document's own `field`, says.
_VALUE_OF_NAME = {"value", "final", "code", "before", "after"}
# These hold our own vocabulary, on which pages depend, although their types allow any text.
_VOCABULARY = {"effects", "outcomes", "agreement", "tpv_version"}
_OWN_IDS = {"id", "config", "uuid", "wheel", "commit", "sha", "digest", "job"}
_DIGEST = re.compile(r"[0-9a-f-]{16,64}")
_FLAT_SETTING = re.compile(r"env\.(?:execute|file)(?=: )|(?:env|params|context)\..+", re.DOTALL)


class Place(NamedTuple):
    # The names that an admin chose for the value. None means that the keys here are ids, which tell nothing.
    name: str | None = ""
    # The setting whose value this is, such as `env.TMPDIR`. It is `env.` until the walk has reached a name.
    setting: str | None = None
    # The nearest document, and its field.
    owner: BaseModel | None = None
    field: str = ""

    @property
    def is_log(self) -> bool:
        return self.field == "text" and isinstance(self.owner, LogLine | Logged)

    @property
    def is_output(self) -> bool:
        """Return whether running code wrote the text, so that it can hold any value which that code had."""
        is_gap = self.field == "name" and (isinstance(self.owner, Gap) or hasattr(self.owner, "crash"))
        return is_gap or self.is_log or self.field in ("message", "detail", "crash", "lack", "info", "assigned")

    def of_keys(self) -> "Place":
        return Place(None, None, self.owner, self.field)


TOP = Place()


def parts(value: Any, place: Place) -> Iterator[tuple[Any, Any, Place]]:
    """Yield the key, the value and the place of each part of a document, mapping or list, except our own vocabulary."""
    if isinstance(value, BaseModel):
        yield from _fields(value, place)
    elif isinstance(value, dict):
        yield from _items(value, place)
    else:
        yield from ((index, item, place) for index, item in enumerate(value))


def _fields(document: BaseModel, place: Place) -> Iterator[tuple[str, Any, Place]]:
    about = getattr(document, "field", None)
    for key in _open_fields(type(document)):
        part = getattr(document, key)
        if isinstance(part, Tpv) or (key in _OWN_IDS and isinstance(part, str) and _DIGEST.fullmatch(part)):
            continue
        if key in _VALUE_OF_NAME:
            setting = _setting_named(about) if about else place.setting
            yield key, part, Place(about or place.name or "", setting, document, key)
        else:
            setting = f"{SECTIONS[key]}." if key in SECTIONS else None
            yield key, part, Place("" if key in _NAMED_VALUES else None, setting, document, key)


def _items(mapping: dict[Any, Any], place: Place) -> Iterator[tuple[Any, Any, Place]]:
    label = mapping.get("name") if "value" in mapping else None  # as in env
    for key, item in mapping.items():
        own = label if label and key == "value" else key
        is_label = label and key == "name"
        is_entry = isinstance(item, dict) and "abstract" in item  # in a dump
        name = "" if is_entry or is_label else f"{place.name} {own}".strip()
        if is_label and (place.setting or "").startswith("env."):
            setting = None
        elif place.setting:
            setting = f"{place.setting}{own}" if place.setting.endswith(".") else place.setting
        else:
            setting = _setting_named(key) if isinstance(key, str) and "." in key else None
        yield key, item, Place(None if place.name is None else name, setting, place.owner, place.field)


def _setting_named(field: str) -> str | None:
    if field in SECTIONS:
        return f"{SECTIONS[field]}."
    found = _FLAT_SETTING.match(field)
    return found[0] if found else None


@cache
def _open_fields(shape: type[BaseModel]) -> list[str]:
    fields = shape.model_fields.items()
    return [name for name, field in fields if name not in _VOCABULARY and not _is_choice(field.annotation)]


def _is_choice(annotation: Any) -> bool:
    members = [member for member in get_args(annotation) if member is not NoneType]
    return get_origin(annotation) is Literal or (bool(members) and all(map(_is_choice, members)))


def nodes(value: Any, place: Place = TOP) -> Iterator[tuple[Any, Place]]:
    """Yield the value and everything within it, keys included. A sentence of ours stands for its facts."""
    pending = [(value, place)]
    while pending:
        node, at = pending.pop()
        if isinstance(node, Sentence):
            node = node.message
        yield node, at
        if isinstance(node, dict):
            keys = at.of_keys()
            pending += [(key, keys) for key in node]
        if isinstance(node, BaseModel | dict | list | tuple | set):
            pending += [(part, own) for _, part, own in parts(node, at)][::-1]


class Rewriter:
    """Copies a document and passes each value through `scalar`. Our sentences are worded anew from their facts."""

    def scalar(self, value: str | float, place: Place) -> Any:
        raise NotImplementedError

    def document(self, value: BaseModel, place: Place) -> Any:
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        fields.update((key, self.apply(part, own)) for key, part, own in parts(value, place))
        return type(value).model_construct(**fields)

    def apply(self, value: T, place: Place = TOP) -> T:
        copy: Any = value
        if isinstance(value, Sentence):
            facts = self.apply(value.message, place)
            copy = value if facts == value.message else facts.sentence
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            copy = self.scalar(value, place)
        elif isinstance(value, BaseModel):
            copy = self.document(value, place)
        elif isinstance(value, dict):
            copy = self._mapping(value, place)
        elif isinstance(value, list | tuple | set):
            copy = type(value)(self.apply(item, place) for item in value)
        return copy  # type: ignore[no-any-return]

    def _mapping(self, mapping: dict[Any, Any], place: Place) -> dict[Any, Any]:
        """Copy a mapping. If keys become equal and their values are counts, the counts are added up."""
        copy = type(mapping)()
        keys = place.of_keys()
        for key, part, own in parts(mapping, place):
            key = self.apply(key, keys)
            part = self.apply(part, own)
            if type(part) is int and isinstance(key, str) and not isinstance(key, Sentence):
                key = str(key)
            copy[key] = copy[key] + part if type(copy.get(key)) is type(part) is int else part
        return copy
