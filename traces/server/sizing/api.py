"""Sizings in the API."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from traces.documents.base import bad_input
from traces.server import models
from traces.server.api.answers import RunResource, result_field
from traces.server.api.bodies import Body, SiteField
from traces.server.api.views import Resource
from traces.server.configs.api import RevisionResource
from traces.server.sizing.actions import sizing
from traces.sizing.documents import LEAST_SHARE, MOST_SHARE, Sizing


class SizingBody(Body):
    site = SiteField()
    may_fail = serializers.FloatField(
        required=False,
        allow_null=True,
        min_value=LEAST_SHARE,
        max_value=MOST_SHARE,
        help_text="The share of first tries that may fail, such as 0.05, or null for the default. The site keeps it.",
    )


class SizingDraftBody(Body):
    tools = serializers.ListField(
        child=serializers.CharField(max_length=500), max_length=5000, help_text="As in the sizing's `tool`."
    )


class SizingResource(RunResource):
    sizing = result_field(Sizing)

    class Meta:
        model = models.StoredSizing
        fields = [*RunResource.COMMON, "site", "revision", "sizing"]


class Sizings(Resource):
    queryset = models.StoredSizing.objects.select_related("site", "run").defer("packed")
    serializer_class = SizingResource

    @extend_schema(request=SizingBody, responses={202: SizingResource})
    def create(self, request: Request) -> Response:
        """Sizes the site's tools anew. Once that is done, it takes the place of the earlier sizing."""
        body = self.body(SizingBody)
        if "may_fail" in body:
            sizing.set_share(body["site"], body["may_fail"], by=self.by)
        done, pending = sizing.to_show(body["site"], again=True)
        if not (done or pending):
            raise bad_input("The site has no revision, or none of its jobs says what it used.")
        return self.made(pending or done)

    @extend_schema(request=SizingDraftBody, responses={202: RevisionResource})
    @action(["post"], detail=True)
    def draft(self, request: Request, pk: str) -> Response:
        """Writes the suggestions for these tools into one draft."""
        draft = sizing.draft(self.done(), self.body(SizingDraftBody)["tools"], by=self.by)
        return Response(RevisionResource(draft, context={"request": request}).data, 202)
