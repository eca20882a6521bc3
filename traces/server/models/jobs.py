import hashlib
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from traces.documents.decision import FAILURES
from traces.documents.job import RecordedJob
from traces.documents.job_import import Report, TableOptions
from traces.lint.site_findings import checks_digest
from traces.replay.figures import Metrics
from traces.server.models.fields import DocumentField
from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.stored import StoredDocument

FAILED_STATES = ["error", "failed", "out_of_memory", "oom"]
WENT_WRONG = models.Q(state__in=FAILED_STATES) | models.Q(failure__in=FAILURES)


def note_change(site_id: int, span: tuple[datetime, datetime] | None = None) -> None:
    """Call this in the transaction that changes a site's jobs, so that figures on them are known to be out of date."""
    sites = apps.get_model("traces", "Site").objects
    sites.filter(pk=site_id).update(jobs_edition=models.F("jobs_edition") + 1)
    counts = DayCount.objects.filter(site=site_id)
    if span:
        counts = counts.filter(day__range=[time.astimezone(UTC).date() for time in span])
    counts.delete()


class _Jobs(models.QuerySet["StoredJob"]):
    @transaction.atomic
    def delete(self) -> tuple[int, dict[str, int]]:
        """Note the change, so that no one who deletes jobs can forget the figures."""
        spans = (
            self.filter(arriving=None).order_by().values_list("site").annotate(models.Min("time"), models.Max("time"))
        )
        for site_id, first, last in spans:
            note_change(site_id, (first, last))
        return super().delete()


class StoredJob(models.Model):
    """A job that Galaxy ran. The columns beside `packed` are there to search by."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="jobs")
    galaxy_id = models.CharField(max_length=500)
    tool_id = models.CharField(max_length=500)
    email = models.CharField(max_length=500, blank=True)
    username = models.CharField(max_length=500, blank=True)
    destination = models.CharField(max_length=500, blank=True)
    failure = models.CharField(max_length=10, blank=True, default="")
    unrouted = models.CharField(max_length=30, blank=True, default="")
    state = models.CharField(max_length=64, blank=True, default="")  # Galaxy's, if it is known
    was_resubmitted = models.BooleanField(default=False)
    # From Galaxy's database, after the job had ended. Another import from there replaces any other version.
    settled = models.BooleanField(default=False)
    time = models.DateTimeField()  # when it ran, or else when it was imported
    packed = models.BinaryField()
    # Until its import ends, so that a failed one can be taken back.
    arriving = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    source = models.ForeignKey("JobImport", models.SET_NULL, null=True, related_name="jobs")
    edition = models.PositiveIntegerField(default=0)  # how often its version has changed

    objects = _Jobs.as_manager()
    document = StoredDocument(RecordedJob)

    class Meta:
        db_table = "traces_job"
        verbose_name = "job"
        constraints = [
            models.UniqueConstraint(
                fields=["site", "galaxy_id"], condition=models.Q(arriving=None), name="one_stored_job_per_id"
            )
        ]
        indexes = [
            models.Index(fields=["site", "-time"]),
            models.Index(fields=["site", "email", "time"], name="jobs_of_a_user"),
            models.Index(fields=["site", "destination", "time"], name="jobs_on_a_destination"),
            models.Index(fields=["site", "arriving", "unrouted", "edition", "id"], name="jobs_behind_a_replay"),
            models.Index(fields=["site", "tool_id", "time", "arriving"], name="jobs_of_a_tool"),
            models.Index(fields=["site", "tool_id", "time"], condition=WENT_WRONG, name="failures_of_a_tool"),
            models.Index(fields=["site", "arriving", "time", "destination", "failure"], name="where_jobs_went"),
            models.Index(fields=["site", "state", "time"], name="jobs_by_state"),
            models.Index(fields=["site", "failure", "time"], name="jobs_by_failure"),
            models.Index(fields=["site", "time"], condition=models.Q(was_resubmitted=True), name="resubmitted_jobs"),
        ]

    def __str__(self) -> str:
        return f"job {self.galaxy_id}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        return StoredJob.objects.filter(pk=self.pk).delete()

    @property
    def is_comparable(self) -> bool:
        return bool(self.destination or self.failure)


class JobName(models.Model):
    """A tool, user or destination that jobs have. A search looks through these, which are far fewer than the jobs."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="job_names", db_index=False)
    field = models.CharField(max_length=12)  # the job's
    name = models.CharField(max_length=500)
    word = models.CharField(max_length=500)  # by which it is found: itself, a user's name, or one of their roles

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "field", "name", "word"], name="one_row_per_word")]


class DayCount(models.Model):
    """Where one past day's jobs went. It is deleted when they change."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="day_counts", db_index=False)
    day = models.DateField()
    counts = models.JSONField()  # of destination, failure and jobs

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "day"], name="one_count_per_day")]


class JobImport(RunOwner):
    """An import of jobs. An uploaded table has no run during its preview, and no data later."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="job_imports")
    name = models.CharField(max_length=255)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    gzipped = models.BinaryField()
    options = DocumentField(TableOptions, default=dict)
    report = DocumentField(Report, null=True)
    run = models.OneToOneField(Run, models.RESTRICT, null=True)
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="successors")
    overwrites = models.BooleanField(default=False)  # whether its versions of jobs beat those that are stored
    knows_its_jobs = models.BooleanField(default=True)  # those of earlier versions do not
    undone_at = models.DateTimeField(null=True)
    # A large import lets its jobs in step by step. They stay out of sight until it has ended.
    is_entering = models.BooleanField(default=False)

    works_on_recorded_jobs = True

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("job-import", args=[self.pk])

    @classmethod
    def ended(cls) -> models.Q:
        """Return the condition for jobs whose import has taken effect."""
        entering = list(cls.objects.filter(is_entering=True).values_list("pk", flat=True))
        return models.Q(arriving=None) & ~models.Q(source__in=entering) if entering else models.Q(arriving=None)

    @classmethod
    def discard_work(cls, run_id: int) -> None:
        StoredJob.objects.filter(arriving=run_id).only("id").delete()
        for upload in cls.objects.filter(run=run_id).defer("gzipped"):
            upload.take_back_unfinished()
        cls.objects.filter(run=run_id).update(gzipped=b"")

    def take_back_unfinished(self) -> None:
        StoredJob.objects.filter(arriving=self.run_id).only("id").delete()
        self.usages.all().delete()
        self.jobs.filter(inactive_versions=None).only("source").delete()
        JobImport.objects.filter(pk=self.pk).update(is_entering=False)

    @property
    def status(self) -> str:
        if self.undone_at:
            return "undone"
        return self.run.status if self.run else "preview"

    @property
    def can_be_undone(self) -> bool:
        left_jobs = self.status == Run.Status.FAILED and self.jobs.exists()
        return self.knows_its_jobs and (self.status == Run.Status.DONE or left_jobs)


class InactiveVersion(models.Model):
    """What an import said of a job while another import's version is active. It is kept for undo."""

    job = models.ForeignKey(StoredJob, models.CASCADE, related_name="inactive_versions")
    source = models.ForeignKey(JobImport, models.CASCADE, null=True, related_name="inactive_versions")
    email = models.CharField(max_length=500, blank=True)
    username = models.CharField(max_length=500, blank=True)
    settled = models.BooleanField()
    packed = models.BinaryField()  # empty while it equals the job's

    class Meta:
        db_table = "traces_sparerecord"


class Replay(RunOwner):
    """A site's recorded jobs on one revision or, without one, each on the revision deployed at its time."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="replays")
    revision = models.ForeignKey(Revision, models.RESTRICT, null=True, related_name="replays")
    created_at = models.DateTimeField(default=timezone.now)
    skip_rules = models.JSONField(default=list)
    basis = models.CharField(max_length=64, blank=True, default="")  # a digest of the jobs and deployments
    made_by = models.CharField(max_length=64, blank=True, default="")  # the digest of our code when it began
    # Of replays with the same revision, skipped rules and code, the first has the rows, and later ones renew them.
    first = models.ForeignKey("self", models.CASCADE, null=True, related_name="later")
    packed = models.BinaryField(default=b"")
    run = models.OneToOneField(Run, models.RESTRICT)

    document = StoredDocument(Metrics)
    works_on_recorded_jobs = True

    def get_absolute_url(self) -> str:
        return reverse("replay", args=[self.pk])

    @classmethod
    def discard_work(cls, run_id: int) -> None:
        ReplayedJob.objects.filter(replay__run=run_id).delete()
        ReplayedSpan.objects.filter(replay__run=run_id).delete()

    @property
    def holder_id(self) -> int:
        return self.first_id or self.pk

    @property
    def results(self) -> "models.QuerySet[ReplayedJob]":
        return ReplayedJob.objects.filter(replay=self.holder_id)

    @property
    def spans(self) -> "models.QuerySet[ReplayedSpan]":
        return ReplayedSpan.objects.filter(replay=self.holder_id)

    def inputs_now(self) -> dict[str, Any]:
        """Return what the figures would rest on today, by the columns that keep it."""
        site = type(self.site).objects.get(pk=self.site_id)
        basis: list[object] = [(site.jobs_edition,)]
        if not self.revision_id:
            basis += site.deployments.values_list("revision", "at") or [site.current and site.current.pk]
        digest = hashlib.sha256(repr(basis).encode()).hexdigest()
        return {"basis": digest, "skip_rules": site.skip_rules, "made_by": checks_digest()}

    @cached_property
    def changed_inputs(self) -> set[str]:
        return {name for name, value in self.inputs_now().items() if getattr(self, name) != value}

    @property
    def is_outdated(self) -> bool:
        """Return whether the jobs, the deployments, the skipped rules or our own code have changed since it began."""
        return bool(self.changed_inputs)


class ReplayedSpan(models.Model):
    """The counts of the jobs in one range of ids, so that only a range whose jobs have changed is replayed again."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="+")
    number = models.PositiveBigIntegerField()
    last_job = models.PositiveBigIntegerField()
    state = models.CharField(max_length=64)  # a digest of its jobs up to that one
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["replay", "number"], name="one_count_per_span")]


class ReplayedJob(models.Model):
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="+")
    job = models.ForeignKey(StoredJob, models.CASCADE, related_name="results")
    outcome = models.CharField(max_length=10)
    destination = models.TextField(blank=True)
    tool = models.TextField()
    group = models.TextField()
    agreement = models.CharField(max_length=10, blank=True)
    edition = models.PositiveIntegerField(null=True)  # of the job
    candidates = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["replay", "outcome", "job"], name="jobs_with_an_outcome")]
