"""Deployments in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField

from traces.server import models
from traces.server.api.answers import RowResource
from traces.server.api.bodies import Body, RevisionField
from traces.server.api.views import Resource
from traces.server.deployments.actions import deployments
from traces.server.roles import Role


class DeploymentBody(Body):
    revision = RevisionField()
    at = serializers.DateTimeField(
        default=None, allow_null=True, help_text="Adds a past deployment, or corrects the date of this revision's."
    )
    anyway = BooleanField(default=False, help_text="Also marks a draft that lacks changes which were deployed since.")


class DeploymentResource(RowResource):
    class Meta:
        model = models.Deployment
        fields = ["id", "site", "revision", "by", "at", "until"]


class Deployments(mixins.DestroyModelMixin, Resource):
    queryset = models.Deployment.objects.select_related("site")
    serializer_class = DeploymentResource
    roles = {"create": Role.ADMIN, "destroy": Role.ADMIN}

    @extend_schema(request=DeploymentBody, responses={201: DeploymentResource})
    def create(self, request: Request) -> Response:
        return self.made(deployments.deploy(by=self.by, **self.body(DeploymentBody)), 201)

    def perform_destroy(self, deployment: Any) -> None:
        deployments.remove(deployment, by=self.by)
