"""Share links in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import CharField, ListField

from traces.server import models
from traces.server.api.answers import RowResource
from traces.server.api.bodies import Body
from traces.server.api.views import Resource
from traces.server.explain import api as explain_api
from traces.server.reviews import api as reviews_api
from traces.server.roles import Role
from traces.server.sharing.actions import shares, snapshots
from traces.server.sizing import api as sizing_api


class ShareBody(Body):
    expires_at = serializers.DateTimeField(default=None, allow_null=True)
    hide = ListField(
        child=CharField(max_length=500),
        default=list,
        max_length=100,
        help_text="Texts to hide besides secrets and people.",
    )
    show = ListField(
        child=CharField(max_length=500),
        default=list,
        max_length=500,
        help_text="Settings whose values are not withheld, such as `params.native_specification`.",
    )


class SizingShareBody(ShareBody):
    tool = CharField(max_length=500, default="", help_text="As in the sizing's `tool`. Without it, the list of all.")


class ShareResource(RowResource):
    state = serializers.CharField()

    class Meta:
        model = models.Share
        fields = ["id", "url", "trace", "review", "by", "created_at", "expires_at", "state"]


class Shareable(Resource):
    @extend_schema(request=ShareBody, responses={201: ShareResource})
    @action(["post"], detail=True)
    def shares(self, request: Request, pk: str) -> Response:
        link = shares.share(self.get_object(), by=self.by, **self.body(ShareBody))
        return Response(ShareResource(link, context={"request": request}).data, 201)


class Traces(Shareable, explain_api.Traces):
    pass


class Reviews(Shareable, reviews_api.Reviews):
    pass


class Sizings(sizing_api.Sizings):
    @extend_schema(request=SizingShareBody, responses={201: ShareResource})
    @action(["post"], detail=True)
    def shares(self, request: Request, pk: str) -> Response:
        body = self.body(SizingShareBody)
        link = shares.share(snapshots.of_sizing(self.get_object(), body.pop("tool")), by=self.by, **body)
        return Response(ShareResource(link, context={"request": request}).data, 201)


class Shares(mixins.DestroyModelMixin, Resource):
    queryset = models.Share.objects.all()
    serializer_class = ShareResource
    roles = {"list": Role.EDITOR, "retrieve": Role.EDITOR}

    def perform_destroy(self, link: Any) -> None:
        shares.revoke(link, by=self.by)
