from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.explain.access import GroupFacts, Matrix
from traces.explain.typed import TypedTool
from traces.review import documents
from traces.server.models.fields import DocumentField, DocumentsByNameField, SentenceField
from traces.server.models.jobs import StoredJob
from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument
from traces.workflows.rerouting import Reroute


class StoredReview(RunOwner):
    site = models.ForeignKey(Site, models.CASCADE, related_name="reviews")
    before = models.ForeignKey(Revision, models.RESTRICT, related_name="reviews_from")
    after = models.ForeignKey(Revision, models.RESTRICT, related_name="reviews_to")
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    # Which recorded jobs, by day, both inclusive.
    since = models.DateField(null=True, blank=True)
    until = models.DateField(null=True, blank=True)
    probes = models.BooleanField(default=True)
    skip_rules = models.JSONField(default=list)
    run = models.OneToOneField(Run, models.RESTRICT, related_name="review")
    packed = models.BinaryField(default=b"")
    packed_reroute = models.BinaryField(default=b"")  # if it strands jobs by taking destinations offline
    verdict = SentenceField(blank=True)
    tone = models.CharField(max_length=10, blank=True)

    document = StoredDocument(documents.Review)
    reroute = StoredDocument(Reroute, "packed_reroute")
    works_on_recorded_jobs = True

    class Meta:
        db_table = "traces_review"
        verbose_name = "review"

    def __str__(self) -> str:
        return f"review {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.pk])

    @classmethod
    def discard_work(cls, run_id: int) -> None:
        ReviewedJob.objects.filter(review__run=run_id).delete()

    @cached_property
    def expected_traces(self) -> set[int]:
        """Return the ids of the traces that it checked, without those that have been unpinned and cleaned up since."""
        ids = [result.expected.trace for result in self.document.expectations if result.expected.trace]
        return set(self.site.traces.filter(pk__in=ids).values_list("pk", flat=True))


class ReviewedJob(models.Model):
    """A job that a review found changed."""

    review = models.ForeignKey(StoredReview, models.CASCADE, related_name="changed_jobs")
    position = models.PositiveIntegerField()
    group = models.TextField()
    effect = models.CharField(max_length=10)
    tool = models.TextField(blank=True, default="")  # its short name
    killed_gets_more = models.BooleanField(default=False)
    recorded = models.ForeignKey(StoredJob, models.CASCADE, null=True, related_name="reviewed")  # none for a probe
    packed = models.BinaryField()

    document = StoredDocument(documents.ChangedJob)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["review", "position"], name="one_result_per_job")]

    def get_absolute_url(self) -> str:
        return reverse("review-job", args=[self.review_id, self.position])


class AccessCheck(RunOwner):
    """Groups against destinations, for one tool or, without one, for every tool that the config names."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="access_checks")
    tool_id = models.CharField(max_length=500, blank=True)
    typed_tool = DocumentField(TypedTool, null=True)
    size_gb = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)
    skip_rules = models.JSONField(default=list)
    assumptions = DocumentsByNameField(GroupFacts, default=dict)  # each group's, as they stood
    run = models.OneToOneField(Run, models.RESTRICT)
    packed = models.BinaryField(default=b"")

    document = StoredDocument(Matrix)

    def get_absolute_url(self) -> str:
        return reverse("access-check", args=[self.pk])

    @cached_property
    def typed(self) -> TypedTool | None:
        return TypedTool.model_validate(self.typed_tool) if self.typed_tool else None
