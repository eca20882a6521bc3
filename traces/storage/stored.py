"""A document's stored form: its JSON, with the version of that form as the first key.

The `version` field that some documents have is another matter. It is that of what the API and the commands print.
"""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel

from traces.documents.base import InputError, Problem
from traces.documents.config import Config
from traces.documents.files import Saved
from traces.documents.sentences import AS_FACTS
from traces.explain.access import GroupFacts
from traces.storage import upgrades

D = TypeVar("D", bound=BaseModel)

VERSION_KEY = "stored_version"
# These are stored without their defaults, so to change a default in one of them takes an upgrade.
SPARSE = (Config, GroupFacts, Saved)
_OPENING = re.compile(rb'\{"%b": ?(\d+),?' % VERSION_KEY.encode())


class NewerRelease(InputError):
    def __init__(self, version: int) -> None:
        message = (
            f"A newer release of Vortex UI stored this (as version {version}, and this release reads up to "
            f"{upgrades.current_version()}). Install that release again, or restore a backup from before it."
        )
        super().__init__(Problem(message=message))


def write(document: BaseModel) -> str:
    """Return the stored form. No other code makes it."""
    text = document.model_dump_json(context=AS_FACTS, exclude_defaults=isinstance(document, SPARSE))
    comma = "" if text == "{}" else ","
    return f'{{"{VERSION_KEY}":{upgrades.current_version()}{comma}{text[1:]}'


def has_version(text: bytes) -> bool:
    return bool(_OPENING.match(text))


def read(shape: type[D], text: bytes) -> D:
    """Read a stored form. Its version is read off the start, so one that needs no upgrade is parsed only once."""
    version = 1
    if opening := _OPENING.match(text):
        version = int(opening[1])
        text = b"{" + text[opening.end() :]
    if _needs_upgrade(shape, version):
        return shape.model_validate_json(json.dumps(upgrades.upgraded(shape, json.loads(text), version)))
    return shape.model_validate_json(text)


def read_data(shape: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of today's document for a stored form that the database has parsed."""
    version = data.get(VERSION_KEY, 1)
    fields = {name: value for name, value in data.items() if name != VERSION_KEY}
    return upgrades.upgraded(shape, fields, version) if _needs_upgrade(shape, version) else fields


def _needs_upgrade(shape: type[BaseModel], version: int) -> bool:
    if version > upgrades.current_version():
        raise NewerRelease(version)
    return version < upgrades.current_version() and upgrades.are_due(shape, version)
