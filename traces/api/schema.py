from typing import Any

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel


def holds(document: type[BaseModel]) -> Any:
    """Describes a field by a document's type. drf-spectacular takes those, though its annotations do not say so."""
    return extend_schema_field(document)  # type: ignore[arg-type]
