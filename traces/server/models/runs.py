from django.db import models
from django.utils import timezone

from traces.documents.base import Problem
from traces.server.models.fields import DocumentListField


class Run(models.Model):
    """Background work. This row is the truth; a Celery message only tells a worker to look.

    A long run is split: its `start` step makes parts, it waits for them, and its `finish` step joins their results.
    """

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    class Queue(models.TextChoices):
        QUICK = "quick"
        BULK = "bulk"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)
    ENDED = (Status.DONE, Status.FAILED)

    kind = models.CharField(max_length=20)
    step = models.CharField(max_length=10, default="start")  # start, part, wait or finish
    queue = models.CharField(max_length=10, choices=Queue)
    priority = models.SmallIntegerField(default=0)  # higher goes first
    state = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    arguments = models.BinaryField(default=b"")
    result = models.BinaryField(default=b"")
    failure = DocumentListField(Problem, default=list)
    cancelled = models.BooleanField(default=False)  # its state is then `failed`, as the API promises
    # Only the worker that holds the current claim can end the run.
    claim = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "queue", "-priority", "id"])]

    def __str__(self) -> str:
        return f"{self.kind} run {self.pk}"

    @property
    def whole_id(self) -> int:
        """Return the id of the run that this one is a part of, or else its own."""
        return self.parent_id or self.pk

    @property
    def status(self) -> str:
        """Return the status as an admin sees it: a run whose last step is queued has long begun."""
        return self.Status.RUNNING if self.state == self.Status.QUEUED and self.step == "finish" else self.state

    @property
    def shown_status(self) -> str:
        return "cancelled" if self.cancelled else self.status

    @property
    def is_done(self) -> bool:
        return self.state == self.Status.DONE

    @property
    def has_ended(self) -> bool:
        return self.state in self.ENDED

    @property
    def problems(self) -> list[Problem]:
        return [Problem(**fields) for fields in self.failure]

    @property
    def broke_down(self) -> bool:
        """Return whether it failed through no fault of its input, so that another try may succeed."""
        # An earlier release gave its problems no code.
        return any(problem.code == "breakdown" or "has been given up" in problem.message for problem in self.problems)

    @property
    def progress(self) -> dict[str, int]:
        return self.parts.aggregate(
            total=models.Count("id"), done=models.Count("id", filter=models.Q(state=self.Status.DONE))
        )


class Worker(models.Model):
    """A worker's sign of life, for /healthz."""

    name = models.CharField(max_length=200, primary_key=True)
    queue = models.CharField(max_length=10, choices=Run.Queue)
    sandboxed = models.BooleanField()
    sandbox_fault = models.TextField(blank=True)
    seen_at = models.DateTimeField()
