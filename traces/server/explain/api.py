"""Traces, access checks and routing tables in the API."""

from typing import Any

from django.core.paginator import InvalidPage, Page, Paginator
from django.db.models import Q
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from pydantic import ValidationError
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField, ListField
from rest_framework.utils.urls import replace_query_param

from traces.documents.base import complaints
from traces.documents.job import Job
from traces.documents.trace import Trace
from traces.explain.access import Matrix
from traces.explain.facts import KnownFacts
from traces.server import models
from traces.server.api.answers import RunResource, as_json, document_field, holds, result_field
from traces.server.api.bodies import Body, RevisionField, SiteField, TextField
from traces.server.api.views import Resource
from traces.server.configs.actions import contents
from traces.server.explain.actions import access, tables, traces
from traces.server.jobs.actions.job_names import typed_tool
from traces.server.roles import Role
from traces.table.documents import Table

TOOLS_ON_A_PAGE = 50


@holds(Job)
class JobField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return Job.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise serializers.ValidationError(complaints(error)) from error


class _QuestionBody(Body):
    revision = RevisionField()
    skip_rules = ListField(
        child=CharField(), default=None, allow_null=True, help_text="By default those that the site remembers."
    )


class TraceBody(_QuestionBody):
    job = JobField()
    plain = BooleanField(default=False)


class PasteBody(Body):
    site = SiteField()
    text = TextField()


class AccessBody(Body):
    revision = RevisionField()
    tool = CharField(
        max_length=500,
        default="",
        allow_blank=True,
        help_text="An id or a short name. Without it, every tool that the config names.",
    )
    as_typed = BooleanField(default=False, help_text="Take `tool` as the whole id.")
    size_gb = serializers.FloatField(default=1, min_value=0, max_value=10**9)


class TableBody(_QuestionBody):
    tools = ListField(
        child=CharField(max_length=500), max_length=200, default=list, help_text="Ids or short names. By default all."
    )
    as_typed = BooleanField(default=False, help_text="Take each of `tools` as a whole id.")


class TraceResource(RunResource):
    job = document_field(Job)
    trace = result_field(Trace)

    class Meta:
        model = models.StoredTrace
        fields = [*RunResource.COMMON, "site", "revision", "author", "job", "skip_rules", "plain", "outcome", "trace"]


class AccessResource(RunResource):
    matrix = result_field(Matrix)

    class Meta:
        model = models.AccessCheck
        fields = [*RunResource.COMMON, "revision", "tool_id", "size_gb", "matrix"]


class TableResource(RunResource):
    table = serializers.SerializerMethodField(help_text=f"Once done, with up to {TOOLS_ON_A_PAGE} tools.")
    next = serializers.SerializerMethodField(help_text="The address of the next tools.")

    class Meta:
        model = models.StoredTable
        fields = [*RunResource.COMMON, "revision", "skip_rules", "table", "next"]

    def _page(self, stored: models.StoredTable) -> Page[models.StoredToolTable] | None:
        if self.parent is not None or not stored.run.is_done:
            return None
        query = self.context["request"].query_params
        name = query.get("tool", "").replace("\0", "")
        rows = stored.of_tools.filter(Q(tool_id=name) | Q(name=name)) if name else stored.of_tools.all()
        try:
            return Paginator(rows, TOOLS_ON_A_PAGE).page(query.get("page", 1))
        except InvalidPage as error:
            raise NotFound("There is no such page.") from error

    @holds(Table)
    def get_table(self, stored: models.StoredTable) -> Any:
        if (page := self._page(stored)) is None:
            return None
        return as_json(Table(tpv_version=stored.revision.decider.version, tools=[row.document for row in page]))

    def get_next(self, stored: models.StoredTable) -> str | None:
        if (page := self._page(stored)) is None or not page.has_next():
            return None
        request = self.context["request"]
        own = request.build_absolute_uri(reverse("api:table-detail", args=[stored.pk]))
        return replace_query_param(f"{own}?{request.query_params.urlencode()}", "page", page.next_page_number())


class Traces(Resource):
    queryset = models.StoredTrace.objects.select_related("site", "run", "revision").defer("packed")
    serializer_class = TraceResource
    roles = {"create": Role.VIEWER, "pasted": Role.VIEWER}

    @extend_schema(request=TraceBody, responses={202: TraceResource})
    def create(self, request: Request) -> Response:
        body = self.body(TraceBody)
        body["job"] = KnownFacts(contents.config(body["revision"])).checked(body["job"])
        return self.made(traces.request_trace(by=self.by, **body))

    @extend_schema(request=PasteBody, responses={201: TraceResource(many=True)})
    @action(["post"], detail=False, pagination_class=None)
    def pasted(self, request: Request) -> Response:
        """Stores each trace in the output of `tpv dry-run --explain`, or in a Galaxy log."""
        made = traces.paste(by=self.by, **self.body(PasteBody))
        return Response([self.get_serializer(trace).data for trace in made], 201)

    @extend_schema(request=None, responses={204: None})
    @action(["put", "delete"], detail=True)
    def pin(self, request: Request, pk: str) -> Response:
        """Makes the trace a pin that every later review checks, or ends that."""
        (traces.pin if request.method == "PUT" else traces.unpin)(self.get_object(), by=self.by)
        return Response(status=204)


class AccessChecks(Resource):
    queryset = models.AccessCheck.objects.select_related("run").defer("packed")
    serializer_class = AccessResource
    roles = {"create": Role.VIEWER}

    @extend_schema(request=AccessBody, responses={202: AccessResource})
    def create(self, request: Request) -> Response:
        body = self.body(AccessBody)
        check = access.request_check(body["revision"], body["tool"], body["size_gb"], as_typed=body["as_typed"])
        return self.made(check)


@extend_schema_view(
    retrieve=extend_schema(
        parameters=[OpenApiParameter("tool", description="Only this id or short name."), OpenApiParameter("page", int)]
    )
)
class Tables(Resource):
    queryset = models.StoredTable.objects.select_related("run", "revision")
    serializer_class = TableResource
    roles = {"create": Role.VIEWER}

    @extend_schema(request=TableBody, responses={202: TableResource})
    def create(self, request: Request) -> Response:
        body = self.body(TableBody)
        revision = body["revision"]
        config = contents.config(revision)
        typed = [typed_tool(revision.site, config, name, as_typed=body["as_typed"]) for name in body["tools"]]
        return self.made(tables.request_table(revision, [each.tool for each in typed], body["skip_rules"]))
