"""Where the recorder sends its lines."""

import io
from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from traces.documents.records import Receipt
from traces.server.models import Site
from traces.server.recorder.actions import recorder_tokens, records
from traces.sources.jobs import records as record_lines


class RecorderAuthentication(TokenAuthentication):
    """Gives no account, so nothing else that asks for one can be reached with this token."""

    def authenticate_credentials(self, key: str) -> tuple[Any, Site]:
        if site := recorder_tokens.site_of(key):
            return AnonymousUser(), site
        raise AuthenticationFailed("This is no recorder's token, or it has been revoked.")


class RecorderScheme(TokenScheme):  # type: ignore[no-untyped-call]
    """Gives the recorder's token a padlock of its own on the API page."""

    target_class = f"{__name__}.RecorderAuthentication"
    name = "recorderToken"
    priority = 1


class IsRecorder(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Site)


class Records(APIView):
    authentication_classes = [RecorderAuthentication]
    permission_classes = [IsRecorder]

    @extend_schema(request={"application/x-ndjson": OpenApiTypes.STR}, responses={200: Receipt})
    def post(self, request: Request) -> Response:
        """Lines as the recorder writes them. A bad one is counted, and does not hold up the others."""
        assert isinstance(request.auth, Site)
        lines = record_lines.read("request", io.BytesIO(request.body))
        receipt = records.receive(request.auth, lines)
        if receipt.problems:
            records.note_refusal(request.auth, f"One of its lines could not be used: {receipt.problems[0]}")
        return Response(receipt.model_dump())
