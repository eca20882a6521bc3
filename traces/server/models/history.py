"""The branch that a site follows, its commits, and the remote files that change without one."""

from django.db import models

from traces.documents.base import Problem
from traces.documents.decision import Decision
from traces.documents.files import ImportOptions
from traces.documents.repository import Choice
from traces.server.models.blobs import Blob
from traces.server.models.fields import DocumentField, DocumentListField
from traces.server.models.results import RunOwner
from traces.server.models.revisions import Revision
from traces.server.models.runs import Run
from traces.server.models.sites import Site
from traces.server.models.stored import StoredDocument
from traces.server.models.traces import StoredTrace


class FollowedBranch(models.Model):
    site = models.OneToOneField(Site, models.CASCADE, related_name="branch")
    url = models.CharField(max_length=500)  # or a path on the server
    name = models.CharField(max_length=200, blank=True)  # empty until the default branch is known
    sealed_token = models.TextField(blank=True)
    folder = models.CharField(max_length=255, blank=True)
    choice = DocumentField(Choice, default=dict)
    options = DocumentField(ImportOptions, default=dict)
    past_days = models.PositiveIntegerField(default=365)
    # What the last look found.
    head = models.CharField(max_length=64, blank=True)
    origin = models.CharField(max_length=500, blank=True)  # the address on its forge
    checked_at = models.DateTimeField(null=True)
    reached_at = models.DateTimeField(null=True)
    failure = DocumentListField(Problem, default=list)
    force_pushed_at = models.DateTimeField(null=True)
    check_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    # Where the reading of past commits goes on, and the number that the next one gets.
    past_from = models.CharField(max_length=64, blank=True)
    past_number = models.PositiveIntegerField(default=0)
    past_since = models.DateTimeField(null=True)
    past_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.name or 'the default branch'} of {self.url}"

    @property
    def is_path(self) -> bool:
        return self.url.startswith("/")

    @property
    def is_being_checked(self) -> bool:
        return bool(self.check_run and not self.check_run.has_ended)

    @property
    def problems(self) -> list[Problem]:
        crashed = self.check_run.problems if self.check_run else []
        return crashed or [Problem(**fields) for fields in self.failure]


class Commit(models.Model):
    """One that changed the config. A change in a remote file takes its place among them too."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="commits")
    sha = models.CharField(max_length=64)
    number = models.PositiveIntegerField()  # its revision's, given out beforehand so that they follow the branch
    author = models.CharField(max_length=200)
    time = models.DateTimeField()
    message = models.CharField(max_length=500)
    url = models.CharField(max_length=600, blank=True)  # on the forge
    is_past = models.BooleanField(default=False)  # it was there before the site began to follow
    is_upstream = models.BooleanField(default=False)
    is_off_branch = models.BooleanField(default=False)
    wants_review = models.BooleanField(default=False)
    revision = models.OneToOneField(Revision, models.SET_NULL, null=True, related_name="as_commit")
    failure = DocumentListField(Problem, default=list)  # if its files could not even be found or rendered
    values = models.BinaryField(default=b"")  # a short digest of each value in its config

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["site", "number"], name="one_commit_per_number")]

    def __str__(self) -> str:
        return "upstream" if self.is_upstream else self.sha[:8]

    @property
    def has_loaded(self) -> bool:
        return bool(self.revision and self.revision.number)

    @property
    def was_interrupted(self) -> bool:
        """After an interruption it is not known whether the commit loads, and the next check tries again."""
        return bool(self.revision and not self.revision.number and self.revision.run.broke_down)

    @property
    def is_loading(self) -> bool:
        return bool(self.revision and not self.revision.number and not self.revision.run.has_ended)


class SourceCopy(models.Model):
    """A remote file as it was last seen. Every commit that is read gets this copy."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="source_copies")
    url = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "url"], name="one_copy_per_url")]


class UpstreamCheck(models.Model):
    site = models.OneToOneField(Site, models.CASCADE, related_name="upstream_check")
    due_at = models.DateTimeField()
    checked_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)
    reported = models.JSONField(default=list)  # digests of the changes that have had their review
    changed = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")  # for the notice on Home


class AnswerSearch(RunOwner):
    """Puts a trace's job to every commit."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    trace = models.OneToOneField(StoredTrace, models.CASCADE, related_name="search")
    run = models.OneToOneField(Run, models.RESTRICT, related_name="search")


class PastAnswer(models.Model):
    trace = models.ForeignKey(StoredTrace, models.CASCADE, related_name="past_answers")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)  # of what reviews compare; empty if TPV no longer loads the revision
    packed = models.BinaryField()

    document = StoredDocument(Decision)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "revision"], name="one_answer_per_revision")]
