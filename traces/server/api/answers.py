"""What answers hold."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel
from rest_framework import serializers

from traces.server import models
from traces.server.roles import Role, role_of

T = TypeVar("T")


def as_json(document: BaseModel) -> Any:
    return document.model_dump(mode="json", warnings=False)  # a hidden number has become text


def holds(document: type[BaseModel]) -> Callable[[T], T]:
    """Describe a field by a document's type. drf-spectacular takes those, though its annotations do not say so."""
    return extend_schema_field(document)  # type: ignore[arg-type,return-value]


def document_field(shape: type[BaseModel], **options: Any) -> serializers.ReadOnlyField:
    @holds(shape)
    class DocumentField(serializers.ReadOnlyField):
        def to_representation(self, document: BaseModel) -> Any:
            return as_json(document)

    return DocumentField(**options)


def result_field(shape: type[BaseModel], help_text: str = "Once done.") -> serializers.ReadOnlyField:
    """Return a field for the document that the row's run makes. A list leaves it out, as it can be large."""

    @holds(shape)
    class Result(serializers.ReadOnlyField):
        def to_representation(self, row: Any) -> Any:
            return as_json(row.document) if self.parent.parent is None and row.run.is_done else None

    return Result(source="*", help_text=help_text)


class RowResource(serializers.ModelSerializer[Any]):
    # Each resource has these only if it lists them among its fields.
    site = serializers.SlugRelatedField[models.Site]("slug", read_only=True)
    url = serializers.SerializerMethodField(help_text="Its page.")

    def get_url(self, row: Any) -> str:
        return str(self.context["request"].build_absolute_uri(row.get_absolute_url()))


class ProblemResource(serializers.Serializer[Any]):
    file = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()
    needs = serializers.CharField(allow_null=True)
    subject = serializers.CharField()
    choices = serializers.ListField(child=serializers.CharField())


class RunResource(RowResource):
    status = serializers.ChoiceField(models.Run.Status.choices, source="run.status")
    cancelled = serializers.BooleanField(source="run.cancelled", help_text="If so, `status` is `failed`.")
    problems = serializers.SerializerMethodField(help_text="Why it failed.")
    COMMON = ("id", "url", "status", "cancelled", "problems", "created_at")

    @extend_schema_field(ProblemResource(many=True))
    def get_problems(self, row: Any) -> Any:
        # A load error can quote a line, and a file that does not load cannot tell its secrets.
        is_hidden = isinstance(row, models.Revision) and role_of(self.context["request"].user) < Role.EDITOR
        return [] if is_hidden else ProblemResource(row.run.problems, many=True).data
