from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    used_on = models.DateField(null=True)


class OidcIdentity(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="oidc_identity")
    subject = models.CharField(max_length=64, unique=True)  # a digest of the issuer and its id for the person


class Event(models.Model):
    """Who did what. Plain text, so that it outlasts both."""

    at = models.DateTimeField(default=timezone.now)
    who = models.CharField(max_length=200)
    verb = models.CharField(max_length=20)
    what = models.TextField()
    site = models.CharField(max_length=60, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.who} {self.verb} {self.what}"


class SentForm(models.Model):
    """A form that changed something, so that sending it twice does that once."""

    fingerprint = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    answered_at = models.DateTimeField(null=True)
    # It may show a token, so only the same request can open it. Emptied once it is too old to be given again.
    sealed_answer = models.BinaryField(default=b"")
    # Whether the answer was a page of its own, for which a reload sends the form again.
    reloadable = models.BooleanField(default=False)
