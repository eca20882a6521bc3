"""Routing tables. Those of all tools can take 60 MB, so each tool has a row of its own."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.stored import StoredDocument
from traces.table.documents import ToolTable


class StoredTable(RunOwner):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="tables")
    created_at = models.DateTimeField(default=timezone.now)
    tools = models.JSONField(default=list)  # as in a job; none means every tool
    skip_rules = models.JSONField(default=list)
    options = models.JSONField(default=dict)
    key = models.CharField(max_length=64)  # a digest of what it rests on
    run = models.OneToOneField(Run, models.RESTRICT, related_name="table")

    def __str__(self) -> str:
        return f"routing table {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.pk])

    @classmethod
    def discard_work(cls, run_id: int) -> None:
        StoredToolTable.objects.filter(table__run=run_id).delete()


class StoredToolTable(models.Model):
    table = models.ForeignKey(StoredTable, models.CASCADE, related_name="of_tools")
    position = models.PositiveIntegerField()
    tool_id = models.TextField()
    name = models.TextField()
    complete = models.BooleanField()
    sole_takers = models.JSONField(default=dict)  # for the pages of destinations, which cannot read every table
    packed = models.BinaryField()

    document = StoredDocument(ToolTable)

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return f"the routing table of {self.name}"

    @property
    def revision_id(self) -> int:
        return self.table.revision_id
