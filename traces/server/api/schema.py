from collections.abc import Callable
from typing import TypeVar

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel

T = TypeVar("T")


def holds(document: type[BaseModel]) -> Callable[[T], T]:
    """Describe a field by a document's type. drf-spectacular takes those, though its annotations do not say so."""
    return extend_schema_field(document)  # type: ignore[arg-type,return-value]
