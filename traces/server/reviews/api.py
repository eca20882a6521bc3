"""Reviews in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField

from traces.review.documents import Review
from traces.server import models
from traces.server.api.answers import RowResource, RunResource, as_json, result_field
from traces.server.api.bodies import Body, RevisionField
from traces.server.api.views import Resource
from traces.server.reviews.actions import reviews
from traces.server.runs import runs


class ReviewBody(Body):
    before = RevisionField(default=None, allow_null=True, help_text="By default the deployed revision.")
    after = RevisionField()
    since = serializers.DateField(default=None, allow_null=True)
    until = serializers.DateField(default=None, allow_null=True)
    probes = BooleanField(default=True)


class ReviewResource(RunResource):
    progress = serializers.DictField(
        source="run.progress", child=serializers.IntegerField(), help_text="Chunks, while it runs."
    )
    review = result_field(Review, "Once done. Its changed jobs are under `jobs/`.")

    class Meta:
        model = models.StoredReview
        fields = [
            *RunResource.COMMON,
            "site",
            "before",
            "after",
            "author",
            "since",
            "until",
            "probes",
            "progress",
            "verdict",
            "review",
        ]


class ChangedJobResource(RowResource):
    """A changed job as `vortexui diff` gives it, with its page."""

    class Meta:
        model = models.ReviewedJob
        fields = ["url"]

    def to_representation(self, row: models.ReviewedJob) -> dict[str, Any]:
        return {**as_json(row.document), **super().to_representation(row)}


class Reviews(Resource):
    queryset = models.StoredReview.objects.select_related("site", "run").defer("packed")
    serializer_class = ReviewResource

    @extend_schema(request=ReviewBody, responses={202: ReviewResource})
    def create(self, request: Request) -> Response:
        return self.made(reviews.request_review(by=self.by, **self.body(ReviewBody)))

    @extend_schema(responses=ChangedJobResource(many=True))
    @action(detail=True)
    def jobs(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.done().changed_jobs.all())
        return self.get_paginated_response(ChangedJobResource(page, many=True, context={"request": request}).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        runs.cancel(self.get_object().run, by=self.by)
        return self.made(self.get_object(), 200)
