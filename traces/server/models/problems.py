"""What needs attention on a site, and the channels that hear of it."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.documents.base import Location
from traces.server.models.fields import DocumentField
from traces.server.models.jobs import StoredJob
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site


class SiteProblem(models.Model):
    """All that has one cause. The row outlasts the problem, so that it is known when it returns."""

    class Kind(models.TextChoices):  # the most pressing first
        ERROR = "error", "crashed"
        UNPLACED = "unplaced", "no destination"
        KILLED = "killed", "out of memory"
        RECORDER = "recorder", "recorder"
        DRIFT = "drift", "drift"
        WAITING = "waiting", "waiting long"
        LINT = "lint", "lint error"
        REFUSED = "refused", "refused"
        UNCLEAR = "unclear", "never placed"
        BEHIND = "behind", "not deployed"

    class State(models.TextChoices):
        OPEN = "open"
        MUTED = "muted"
        RESOLVED = "resolved"

    site = models.ForeignKey(Site, models.CASCADE, related_name="problems")
    kind = models.CharField(max_length=10, choices=Kind)
    key = models.CharField(max_length=64)  # a digest of the cause, which survives edits elsewhere in the config
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    state_at = models.DateTimeField(default=timezone.now)
    is_present = models.BooleanField(default=True)
    has_returned = models.BooleanField(default=False)  # after it had been resolved
    news_at = models.DateTimeField(null=True)  # when it became worth an alert
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    # What the last look found.
    title = models.TextField()
    tool = models.CharField(max_length=500, blank=True)  # without its version, if all its jobs have one tool
    tools = models.PositiveIntegerField(default=0)
    cause = models.TextField(blank=True)  # of its records
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")  # that has the line
    at = DocumentField(Location, default=dict)
    jobs = models.PositiveIntegerField(default=0)
    users = models.PositiveIntegerField(default=0)
    trend = models.JSONField(default=list)  # its jobs on each day, oldest first
    newest_job = models.ForeignKey(StoredJob, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="one_problem_per_cause")]

    def __str__(self) -> str:
        return f"problem {self.pk}"

    def get_absolute_url(self) -> str:
        return f"{reverse('site', args=[self.site.slug])}#problem-{self.pk}"


class ProblemSearch(models.Model):
    """The last look for a site's problems."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="problem_search")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    basis = models.CharField(max_length=64, blank=True)  # a digest of what it was asked about
    began_at = models.DateTimeField(default=timezone.now)  # when the first was asked for
    asked_at = models.DateTimeField(null=True)
    done_at = models.DateTimeField(null=True)
    since = models.DateTimeField(null=True)  # the start of the days that it counted


class Channel(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=300)  # its service and host
    sealed_url = models.TextField()
    told_until = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(null=True)  # while a message is on its way, and after one has failed
    failed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"the channel {self.name}"
