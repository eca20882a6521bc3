"""What jobs used, and what has been worked out from it."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.server.models.jobs import JobImport, StoredJob
from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument
from traces.sizing.documents import Sizing


class JobUsage(models.Model):
    """What one import, or the recorder, says that a job used. Later values beat earlier ones."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+", db_index=False)
    job = models.ForeignKey(StoredJob, models.CASCADE, related_name="usages")
    source = models.ForeignKey(JobImport, models.SET_NULL, null=True, related_name="usages")
    named_tool = models.CharField(max_length=500, blank=True, default="")  # the short name in the import's row
    # The job's tool without its version. It is empty, and the row does not count, while that is not the named one.
    tool = models.CharField(max_length=500, blank=True)
    size_gb = models.FloatField(null=True)
    mem_gb = models.FloatField(null=True)
    runtime_s = models.FloatField(null=True)
    cpu_s = models.FloatField(null=True)
    out_of_memory = models.BooleanField(null=True)
    state = models.CharField(max_length=64, blank=True)
    granted_mem_gb = models.FloatField(null=True)
    granted_cores = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["site", "tool", "id"], name="usage_by_tool"),
            models.Index(fields=["site", "source", "id"], name="usage_behind_a_sizing"),
            models.Index(fields=["site", "job"], condition=models.Q(out_of_memory=True), name="killed_jobs"),
        ]


class StoredSizing(RunOwner):
    site = models.ForeignKey(Site, models.CASCADE, related_name="sizings")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    basis = models.CharField(max_length=64)  # a digest of what it rests on
    newest_usage = models.BigIntegerField(default=0)  # the id of the last `JobUsage` when it was asked for
    packed = models.BinaryField(default=b"")
    run = models.OneToOneField(Run, models.RESTRICT, related_name="sizing")

    document = StoredDocument(Sizing)
    works_on_recorded_jobs = True

    def get_absolute_url(self) -> str:
        return reverse("sizing", args=[self.site.slug])
