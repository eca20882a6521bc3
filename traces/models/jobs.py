from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.documents.job import RecordedJob
from traces.documents.metrics import Metrics
from traces.models.revisions import Revision
from traces.models.runs import Run
from traces.models.sites import Site
from traces.models.stored import StoredDocument


class Job(models.Model):
    """A job that Galaxy ran. The columns beside `packed` are there to search by."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="jobs")
    galaxy_id = models.CharField(max_length=500)
    tool_id = models.CharField(max_length=500)
    email = models.CharField(max_length=500, blank=True)
    username = models.CharField(max_length=500, blank=True)
    destination = models.CharField(max_length=500, blank=True)
    failure = models.CharField(max_length=10, blank=True, default="")
    unrouted = models.CharField(max_length=30, blank=True, default="")
    # From Galaxy's database, after the job had ended. Another import from there replaces any other record.
    settled = models.BooleanField(default=False)
    time = models.DateTimeField()  # when it ran, or else when it was imported
    packed = models.BinaryField()
    # Until its import ends, so that a failed one can be taken back.
    arriving = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")

    document = StoredDocument(RecordedJob)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "galaxy_id"], name="one_job_per_id")]
        indexes = [models.Index(fields=["site", "-time"])]

    def __str__(self) -> str:
        return f"job {self.galaxy_id}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def is_comparable(self) -> bool:
        return bool(self.destination or self.failure)


class JobImport(models.Model):
    """An uploaded job table. It has no run while the admin looks at its preview, and no data once it has run."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="job_imports")
    name = models.CharField(max_length=255)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    gzipped = models.BinaryField()
    options = models.JSONField(default=dict)
    report = models.JSONField(null=True)
    run = models.OneToOneField(Run, models.RESTRICT, null=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("job-import", args=[self.pk])


class Replay(models.Model):
    """A site's recorded jobs on one revision or, without one, each on the revision deployed at its time."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="replays")
    revision = models.ForeignKey(Revision, models.RESTRICT, null=True, related_name="replays")
    created_at = models.DateTimeField(default=timezone.now)
    skip_rules = models.JSONField(default=list)
    packed = models.BinaryField(default=b"")
    run = models.OneToOneField(Run, models.RESTRICT)

    document = StoredDocument(Metrics)

    def __str__(self) -> str:
        return f"replay {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("replay", args=[self.pk])


class ReplayedJob(models.Model):
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="results")
    job = models.ForeignKey(Job, models.CASCADE, related_name="results")
    outcome = models.CharField(max_length=10)
    destination = models.TextField(blank=True)
    tool = models.TextField()
    group = models.TextField()
    agreement = models.CharField(max_length=10, blank=True)

    def __str__(self) -> str:
        return f"{self.job} in {self.replay}"
