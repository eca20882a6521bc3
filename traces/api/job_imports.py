"""Job tables by the API."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField

from traces import models
from traces.api.bodies import Body, SiteField
from traces.api.records import RunRecord
from traces.api.views import Resource
from traces.services import jobs
from traces.services.accounts import Role
from traces.sources.job_rows import DATE_ORDERS
from traces.sources.job_tables import MAX_BYTES, JobTable, Preview, TableOptions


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
    preview = BooleanField(default=False, help_text="Say how the file is read, and store nothing.")


class JobImportRecord(RunRecord):
    site = serializers.SlugRelatedField[models.Site]("slug", read_only=True)

    class Meta:
        model = models.JobImport
        fields = [*RunRecord.COMMON, "site", "name", "report"]


class JobImports(Resource):
    queryset = models.JobImport.objects.exclude(run=None).select_related("site", "run").defer("gzipped")
    serializer_class, parser_classes = JobImportRecord, [MultiPartParser]
    roles = {"list": Role.EDITOR, "retrieve": Role.EDITOR}

    @extend_schema(request=JobImportBody, responses={202: JobImportRecord, 200: OpenApiTypes.OBJECT})
    def create(self, request: Request) -> Response:
        body = self.body(JobImportBody)
        file, named = body["file"], body["columns"].split(",") if body["columns"] else []
        options = TableOptions(columns=named, header=body["header"], date_order=body["date_order"])
        if body["preview"]:
            table = JobTable(file.name, file.file, options)
            columns = list(zip(table.headers, table.columns, strict=True))
            rows = (table.preview(20) if table.is_usable else Preview()).model_dump(mode="json")
            return Response({"format": table.format, "columns": columns, "lacks": table.lacks} | rows)
        upload = jobs.receive(body["site"], file.name, file, file.size, by=self.by)
        jobs.confirm(upload, options)
        return self.made(upload)
