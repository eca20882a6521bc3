"""What every stand-in does: answer what the job tells, own up to what it makes up, and refuse the rest."""

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from traces.engine.child import gaps

# The names and tables of Galaxy's own model. See docs/architecture.md for how to renew it.
MODEL = json.loads(Path(__file__).with_name("model.json").read_text())
_NAMES = {name: frozenset(described["names"].split()) for name, described in MODEL["classes"].items()}


class Invented(NamedTuple):
    value: Any
    # TPV's helpers tell datasets apart by id, which any id does. Only config code that reads it depends on its value.
    matters_to_helpers: bool = True


def lacking(class_name: str, path: str, name: str) -> AttributeError:
    """A name that Galaxy lacks too is the config's mistake. Any other makes the job undecided."""
    if name.startswith("__") or (class_name in _NAMES and name not in _NAMES[class_name]):
        return AttributeError(f"'{class_name}' object has no attribute '{name}' in Galaxy {MODEL['galaxy']}")
    return gaps.failure(AttributeError(f"{path} is not available outside Galaxy"), "attribute", path)


class StandIn:
    """A subclass takes the name of the Galaxy class that it stands for."""

    _is_input = False

    def __init__(self, label: str, /, **attributes: Any) -> None:
        self._label = label
        self._invented: dict[str, Invented] = {}
        for name, value in attributes.items():
            store = self._invented if isinstance(value, Invented) else self.__dict__
            store[name] = value

    def __getattr__(self, name: str) -> Any:
        if name in ("_label", "_invented"):  # asked of a half-made copy
            raise AttributeError(name)
        path = f"{self._label}.{name}"
        if name not in self._invented:
            raise lacking(type(self).__name__, path, name)
        invented = self._invented[name]
        if invented.matters_to_helpers or gaps.is_config_code(sys._getframe(1)):
            gaps.notice("invented", path, repr(invented.value), of_input=self._is_input)
        return invented.value

    def __repr__(self) -> str:
        return f"<{self._label}>"


def peek(stand_in: StandIn, name: str) -> Any:
    """Return an attribute, without its counting as read."""
    return stand_in._invented[name].value if name in stand_in._invented else vars(stand_in)[name]


def given_or(value: Any, invented: Any) -> Any:
    return Invented(invented) if value is None else value
