"""The one door through which a row's document and texts are read. While a viewer is served, it redacts secrets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, Protocol, Self, TypeVar, overload

from django.apps import apps
from django.db import models
from django.db.models.query_utils import DeferredAttribute
from pydantic import BaseModel

from traces.server.models.blobs import unpack

D = TypeVar("D", bound=BaseModel)
T = TypeVar("T")
# In any table, a column with one of these names can quote a config.
_QUOTING_COLUMNS = {"destination", "candidates", "verdict", "failure", "problem", "refused_why", "message", "url"}
_QUOTING_COLUMNS |= {"cause", "title"}


class Redaction(Protocol):
    def of_document(self, value: T, row: models.Model) -> T: ...

    def of_column(self, value: T, site_id: int | None) -> T: ...


# It is asked anew each time, since the API learns who is asking only within the view.
_for_reader: ContextVar[Callable[[], Redaction | None]] = ContextVar("redaction_for_reader", default=lambda: None)


@contextmanager
def redacted_by(choose: Callable[[], Redaction | None]) -> Iterator[None]:
    token = _for_reader.set(choose)
    try:
        yield
    finally:
        _for_reader.reset(token)


def current_redaction() -> Redaction | None:
    return _for_reader.get()()


def as_reader_may_see(value: T, row: models.Model) -> T:
    redaction = current_redaction()
    return redaction.of_document(value, row) if redaction else value


def columns_as_reader_may_see(value: T, site_id: int | None) -> T:
    """Redact what was read from columns. A query that gives values in place of rows has to call this itself."""
    redaction = current_redaction()
    return redaction.of_column(value, site_id) if redaction else value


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
        key = (self.field, current_redaction() is not None)
        if key not in opened:
            opened[key] = as_reader_may_see(unpack(self.shape, getattr(row, self.field)), row)
        return opened[key]


class _RedactedColumn(DeferredAttribute):
    def __get__(self, row: Any, owner: Any = None) -> Any:
        value = super().__get__(row, owner)
        if row is None or not value or row._state.adding:
            return value
        return columns_as_reader_may_see(value, vars(row).get("site_id"))

    def __set__(self, row: models.Model, value: Any) -> None:
        vars(row)[self.field.attname] = value


def redact_quoting_columns() -> None:
    for model in apps.all_models["traces"].values():
        for field in model._meta.fields:
            if field.name in _QUOTING_COLUMNS:
                setattr(model, field.attname, _RedactedColumn(field))
