from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from traces.server import sites
from traces.server.api import bodies
from traces.server.models.sites import path_to_site
from traces.server.roles import Role

PLAIN_TEXT = {(200, "text/plain"): OpenApiTypes.STR}


def format_parameter(*forms: str) -> OpenApiParameter:
    return OpenApiParameter("format", enum=forms, default=forms[0])


@extend_schema_view(
    list=extend_schema(parameters=[OpenApiParameter("site", description="Only this site's, by its name or slug.")])
)
class Resource(ReadOnlyModelViewSet[Any]):
    lookup_value_regex = r"\d{1,18}"
    roles: dict[str, Role] = {}

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset().order_by("-pk")
        if not (name := self.request.query_params.get("site")):
            return rows
        site = sites.find(name)
        return rows.filter(**{path_to_site(rows.model) or "pk": site.pk}) if site else rows.none()

    @property
    def by(self) -> str:
        return self.request.user.get_username()

    def body(self, shape: type[bodies.Body]) -> dict[str, Any]:
        body = shape(data=self.request.data)
        body.is_valid(raise_exception=True)
        return dict(body.validated_data)

    def made(self, row: Any, status: int = 202) -> Response:
        return Response(self.get_serializer(row).data, status)

    def done(self) -> Any:
        row = self.get_object()
        if not row.run.is_done:
            raise Http404
        return row

    def form(self, *forms: str) -> str:
        if (form := self.request.query_params.get("format", forms[0])) not in forms:
            raise ValidationError({"format": f"One of {', '.join(forms)}."})
        return form
