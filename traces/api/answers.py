"""What answers hold."""

from importlib import import_module
from typing import Any

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel
from rest_framework import serializers

from traces import models
from traces.api.schema import holds
from traces.documents.access import Matrix
from traces.documents.job import Job, RecordedJob
from traces.documents.metrics import Metrics
from traces.documents.review import Review
from traces.documents.trace import Trace
from traces.services.accounts import Role, role_of


class Record(serializers.ModelSerializer[Any]):
    url = serializers.SerializerMethodField(help_text="Its page.")

    def get_url(self, record: Any) -> str:
        return str(self.context["request"].build_absolute_uri(record.get_absolute_url()))

    def shown(self, document: BaseModel, *revisions: models.Revision | None) -> Any:
        return document.model_dump(mode="json", warnings=False)  # a hidden number has become text

    def result(self, record: Any, *revisions: models.Revision | None) -> Any:
        """A list leaves it out, as it can be large."""
        is_wanted = self.parent is None and record.run.is_done
        return self.shown(record.document) if is_wanted else None


class ProblemRecord(serializers.Serializer[Any]):
    file = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()
    needs = serializers.CharField(allow_null=True)
    subject = serializers.CharField()
    choices = serializers.ListField(child=serializers.CharField())


class RunRecord(Record):
    status = serializers.ChoiceField(models.Run.Status.choices, source="run.status")
    cancelled = serializers.BooleanField(source="run.cancelled", help_text="If so, `status` is `failed`.")
    problems = serializers.SerializerMethodField(help_text="Why it failed.")
    COMMON = ("id", "url", "status", "cancelled", "problems", "created_at")

    @extend_schema_field(ProblemRecord(many=True))
    def get_problems(self, record: Any) -> Any:
        # A load error can quote a line, and a file that does not load cannot tell its secrets.
        is_hidden = isinstance(record, models.Revision) and role_of(self.context["request"].user) < Role.EDITOR
        return [] if is_hidden else ProblemRecord(record.run.problems, many=True).data


def _site() -> serializers.SlugRelatedField[models.Site]:
    return serializers.SlugRelatedField("slug", read_only=True)


class SiteRecord(Record):
    deployed = serializers.IntegerField(source="deployment.revision_id", allow_null=True, default=None)

    class Meta:
        model = models.Site
        fields = ["slug", "name", "url", "deployed", "skip_rules", "made_up"]


class RevisionRecord(RunRecord):
    site = _site()
    files = serializers.SerializerMethodField(help_text="As TPV reads them, in order.")

    class Meta:
        model = models.Revision
        fields = [
            *RunRecord.COMMON,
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


class TraceRecord(RunRecord):
    site = _site()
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


class ReviewRecord(RunRecord):
    site = _site()
    progress = serializers.DictField(
        source="run.progress", child=serializers.IntegerField(), help_text="Chunks, while it runs."
    )
    review = serializers.SerializerMethodField(help_text="Once done. Its changed jobs are under `jobs/`.")

    class Meta:
        model = models.StoredReview
        fields = [
            *RunRecord.COMMON,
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

    @holds(Review)
    def get_review(self, record: models.StoredReview) -> Any:
        return self.result(record)


class ChangedJobRecord(Record):
    """A changed job as `vortexui diff` gives it, with its page."""

    class Meta:
        model = models.ReviewedJob
        fields = ["url"]

    def to_representation(self, row: models.ReviewedJob) -> dict[str, Any]:
        return {**self.shown(row.document), **super().to_representation(row)}


class DeploymentRecord(serializers.ModelSerializer[models.Deployment]):
    site = _site()

    class Meta:
        model = models.Deployment
        fields = ["id", "site", "revision", "by", "at", "until"]


class ShareRecord(Record):
    state = serializers.CharField()

    class Meta:
        model = models.Share
        fields = ["id", "url", "trace", "review", "by", "created_at", "expires_at", "state"]


class JobRecord(Record):
    site = _site()
    recorded = serializers.SerializerMethodField()

    class Meta:
        model = models.StoredJob
        fields = ["id", "url", "site", "galaxy_id", "recorded"]

    @holds(RecordedJob)
    def get_recorded(self, record: models.StoredJob) -> Any:
        return self.shown(record.document)


class ReplayRecord(RunRecord):
    site = _site()
    metrics = serializers.SerializerMethodField(help_text="Once done.")
    is_outdated = serializers.SerializerMethodField(help_text="The jobs or deployments have changed since.")

    class Meta:
        model = models.Replay
        fields = [*RunRecord.COMMON, "site", "revision", "metrics", "is_outdated"]

    def get_is_outdated(self, record: models.Replay) -> bool:
        return record.run.state == models.Run.Status.DONE and record.is_outdated

    @holds(Metrics)
    def get_metrics(self, record: models.Replay) -> Any:
        return self.result(record)


class AccessRecord(RunRecord):
    matrix = serializers.SerializerMethodField(help_text="Once done.")

    class Meta:
        model = models.AccessCheck
        fields = [*RunRecord.COMMON, "revision", "tool_id", "size_gb", "matrix"]

    @holds(Matrix)
    def get_matrix(self, record: models.AccessCheck) -> Any:
        return self.result(record)


def __getattr__(name: str) -> Any:
    """Scripts may still import it from here."""
    if name == "JobImportRecord":
        return getattr(import_module("traces.api.job_imports"), name)
    raise AttributeError(name)
