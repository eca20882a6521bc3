"""Values of which Galaxy's database tells only a part."""

import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, NoReturn, Self

from traces.documents.job import LEFT_OUT
from traces.engine.child import gaps

_WHOLE = re.compile(r"-?[0-9]{1,18}")
_DECIMAL = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


class StoredNumber:
    """Galaxy stores 31 as "31", and only the tool's definition says which it is. This is whichever code expects."""

    text: str
    path: str

    def note(self) -> None:
        gaps.notice("untyped", self.path, repr(self.text))

    def __eq__(self, other: object) -> bool:
        self.note()
        if isinstance(other, StoredNumber):
            return self.text == other.text
        return self.text == other if isinstance(other, str) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        """A set or dict may hold either. The code's own constants tell which."""
        frame = gaps.config_frame()
        return hash(self.text) if frame and self.text in _texts(frame.f_code.co_consts) else super().__hash__()

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: Any) -> Any:
        return self.text + other if isinstance(other, str) else super().__add__(other)  # type: ignore[misc]

    def __radd__(self, other: Any) -> Any:
        return other + self.text if isinstance(other, str) else super().__radd__(other)  # type: ignore[misc]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.text, name)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class _StoredInt(StoredNumber, int):
    pass


class _StoredFloat(StoredNumber, float):
    pass


def _texts(constants: Any) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, tuple | frozenset | CodeType):
            yield from _texts(getattr(constant, "co_consts", constant))


def number_or_text(text: str, path: str) -> Any:
    if not _DECIMAL.fullmatch(text):
        return text
    number = _StoredInt(text) if _WHOLE.fullmatch(text) else _StoredFloat(text)
    number.text = text
    number.path = path
    return number


class LeftOut:
    """A value that the import did not keep. Any use of it makes the job undecided."""

    def __init__(self, path: str) -> None:
        self._path = path

    def note(self) -> None:
        gaps.notice("left_out", self._path)

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise gaps.failure(ValueError(f"{self._path} was not imported"), "left_out", self._path)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def __repr__(self) -> str:
        return LEFT_OUT

    __bool__ = __contains__ = __eq__ = __getitem__ = __hash__ = __iter__ = __len__ = __str__ = _refuse
