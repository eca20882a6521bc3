from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.documents import job as jobs
from traces.documents import trace as documents
from traces.explain.typed import TypedTool
from traces.review.documents import Expected
from traces.server.models.blobs import Blob
from traces.server.models.fields import DocumentField
from traces.server.models.jobs import StoredJob
from traces.server.models.records import StoredRecord
from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument


class StoredTrace(RunOwner):
    """One job on one revision, or a trace that was pasted, which has no revision."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="traces")
    revision = models.ForeignKey(Revision, models.RESTRICT, null=True, related_name="traces")
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    packed_job = models.BinaryField()
    typed_tool = DocumentField(TypedTool, null=True)  # where the tool was typed, and not part of a given job
    skip_rules = models.JSONField(default=list)
    plain = models.BooleanField(default=False)
    recorded = models.ForeignKey(StoredJob, models.SET_NULL, null=True, related_name="traces")
    # Then it explains what happened, and is no simulation.
    record = models.ForeignKey(StoredRecord, models.CASCADE, null=True, related_name="traces")
    original = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    # Set on a trace that another page made for itself. Those are reused, and listed only once pinned.
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    run = models.OneToOneField(Run, models.RESTRICT, related_name="trace")
    packed = models.BinaryField(default=b"")
    # To search by.
    tool_id = models.CharField(max_length=500)
    email = models.CharField(max_length=500, blank=True)
    username = models.CharField(max_length=500, blank=True)
    outcome = models.CharField(max_length=10, blank=True)
    destination = models.TextField(blank=True)

    job = StoredDocument(jobs.Job, "packed_job")
    document = StoredDocument(documents.Trace)

    class Meta:
        db_table = "traces_trace"
        verbose_name = "trace"
        indexes = [models.Index(fields=["site", "-id"])]

    def __str__(self) -> str:
        return f"trace {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("trace", args=[self.pk])

    @cached_property
    def typed(self) -> TypedTool | None:
        return TypedTool.model_validate(self.typed_tool) if self.typed_tool else None


class Pin(models.Model):
    """A pinned trace, which every later review checks."""

    trace = models.OneToOneField(StoredTrace, models.CASCADE, related_name="pin")
    by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "traces_expectation"

    @cached_property
    def document(self) -> Expected:
        trace = self.trace.document
        resources = {"cores": trace.cores, "mem": trace.mem, "gpus": trace.gpus}
        return Expected(
            job=trace.job,
            skip_rules=trace.skipped_rules,
            outcome=trace.outcome,
            destination=trace.destination_key,
            trace=self.trace_id,
            **resources,
        )
