from django.db import models
from django.utils import timezone

from traces.server.models.sites import Site


class SiteToolList(models.Model):
    """What one file said of the site's installed tools. The file itself, which may hold an API key, is not kept."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="tool_lists")
    name = models.CharField(max_length=255)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    packed = models.BinaryField()  # ToolList

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_tool_list_per_name")]
