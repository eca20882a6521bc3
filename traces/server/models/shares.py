import secrets
from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.config.merged import MergedEntry
from traces.documents.base import Document
from traces.documents.job import tool_name
from traces.server.models.reviews import StoredReview
from traces.server.models.revisions import Revision
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument
from traces.server.models.traces import StoredTrace
from traces.sizing.documents import Sizing
from traces.table.documents import ToolTable

# By resource, each point's input size, amount, kind and number of jobs.
Points = dict[str, list[tuple[float | None, float, str, int]]]


class SharedTool(Document):
    table: ToolTable
    skipped_rules: list[str]
    entry: MergedEntry
    failures: list[tuple[datetime, str]]
    commits: list[tuple[datetime, str]]  # with the short hash. A merge's message would name its author


class SharedPage(Document):
    """A tool's page, or a sizing alone. It names no job and no person."""

    sizing: Sizing | None = None
    points: Points = {}  # if it is of one tool
    tool: SharedTool | None = None


class Snapshot(models.Model):
    """What a link shows of a page whose figures change."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    tool = models.CharField(max_length=500, blank=True)  # empty for the sizing of all
    packed = models.BinaryField()

    document = StoredDocument(SharedPage)

    def __str__(self) -> str:
        return f"tool {tool_name(self.tool)}" if self.tool else "sizing of all tools"

    def get_absolute_url(self) -> str:
        if not self.tool:
            return reverse("sizing", args=[self.site.slug])
        return reverse("tool", args=[self.site.slug], query={"tool": self.tool})


Subject = StoredTrace | StoredReview | Snapshot


def new_key() -> str:
    return secrets.token_urlsafe(24)


class Share(models.Model):
    """A link that opens one trace, review or snapshot without signing in."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="shares")
    key = models.CharField(max_length=40, unique=True, default=new_key)
    trace = models.ForeignKey(StoredTrace, models.CASCADE, null=True, related_name="shares")
    review = models.ForeignKey(StoredReview, models.CASCADE, null=True, related_name="shares")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="shares")
    hide = models.JSONField(default=list)  # texts to hide besides secrets and people
    show = models.JSONField(default=list)  # the settings whose values are not withheld
    by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(trace__isnull=False, review=None, snapshot=None)
                | models.Q(trace=None, review__isnull=False, snapshot=None)
                | models.Q(trace=None, review=None, snapshot__isnull=False),
                name="share_has_one_subject",
            )
        ]

    def __str__(self) -> str:
        return f"link to {self.subject}"

    def get_absolute_url(self) -> str:
        return reverse("shared", args=[self.key])

    @classmethod
    def live(cls) -> "models.QuerySet[Share]":
        return cls.objects.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())

    @property
    def subject(self) -> Subject:
        subject = self.trace or self.review or self.snapshot
        assert subject
        return subject

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "live"
