from importlib import import_module
from typing import Any, cast

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField
from rest_framework.viewsets import ReadOnlyModelViewSet

from traces import models
from traces.analysis.config import dumps
from traces.analysis.jobs.facts import KnownFacts
from traces.api import answers, bodies
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Choice
from traces.services import (
    access,
    contents,
    deployments,
    drafts,
    replays,
    reviews,
    revisions,
    runs,
    shares,
    sites,
    tpv_versions,
    traces,
)
from traces.services.accounts import Role
from traces.services.findings import findings_of, request_check
from traces.wording import metrics_export
from traces.workflows import repositories

_TEXT = {(200, "text/plain"): OpenApiTypes.STR}


def _format_parameter(*forms: str) -> OpenApiParameter:
    return OpenApiParameter("format", enum=forms, default=forms[0])


@extend_schema_view(
    list=extend_schema(parameters=[OpenApiParameter("site", description="Only this site's, by its name or slug.")])
)
class Resource(ReadOnlyModelViewSet[Any]):
    lookup_value_regex = r"\d{1,18}"
    site_path = "site"
    roles: dict[str, Role] = {}

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset().order_by("-pk")
        if not (name := self.request.query_params.get("site")):
            return rows
        site = sites.find(name)
        return rows.filter(**{self.site_path: site.pk}) if site else rows.none()

    @property
    def by(self) -> str:
        return self.request.user.get_username()

    def body(self, shape: type[bodies.Body]) -> dict[str, Any]:
        body = shape(data=self.request.data)
        body.is_valid(raise_exception=True)
        return dict(body.validated_data)

    def made(self, record: Any, status: int = 202) -> Response:
        return Response(self.get_serializer(record).data, status)

    def done(self) -> Any:
        record = self.get_object()
        if not record.run.is_done:
            raise Http404
        return record

    def form(self, *forms: str) -> str:
        if (form := self.request.query_params.get("format", forms[0])) not in forms:
            raise ValidationError({"format": f"One of {', '.join(forms)}."})
        return form


class Shareable(Resource):
    @extend_schema(request=bodies.ShareBody, responses={201: answers.ShareRecord})
    @action(["post"], detail=True)
    def shares(self, request: Request, pk: str) -> Response:
        link = shares.share(self.get_object(), by=self.by, **self.body(bodies.ShareBody))
        return Response(answers.ShareRecord(link, context={"request": request}).data, 201)


class Sites(Resource):
    queryset = models.Site.objects.all()
    serializer_class = answers.SiteRecord
    lookup_field = "slug"
    lookup_value_regex = r"[-\w]+"
    site_path = "pk"


class Revisions(Resource):
    queryset = models.Revision.objects.select_related("site", "run").prefetch_related("files")
    serializer_class = answers.RevisionRecord
    roles = {"patch_file": Role.EDITOR}

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(retried_at=None)

    @extend_schema(
        request={"application/json": bodies.RevisionBody, "multipart/form-data": bodies.RevisionFormBody},
        responses={202: answers.RevisionRecord},
    )
    def create(self, request: Request) -> Response:
        is_form = request.content_type.startswith("multipart/")
        body = self.body(bodies.RevisionFormBody if is_form else bodies.RevisionBody)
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
        parameters=[_format_parameter("json", "yaml", "text")],
        responses=_TEXT | {(200, "application/json"): OpenApiTypes.OBJECT},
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

    @extend_schema(responses=_TEXT)
    @action(detail=True, url_path="patch")
    def patch_file(self, request: Request, pk: str) -> HttpResponse:
        """A draft as a patch against the revision that it grew from."""
        return HttpResponse(drafts.patch(self.done()), "text/plain; charset=utf-8")


class Traces(Shareable):
    queryset = models.StoredTrace.objects.select_related("site", "run", "revision").defer("packed")
    serializer_class = answers.TraceRecord
    roles = {"create": Role.VIEWER, "pasted": Role.VIEWER}

    @extend_schema(request=bodies.TraceBody, responses={202: answers.TraceRecord})
    def create(self, request: Request) -> Response:
        body = self.body(bodies.TraceBody)
        if body["revision"].number is not None:  # the service refuses any other
            body["job"] = KnownFacts(contents.config(body["revision"])).checked(body["job"])
        return self.made(traces.request_trace(by=self.by, **body))

    @extend_schema(request=bodies.PasteBody, responses={201: answers.TraceRecord(many=True)})
    @action(["post"], detail=False, pagination_class=None)
    def pasted(self, request: Request) -> Response:
        """Stores each trace in the output of `tpv dry-run --explain`, or in a Galaxy log."""
        return Response(
            [self.get_serializer(trace).data for trace in traces.paste(by=self.by, **self.body(bodies.PasteBody))], 201
        )

    @extend_schema(request=None, responses={204: None})
    @action(["put", "delete"], detail=True)
    def pin(self, request: Request, pk: str) -> Response:
        """Makes the trace an expectation that every later review checks, or ends that."""
        (traces.pin if request.method == "PUT" else traces.unpin)(self.get_object(), by=self.by)
        return Response(status=204)


class Reviews(Shareable):
    queryset = models.StoredReview.objects.select_related("site", "run").defer("packed")
    serializer_class = answers.ReviewRecord

    @extend_schema(request=bodies.ReviewBody, responses={202: answers.ReviewRecord})
    def create(self, request: Request) -> Response:
        return self.made(reviews.request_review(by=self.by, **self.body(bodies.ReviewBody)))

    @extend_schema(responses=answers.ChangedJobRecord(many=True))
    @action(detail=True)
    def jobs(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.done().changed_jobs.all())
        return self.get_paginated_response(answers.ChangedJobRecord(page, many=True, context={"request": request}).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        runs.cancel(self.get_object().run, by=self.by)
        return self.made(self.get_object(), 200)


class Deployments(mixins.DestroyModelMixin, Resource):
    queryset = models.Deployment.objects.select_related("site")
    serializer_class = answers.DeploymentRecord
    roles = {"create": Role.ADMIN, "destroy": Role.ADMIN}

    @extend_schema(request=bodies.DeploymentBody, responses={201: answers.DeploymentRecord})
    def create(self, request: Request) -> Response:
        return self.made(deployments.deploy(by=self.by, **self.body(bodies.DeploymentBody)), 201)

    def perform_destroy(self, deployment: Any) -> None:
        deployments.remove(deployment, by=self.by)


class Shares(mixins.DestroyModelMixin, Resource):
    queryset = models.Share.objects.all()
    serializer_class = answers.ShareRecord
    roles = {"list": Role.EDITOR, "retrieve": Role.EDITOR}

    def perform_destroy(self, link: Any) -> None:
        shares.revoke(link, by=self.by)


class Jobs(Resource):
    queryset = models.StoredJob.objects.prefetch_related("site")
    serializer_class = answers.JobRecord

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(models.JobImport.ended())


class Replays(Resource):
    queryset = models.Replay.objects.select_related("site", "run").defer("packed")
    serializer_class = answers.ReplayRecord
    roles = {"create": Role.VIEWER}

    @extend_schema(request=bodies.ReplayBody, responses={202: answers.ReplayRecord})
    def create(self, request: Request) -> Response:
        body = self.body(bodies.ReplayBody)
        if body["revision"] and body["revision"].site != body["site"]:
            raise bad_input("The revision belongs to another site.")
        return self.made(replays.request_replay(**body))

    @extend_schema(
        parameters=[_format_parameter("json", "text", "csv")],
        responses=_TEXT | {(200, "application/json"): OpenApiTypes.OBJECT},
    )
    @action(detail=True)
    def metrics(self, request: Request, pk: str) -> HttpResponse:
        form = self.form(*metrics_export.CONTENT_TYPES)
        replay = cast(models.Replay, self.done())
        return HttpResponse(
            metrics_export.export(replay.document, form), f"{metrics_export.CONTENT_TYPES[form]}; charset=utf-8"
        )


class AccessChecks(Resource):
    queryset = models.AccessCheck.objects.select_related("run").defer("packed")
    serializer_class = answers.AccessRecord
    site_path = "revision__site"
    roles = {"create": Role.VIEWER}

    @extend_schema(request=bodies.AccessBody, responses={202: answers.AccessRecord})
    def create(self, request: Request) -> Response:
        body = self.body(bodies.AccessBody)
        check = access.request_check(body["revision"], body["tool"], body["size_gb"], as_typed=body["as_typed"])
        return self.made(check)


def __getattr__(name: str) -> Any:
    """Scripts may still import it from here."""
    if name == "JobImports":
        return getattr(import_module("traces.api.job_imports"), name)
    raise AttributeError(name)
