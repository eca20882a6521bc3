"""What the recorder in a site's Galaxy has sent."""

from django.db import models
from django.utils import timezone

from traces.documents.records import Checked, End, Limits, Load, Record
from traces.server.models.blobs import Blob
from traces.server.models.fields import DocumentField
from traces.server.models.jobs import StoredJob
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument

WAITED = models.Q(outcome="deferred") | models.Q(outcome="scheduled", last_at__gt=models.F("first_at"))


class Recorder(models.Model):
    """A site has one from its first line on."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="recorder")
    heard_at = models.DateTimeField(null=True)  # when the last record came
    # The last time that it sent something which could not be stored.
    refused_at = models.DateTimeField(null=True)
    refused_why = models.TextField(blank=True)
    main_dispatcher = models.TextField(blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # that replays new records


class RecorderToken(models.Model):
    """It can add records to its site, and do nothing else."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="recorder_tokens")
    sha256 = models.CharField(max_length=64, unique=True)
    by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    used_on = models.DateField(null=True)
    is_revoked = models.BooleanField(default=False)  # it is kept, to tell when a handler still sends with it

    def __str__(self) -> str:
        return f"recorder token {self.pk}"


class RecordedConfig(models.Model):
    """What one dispatcher's TPV had loaded."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="recorded_configs")
    key = models.CharField(max_length=32)
    loaded = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    tpv_version = models.CharField(max_length=40)
    dispatcher = models.TextField(blank=True)
    is_main = models.BooleanField(default=True)  # only then does it say what is deployed
    limits = DocumentField(Limits, default=dict)
    # Its records are shown on this one. None until a worker has found or made it.
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")
    same_as = models.ManyToManyField(Revision, related_name="recorded_configs")
    problem = models.TextField(blank=True)  # why it does not load here
    is_dated = models.BooleanField(default=False)  # its first job has been held against the deployments

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="one_recorded_config_per_key")]


class StoredRecord(models.Model):
    """One answer of TPV's for one attempt of a job, however often Galaxy asked for it."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="records")
    key = models.CharField(max_length=32)
    job = models.ForeignKey(StoredJob, models.CASCADE, related_name="records")
    config = models.ForeignKey(RecordedConfig, models.CASCADE, related_name="records")
    loaded_at = models.DateTimeField()
    handler = models.TextField(blank=True)
    attempt = models.PositiveIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=1)
    is_waiting = models.BooleanField(default=False)  # as of `last_at`: for TPV, or else for Galaxy's limits
    is_last = models.BooleanField(default=True)  # of its job
    outcome = models.CharField(max_length=10)
    destination = models.TextField(blank=True)
    packed = models.BinaryField()
    load = DocumentField(Load, null=True)  # while it waited
    packed_end = models.BinaryField(default=b"")  # of its job, if this was the last record by then
    # What its replay found.
    exact = models.BooleanField(null=True)
    cause = models.TextField(blank=True)  # `Cause.key`
    packed_check = models.BinaryField(default=b"")

    document = StoredDocument(Record)
    checked = StoredDocument(Checked, "packed_check")
    end = StoredDocument(End, "packed_end")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="one_record_per_key")]
        indexes = [
            models.Index(fields=["site", "-last_at"], name="newest_records"),
            models.Index(fields=["site", "id"], condition=models.Q(exact=None), name="records_to_replay"),
            models.Index(fields=["site", "last_at"], condition=models.Q(is_waiting=True), name="waiting_records"),
            models.Index(fields=["site", "job"], condition=WAITED, name="records_that_waited"),
            models.Index(fields=["site", "outcome", "first_at"], name="records_by_outcome"),
        ]

    def get_absolute_url(self) -> str:
        return f"{self.job.get_absolute_url()}?record={self.pk}"


class DroppedRecords(models.Model):
    """One handler process's total."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="dropped_records")
    key = models.CharField(max_length=32)
    handler = models.TextField(blank=True)
    count = models.PositiveIntegerField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="one_total_per_process")]
