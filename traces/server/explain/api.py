"""Traces and access checks in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import ValidationError
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField, ListField

from traces.documents.base import complaints
from traces.documents.job import Job
from traces.documents.trace import Trace
from traces.explain.access import Matrix
from traces.explain.facts import KnownFacts
from traces.server import models
from traces.server.api.answers import RunRecord, site_field
from traces.server.api.bodies import Body, RevisionField, SiteField, TextField
from traces.server.api.schema import holds
from traces.server.api.views import Resource
from traces.server.configs.actions import contents
from traces.server.explain.actions import access, traces
from traces.server.roles import Role


@holds(Job)
class JobField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return Job.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise serializers.ValidationError(complaints(error)) from error


class TraceBody(Body):
    revision = RevisionField()
    job = JobField()
    skip_rules = ListField(
        child=CharField(), default=None, allow_null=True, help_text="By default those that the site remembers."
    )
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


class TraceRecord(RunRecord):
    site = site_field()
    job = serializers.SerializerMethodField()
    trace = serializers.SerializerMethodField(help_text="Once done.")

    class Meta:
        model = models.StoredTrace
        fields = [*RunRecord.COMMON, "site", "revision", "author", "job", "skip_rules", "plain", "outcome", "trace"]

    @holds(Job)
    def get_job(self, record: models.StoredTrace) -> Any:
        return self.shown(record.job)

    @holds(Trace)
    def get_trace(self, record: models.StoredTrace) -> Any:
        return self.result(record)


class AccessRecord(RunRecord):
    matrix = serializers.SerializerMethodField(help_text="Once done.")

    class Meta:
        model = models.AccessCheck
        fields = [*RunRecord.COMMON, "revision", "tool_id", "size_gb", "matrix"]

    @holds(Matrix)
    def get_matrix(self, record: models.AccessCheck) -> Any:
        return self.result(record)


class Traces(Resource):
    queryset = models.StoredTrace.objects.select_related("site", "run", "revision").defer("packed")
    serializer_class = TraceRecord
    roles = {"create": Role.VIEWER, "pasted": Role.VIEWER}

    @extend_schema(request=TraceBody, responses={202: TraceRecord})
    def create(self, request: Request) -> Response:
        body = self.body(TraceBody)
        if body["revision"].number is not None:  # the service refuses any other
            body["job"] = KnownFacts(contents.config(body["revision"])).checked(body["job"])
        return self.made(traces.request_trace(by=self.by, **body))

    @extend_schema(request=PasteBody, responses={201: TraceRecord(many=True)})
    @action(["post"], detail=False, pagination_class=None)
    def pasted(self, request: Request) -> Response:
        """Stores each trace in the output of `tpv dry-run --explain`, or in a Galaxy log."""
        return Response(
            [self.get_serializer(trace).data for trace in traces.paste(by=self.by, **self.body(PasteBody))], 201
        )

    @extend_schema(request=None, responses={204: None})
    @action(["put", "delete"], detail=True)
    def pin(self, request: Request, pk: str) -> Response:
        """Makes the trace an expectation that every later review checks, or ends that."""
        (traces.pin if request.method == "PUT" else traces.unpin)(self.get_object(), by=self.by)
        return Response(status=204)


class AccessChecks(Resource):
    queryset = models.AccessCheck.objects.select_related("run").defer("packed")
    serializer_class = AccessRecord
    site_path = "revision__site"
    roles = {"create": Role.VIEWER}

    @extend_schema(request=AccessBody, responses={202: AccessRecord})
    def create(self, request: Request) -> Response:
        body = self.body(AccessBody)
        check = access.request_check(body["revision"], body["tool"], body["size_gb"], as_typed=body["as_typed"])
        return self.made(check)
