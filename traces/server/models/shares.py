import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.server.models.reviews import StoredReview
from traces.server.models.sites import Site
from traces.server.models.traces import StoredTrace
from traces.server.models.usage import SizingSnapshot

Subject = StoredTrace | StoredReview | SizingSnapshot


def new_key() -> str:
    return secrets.token_urlsafe(24)


class Share(models.Model):
    """A link that opens one trace, review or sizing without signing in."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="shares")
    key = models.CharField(max_length=40, unique=True, default=new_key)
    trace = models.ForeignKey(StoredTrace, models.CASCADE, null=True, related_name="shares")
    review = models.ForeignKey(StoredReview, models.CASCADE, null=True, related_name="shares")
    sizing = models.ForeignKey(SizingSnapshot, models.CASCADE, null=True, related_name="shares")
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
                condition=models.Q(trace__isnull=False, review=None, sizing=None)
                | models.Q(trace=None, review__isnull=False, sizing=None)
                | models.Q(trace=None, review=None, sizing__isnull=False),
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
        subject = self.trace or self.review or self.sizing
        assert subject
        return subject

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "live"
