"""Values that we do not have. Each carries on, so that one pass finds all that is missing."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import jinja2
from jinja2.utils import missing

from traces.documents.base import Location, Problem

_MARK = "VAULT-ENCRYPTED-"
_FROM_THE_SERVER = ("ansible_", "inventory_hostname")
# By the name of each template in use, the lines of its header.
header_lines: dict[str, int] = {}
# By the id of each mapping within a variable, its path, to name what it lacks. Holding it keeps the id from reuse.
paths: dict[int, tuple[str, object]] = {}


@dataclass
class Notes:
    has_vault: bool = False  # a wholly encrypted file, in which any unknown name may be defined
    undefined: dict[str, Location] = field(default_factory=dict)
    steered_by: set[str] = field(default_factory=set)  # placeholders that were tested, and so may leave no mark
    texts: dict[str, str] = field(default_factory=dict)  # of files that were looked up

    def add(self, other: "Notes") -> None:
        for name in other.undefined:
            self.undefined.setdefault(name, position())
        self.steered_by |= other.steered_by
        self.texts |= other.texts

    def vaulted(self, text: str) -> set[str]:
        return self.steered_by | {name.rstrip(".") for name in re.findall(rf"{_MARK}([\w.]+)", text)}

    def problems(self) -> list[Problem]:
        return [
            Problem(**dict(at), message=f"The variable {name} is undefined.", needs="variable", subject=name)
            for name, at in self.undefined.items()
        ]


notes: ContextVar[Notes] = ContextVar("notes")


@contextmanager
def noting(has_vault: bool | None = None) -> Iterator[Notes]:
    """Collect notes apart from the notes around it."""
    own = Notes(notes.get().has_vault if has_vault is None else has_vault)
    token = notes.set(own)
    try:
        yield own
    finally:
        notes.reset(token)


def position() -> Location:
    frame: Any = sys._getframe()
    while frame:
        template = frame.f_globals.get("__jinja_template__")
        if template and template.filename in header_lines:
            line = template.get_corresponding_lineno(frame.f_lineno)
            return Location(file=template.filename, line=line + header_lines[template.filename])
        frame = frame.f_back
    return Location()


class Placeholder(str):
    """For a value in a vault. It may be a text, a list or a mapping, so it passes for each."""

    @classmethod
    def of(cls, path: str) -> "Placeholder":
        return cls(_MARK + re.sub(r"[^A-Za-z0-9_.]", "_", path))

    def _steer(self) -> bool:
        notes.get().steered_by.add(self.removeprefix(_MARK))
        return True

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "jinja_")):
            raise AttributeError(name)
        return Placeholder.of(f"{self.removeprefix(_MARK)}.{name}")

    def __getitem__(self, key: Any) -> Any:
        return self

    def __iter__(self) -> Iterator[str]:
        return iter([self])

    def items(self) -> list[tuple[str, str]]:
        return [(self, self)]

    def __eq__(self, other: object) -> bool:
        return self._steer() and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __contains__(self, part: object) -> bool:
        return not self._steer()

    def _stay(self, *args: Any, **kwargs: Any) -> Any:
        return self

    __bool__ = _steer
    __hash__ = str.__hash__
    __call__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = _stay
    __lt__ = __le__ = __gt__ = __ge__ = _stay


class _CarriesOn:
    def _use(self) -> Any:
        """Note the lack, and return what stands in."""
        raise NotImplementedError

    def __str__(self) -> str:
        return str(self._use())

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._use()))

    def __len__(self) -> int:
        return len(list(self._use()))

    def __bool__(self) -> bool:
        return bool(self._use())

    def __eq__(self, other: object) -> bool:
        stand_in = self._use()
        return isinstance(stand_in, Placeholder) and stand_in == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return 0

    def __add__(self, other: object) -> Any:
        stand_in = self._use()
        return stand_in + other if stand_in and isinstance(other, str) else self

    def __radd__(self, other: object) -> Any:
        stand_in = self._use()
        return other + stand_in if stand_in and isinstance(other, str) else self

    def _carry_on(self, *args: Any, **kwargs: Any) -> Any:
        stand_in = self._use()
        return stand_in if isinstance(stand_in, Placeholder) else self

    __repr__ = __str__  # as part of a list that is printed
    __int__ = __len__
    __call__ = __sub__ = __mul__ = __rmul__ = __truediv__ = _carry_on
    __lt__ = __le__ = __gt__ = __ge__ = _carry_on


class Noted(_CarriesOn, jinja2.ChainableUndefined):  # type: ignore[misc]
    """An undefined name."""

    def _placeholder(self) -> Placeholder | None:
        is_variable = self._undefined_obj is missing and self._undefined_name and not self._undefined_hint
        name = str(self._undefined_name)
        if is_variable and notes.get().has_vault and not name.startswith(_FROM_THE_SERVER):
            return Placeholder.of(name)
        return None

    def _use(self) -> Any:
        if (placeholder := self._placeholder()) is not None:
            return placeholder
        if self._undefined_name is not None:  # not the result of `x if y` without an else
            path, _ = paths.get(id(self._undefined_obj), ("", None))
            name = f"{path}.{self._undefined_name}" if path else str(self._undefined_name)
            notes.get().undefined.setdefault(name, position())
        return ""

    def __getattr__(self, name: str) -> Any:
        if name in ("items", "keys", "values") and (placeholder := self._placeholder()) is not None:
            return getattr(placeholder, name)
        return super().__getattr__(name)


class Unusable(_CarriesOn):
    """A part of a variable that could not be worked out. As in Ansible, that matters only once the part is used."""

    def __init__(self, lacked: Notes, partial: Any = "", error: Exception | None = None) -> None:
        self._lacked = lacked
        self._partial = partial
        self._error = error

    @classmethod
    def unknown(cls, name: str) -> "Unusable":
        return cls(Notes(undefined={name: Location()}))

    def _use(self) -> Any:
        notes.get().add(self._lacked)
        if self._error:
            raise self._error
        return self._partial

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "jinja_")):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> Any:
        return self


def for_use(value: Any) -> Any:
    if isinstance(value, Unusable):
        return value._use()
    if isinstance(value, Noted) and (placeholder := value._placeholder()) is not None:
        return placeholder
    return value
