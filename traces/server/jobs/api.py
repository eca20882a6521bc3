"""Recorded jobs, their imports and their replays in the API."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField

from traces.documents.base import InputError, bad_input
from traces.documents.job import RecordedJob
from traces.documents.job_import import TableOptions
from traces.replay import metrics_export
from traces.replay.figures import Metrics
from traces.server import models, sites
from traces.server.api.answers import RowResource, RunResource, document_field, result_field
from traces.server.api.bodies import Body, RevisionField, SiteField
from traces.server.api.views import PLAIN_TEXT, Resource, format_parameter
from traces.server.jobs.actions import happenings, jobs, replays
from traces.server.jobs.actions.happenings import HAPPENINGS
from traces.server.roles import Role
from traces.sources.jobs.job_rows import SIZE_UNITS
from traces.sources.jobs.job_tables import MAX_BYTES, JobTable, Preview
from traces.sources.jobs.job_times import DATE_ORDERS


class ReplayBody(Body):
    site = SiteField()
    revision = RevisionField(
        default=None, allow_null=True, help_text="Without it, each job on the revision deployed at its time."
    )


class JobResource(RowResource):
    recorded = document_field(RecordedJob, source="document")

    class Meta:
        model = models.StoredJob
        fields = ["id", "url", "site", "galaxy_id", "recorded"]


class ReplayResource(RunResource):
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
        rows = super().get_queryset().filter(models.JobImport.ended())
        if not (happening := self.request.query_params.get("happened")):
            return rows
        if happening not in HAPPENINGS:
            raise bad_input(f"`happened` is one of {', '.join(HAPPENINGS)}.")
        return rows.filter(happenings.condition(happening, sites.find(self.request.query_params.get("site", ""))))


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
        return HttpResponse(
            metrics_export.export(self.done().document, form), f"{metrics_export.CONTENT_TYPES[form]}; charset=utf-8"
        )


class JobImportBody(Body):
    site = SiteField()
    file = serializers.FileField(
        help_text=f"CSV, TSV, a psql table, JSON or JSON Lines, up to {MAX_BYTES // 1024**2} MB."
    )
    columns = CharField(
        default="", allow_blank=True, help_text="The columns in order, with commas, or a gxadmin query's name."
    )
    header = BooleanField(default=False)
    date_order = serializers.ChoiceField(DATE_ORDERS, default=None, allow_null=True)
    size_unit = serializers.ChoiceField(
        SIZE_UNITS, default=None, allow_null=True, help_text="For a column such as input_size, which names none."
    )
    as_typed = BooleanField(default=False, help_text="Take each tool as a whole id, and never as a short name.")
    replace = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**62,
        help_text="An import to undo once this one is stored.",
    )
    overwrite = BooleanField(default=False, help_text="Correct stored jobs that have the same ids.")
    preview = BooleanField(default=False, help_text="Say how the file is read, and store nothing.")


class JobImportResource(RunResource):
    class Meta:
        model = models.JobImport
        fields = [*RunResource.COMMON, "site", "name", "author", "report", "replaces", "undone_at", "can_be_undone"]


class JobImports(Resource):
    queryset = models.JobImport.objects.exclude(run=None).select_related("site", "run").defer("gzipped")
    serializer_class = JobImportResource
    parser_classes = [MultiPartParser]
    roles = {"list": Role.EDITOR, "retrieve": Role.EDITOR}

    @extend_schema(request=JobImportBody, responses={202: JobImportResource, 200: OpenApiTypes.OBJECT})
    def create(self, request: Request) -> Response:
        body = self.body(JobImportBody)
        file = body["file"]
        named = body["columns"].split(",") if body["columns"] else []
        reading = {name: body[name] for name in ("header", "date_order", "size_unit", "as_typed")}
        options = TableOptions(columns=named, **reading)
        replaces = jobs.earlier_import(body["site"], body["replace"]) if body["replace"] else None
        if body["preview"]:
            return Response(_preview(body["site"], JobTable(file.name, file.file, options), replaces))
        upload = jobs.receive(body["site"], file.name, file, file.size, by=self.by)
        try:
            jobs.confirm(upload, options, replaces=replaces, overwrite=body["overwrite"])
        except InputError:
            upload.delete()  # nobody is told its address
            raise
        return self.made(upload)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def undo(self, request: Request, pk: str) -> Response:
        """Deletes the jobs that only this import brought, and gives others back what other imports said of them."""
        jobs.undo(self.get_object(), by=self.by)
        return self.made(self.get_object(), 200)


def _preview(site: models.Site, table: JobTable, replaces: models.JobImport | None) -> dict[str, Any]:
    answer = {
        "format": table.format,
        "columns": list(zip(table.headers, table.columns, strict=True)),
        "lacks": table.lacks,
    }
    if obstacle := table.obstacle:
        return answer | Preview(problems=[obstacle]).model_dump(mode="json") | {"totals": None}
    report = jobs.forecast(site, table, replaces, jobs.PREVIEW_ROWS)
    rows = Preview(jobs=table.preview(20).jobs, problems=report.problems)
    totals = report.model_dump(include={"read", "added", "known", "bad", "taken_back", "is_partial"})
    return answer | rows.model_dump(mode="json") | {"totals": totals, "tool_names": report.tool_names}
