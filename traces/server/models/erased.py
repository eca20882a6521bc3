from django.db import models

from traces.server.models.sites import Site


class ErasedName(models.Model):
    """The digest of an erased user's address or user name, by which their jobs are known if they are sent again."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="erased_names", db_index=False)
    digest = models.CharField(max_length=64)
    until = models.DateTimeField()  # jobs that they run later are stored

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "digest"], name="one_row_per_erased_name")]
