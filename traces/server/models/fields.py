"""Columns that hold documents or sentences. Whatever passes through one is given its version, or is upgraded."""

import json
from collections.abc import Callable
from typing import Any

from django.db import models
from pydantic import BaseModel

from traces.documents.sentences import OneSentence, message_of
from traces.storage import stored


class DocumentField(models.JSONField):
    """Takes a document or its fields, and gives the fields. An empty value stands for no document."""

    def __init__(self, shape: type[BaseModel], **options: Any) -> None:
        self.shape = shape
        super().__init__(**options)

    def clone(self) -> Any:
        """Migrations get a plain column, since they must not depend on today's documents."""
        return models.JSONField(**self.deconstruct()[3])

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(self._for_each_document(self._written, value) if value else value)

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        data = super().from_db_value(value, expression, connection)
        return self._for_each_document(self._read, data) if data else data

    def _written(self, document: Any) -> Any:
        return json.loads(stored.write(self.shape.model_validate(document)))

    def _read(self, data: Any) -> Any:
        return stored.read_data(self.shape, data)

    def _for_each_document(self, convert: Callable[[Any], Any], value: Any) -> Any:
        return convert(value)


class DocumentListField(DocumentField):
    def _for_each_document(self, convert: Callable[[Any], Any], value: Any) -> Any:
        return [convert(document) for document in value]


class DocumentsByNameField(DocumentField):
    def _for_each_document(self, convert: Callable[[Any], Any], value: Any) -> Any:
        return {name: convert(document) for name, document in value.items()}


class SentenceField(models.TextField):
    """Holds the facts of a sentence of ours, and gives today's words. Any other text is kept as it is."""

    def clone(self) -> Any:
        return models.TextField(**self.deconstruct()[3])

    def get_prep_value(self, value: Any) -> Any:
        return stored.write(OneSentence(text=value)) if message_of(value) else super().get_prep_value(value)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        encoded = (value or "").encode()  # an outer join gives NULL
        return stored.read(OneSentence, encoded).text if stored.has_version(encoded) else value
