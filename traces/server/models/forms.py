from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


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
