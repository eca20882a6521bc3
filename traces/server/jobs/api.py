"""Recorded jobs and replays in the API."""

from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from traces.documents.base import bad_input
from traces.documents.job import RecordedJob
from traces.replay import metrics_export
from traces.replay.figures import Metrics
from traces.server import models, sites
from traces.server.api.answers import RowResource, RunResource, as_json, holds, result_field, site_field
from traces.server.api.bodies import Body, RevisionField, SiteField
from traces.server.api.views import PLAIN_TEXT, Resource, format_parameter
from traces.server.jobs.actions import happenings, replays
from traces.server.jobs.actions.happenings import HAPPENINGS
from traces.server.roles import Role


class ReplayBody(Body):
    site = SiteField()
    revision = RevisionField(
        default=None, allow_null=True, help_text="Without it, each job on the revision deployed at its time."
    )


class JobResource(RowResource):
    site = site_field()
    recorded = serializers.SerializerMethodField()

    class Meta:
        model = models.StoredJob
        fields = ["id", "url", "site", "galaxy_id", "recorded"]

    @holds(RecordedJob)
    def get_recorded(self, row: models.StoredJob) -> Any:
        return as_json(row.document)


class ReplayResource(RunResource):
    site = site_field()
    metrics = result_field(Metrics)
    is_outdated = serializers.SerializerMethodField(help_text="The jobs or deployments have changed since.")

    class Meta:
        model = models.Replay
        fields = [*RunResource.COMMON, "site", "revision", "metrics", "is_outdated"]

    def get_is_outdated(self, row: models.Replay) -> bool:
        # An upgrade must not change what the API says of a stored replay.
        return row.run.state == models.Run.Status.DONE and bool(row.changed_inputs - {"made_by"})


@extend_schema_view(list=extend_schema(parameters=[OpenApiParameter("happened", enum=list(HAPPENINGS))]))
class Jobs(Resource):
    queryset = models.StoredJob.objects.prefetch_related("site")
    serializer_class = JobResource

    def get_queryset(self) -> QuerySet[Any]:
        jobs = super().get_queryset().filter(models.JobImport.ended())
        if not (happening := self.request.query_params.get("happened")):
            return jobs
        if happening not in HAPPENINGS:
            raise bad_input(f"`happened` is one of {', '.join(HAPPENINGS)}.")
        return jobs.filter(happenings.condition(happening, sites.find(self.request.query_params.get("site", ""))))


class Replays(Resource):
    queryset = models.Replay.objects.select_related("site", "run").defer("packed")
    serializer_class = ReplayResource
    roles = {"create": Role.VIEWER}

    @extend_schema(request=ReplayBody, responses={202: ReplayResource})
    def create(self, request: Request) -> Response:
        body = self.body(ReplayBody)
        if body["revision"] and body["revision"].site != body["site"]:
            raise bad_input("The revision belongs to another site.")
        return self.made(replays.request_replay(**body))

    @extend_schema(
        parameters=[format_parameter("json", "text", "csv")],
        responses=PLAIN_TEXT | {(200, "application/json"): OpenApiTypes.OBJECT},
    )
    @action(detail=True)
    def metrics(self, request: Request, pk: str) -> HttpResponse:
        form = self.form(*metrics_export.CONTENT_TYPES)
        replay = cast(models.Replay, self.done())
        return HttpResponse(
            metrics_export.export(replay.document, form), f"{metrics_export.CONTENT_TYPES[form]}; charset=utf-8"
        )
