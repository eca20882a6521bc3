"""The one door through which a row's document is read. While a viewer is being served, it hides secrets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, Self, TypeVar, overload

from django.db import models
from pydantic import BaseModel

from traces.models.blobs import unpack

D = TypeVar("D", bound=BaseModel)
T = TypeVar("T")
Veil = Callable[[Any, models.Model], Any]
# Asked anew each time, since the API learns who is asking only within the view.
veil_for_reader: ContextVar[Callable[[], Veil | None]] = ContextVar("veil_for_reader", default=lambda: None)


@contextmanager
def veiled_by(choose: Callable[[], Veil | None]) -> Iterator[None]:
    token = veil_for_reader.set(choose)
    try:
        yield
    finally:
        veil_for_reader.reset(token)


def current_veil() -> Veil | None:
    return veil_for_reader.get()()


def as_reader_may_see(value: T, row: models.Model) -> T:
    veil = current_veil()
    return veil(value, row) if veil else value


class StoredDocument(Generic[D]):
    def __init__(self, shape: type[D], field: str = "packed") -> None:
        self.shape = shape
        self.field = field

    @overload
    def __get__(self, row: None, owner: type) -> Self: ...

    @overload
    def __get__(self, row: models.Model, owner: type) -> D: ...

    def __get__(self, row: models.Model | None, owner: type) -> "D | Self":
        if row is None:
            return self
        opened: dict[tuple[str, bool], D] = vars(row).setdefault("_documents", {})
        key = (self.field, current_veil() is not None)
        if key not in opened:
            opened[key] = as_reader_may_see(unpack(self.shape, getattr(row, self.field)), row)
        return opened[key]
