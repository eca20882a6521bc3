"""Revisions in the API."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField, DictField, ListField

from traces.config import dumps
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Checkout, Choice
from traces.server import models, sites
from traces.server.api.answers import RunResource, holds
from traces.server.api.bodies import Body, TextField
from traces.server.api.views import PLAIN_TEXT, Resource, format_parameter
from traces.server.configs.actions import cleaning, contents, drafts, revisions, tpv_versions
from traces.server.configs.actions.findings import findings_of, request_check
from traces.server.roles import Role
from traces.workflows import repositories


@holds(Checkout)
class CheckoutField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            checkout = Checkout.model_validate(super().to_internal_value(data))
            CharField().run_validation(str(data).replace("\\x00", "\0"))  # no database stores NUL
            checkout.model_dump_json()
        except ValueError as error:
            raise serializers.ValidationError("It is not what `vortexui push` sends.") from error
        return checkout


class FileBody(Body):
    name = CharField()
    text = TextField()


class Names(DictField):
    child = CharField(allow_blank=True)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return {CharField().run_validation(key): value for key, value in super().to_internal_value(data).items()}


class _RevisionBody(Body):
    site = CharField(max_length=60, help_text="An unknown site is created.")
    message = CharField(max_length=500, default="", allow_blank=True)
    commit = CharField(max_length=64, default="", allow_blank=True)
    job_conf = CharField(default=None, allow_null=True, help_text="Which file, if several are job configurations.")
    dispatcher = CharField(default=None, allow_null=True)
    variable_files = ListField(child=CharField(), default=list, help_text="Later wins. By default found by name.")
    added_variable_files = ListField(child=CharField(), default=list, help_text="These beat the others.")
    tpv = CharField(default=None, allow_null=True, max_length=60, help_text="TPV's version. It beats the files' pin.")
    variables = Names(default=dict)
    sources = Names(default=dict, help_text="For a URL in the job_conf, the name of the file that stands for it.")


class RevisionBody(_RevisionBody):
    files = FileBody(many=True)
    checkout = CheckoutField(default=None, allow_null=True, help_text="From `vortexui push`, for a repository's files.")


class RevisionFormBody(_RevisionBody):
    files = ListField(
        child=serializers.FileField(allow_empty_file=True), help_text="Files, or zip and tar.gz archives."
    )
    playbook = CharField(default=None, help_text="For the archive of a repository, where there is a choice.")
    host = CharField(default=None)
    inventory = CharField(default=None)


class RevisionResource(RunResource):
    files = serializers.SerializerMethodField(help_text="As TPV reads them, in order.")

    class Meta:
        model = models.Revision
        fields = [
            *RunResource.COMMON,
            "site",
            "number",
            "author",
            "message",
            "commit",
            "draft",
            "base",
            "files",
            "dispatcher",
            "vaulted",
            "tpv_version",
        ]

    def get_files(self, revision: models.Revision) -> list[str]:
        return [file.name for file in revision.files.all() if file.role == "config"]


class Revisions(Resource):
    queryset = models.Revision.objects.select_related("site", "run").prefetch_related("files")
    serializer_class = RevisionResource
    roles = {"patch_file": Role.EDITOR}

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(retried_at=None)

    @extend_schema(
        request={"application/json": RevisionBody, "multipart/form-data": RevisionFormBody},
        responses={202: RevisionResource},
    )
    def create(self, request: Request) -> Response:
        is_form = request.content_type.startswith("multipart/")
        body = self.body(RevisionFormBody if is_form else RevisionBody)
        if body["tpv"]:
            body["tpv"] = tpv_versions.named(sites.find(body["site"]), body["tpv"])
        options = ImportOptions.model_validate(body)
        if is_form:
            opened = [(file.name, file) for file in body["files"]]
            files, options = repositories.from_upload(opened, options, Choice.model_validate(body))
        else:
            files = [Upload(**file) for file in body["files"]]
        return self.made(
            revisions.upload(body["site"], files, options, by=self.by, message=body["message"], commit=body["commit"])
        )

    @extend_schema(
        parameters=[format_parameter("json", "yaml", "text")],
        responses=PLAIN_TEXT | {(200, "application/json"): OpenApiTypes.OBJECT},
    )
    @action(detail=True)
    def dump(self, request: Request, pk: str) -> HttpResponse:
        """The merged config."""
        revision = self.done()
        form = self.form("json", "yaml", "text")
        text = dumps.dump_as(contents.dump(revision), form)
        return HttpResponse(text, "application/json" if form == "json" else "text/plain; charset=utf-8")

    @extend_schema(
        parameters=[OpenApiParameter("folded", bool, description="Also those that are folded away.")],
        responses={200: {"type": "array", "items": {"type": "object"}}},
    )
    @action(detail=True)
    def findings(self, request: Request, pk: str) -> Response:
        revision = self.done()
        if request_check(revision) and not revision.is_checked:
            raise bad_input("This commit had not been linted. That has now begun, so ask again in a moment.")
        found = findings_of(revision)
        with_folded = BooleanField().to_internal_value(request.query_params.get("folded", False))
        return Response([finding.model_dump() for finding in found if with_folded or not finding.folded])

    @extend_schema(request=None, responses={202: RevisionResource})
    @action(detail=True, methods=["post"], url_path="clean-up")
    def clean_up(self, request: Request, pk: str) -> Response:
        """A draft without what has no effect, proven on the routing tables. It fails if nothing can be deleted."""
        return self.made(cleaning.request_clean_up(self.done(), by=self.by))

    @extend_schema(responses=PLAIN_TEXT)
    @action(detail=True, url_path="patch")
    def patch_file(self, request: Request, pk: str) -> HttpResponse:
        """A draft as a patch against the revision that it grew from."""
        return HttpResponse(drafts.patch(self.done()), "text/plain; charset=utf-8")
