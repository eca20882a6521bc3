from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.documents.base import Location
from traces.documents.files import ImportOptions, Saved, Upload, line_in_upload
from traces.documents.tpv import Tpv
from traces.server.models.blobs import Blob
from traces.server.models.fields import DocumentField, DocumentsByNameField
from traces.server.models.results import RunOwner
from traces.server.models.runs import Run
from traces.server.models.stored import as_reader_may_see

UNCHECKED = "unchecked"  # for a commit that nobody has asked lint about yet


class Revision(RunOwner):
    """A config as it was uploaded. It gets its number once TPV has loaded it, and never changes after that."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField(null=True)
    author = models.CharField(max_length=200)  # a name, which outlasts the account
    message = models.CharField(max_length=500, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    draft = models.BooleanField(default=False)
    base = models.ForeignKey("self", models.RESTRICT, null=True, related_name="drafts")
    # The draft that this one is a further edit of.
    supersedes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="superseded_by")
    retried_at = models.DateTimeField(null=True)  # of an upload that failed
    checks_upstream = models.BooleanField(default=False)
    followed = models.BooleanField(default=False)  # it came from the branch that the site follows
    options = DocumentField(ImportOptions, default=dict)
    run = models.OneToOneField(Run, models.RESTRICT)
    # What loading found.
    dispatcher = models.TextField(blank=True)
    dispatchers = models.JSONField(default=list)
    vaulted = models.JSONField(default=list)
    tpv_version = models.CharField(max_length=40, blank=True)
    tpv = DocumentField(Tpv, default=dict)  # empty for one from before versions were told apart
    config = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    dump = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    findings = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    checks_digest = models.CharField(max_length=64, blank=True, default="")  # of the code that made the findings
    routing = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "number"], name="one_revision_per_number")]

    def __str__(self) -> str:
        if self.followed:
            return (
                f"the upstream change of {self.created_at:%Y-%m-%d}"
                if self.checks_upstream
                else f"commit {self.commit[:8]}"
            )
        return f"{'draft' if self.draft else 'revision'} {self.number}" if self.number else "upload"

    def get_absolute_url(self) -> str:
        return reverse("revision", args=[self.pk])

    @property
    def next_url(self) -> str:
        """Return where to go once it is uploaded. For a draft, that page leads on to its review."""
        return self.get_absolute_url() + ("?review" if self.draft else "")

    @property
    def decider(self) -> Tpv:
        return Tpv(**self.tpv)

    @property
    def uploaded_files(self) -> set[tuple[str, str]]:
        """Return the name and the digest of each upload."""
        return set(self.files.filter(role="upload").values_list("name", "blob"))

    @property
    def has_patch(self) -> bool:
        """A draft that only tries another TPV has none."""
        return bool(self.base and self.uploaded_files != self.base.uploaded_files)

    @property
    def is_checked(self) -> bool:
        return self.checks_digest != UNCHECKED

    @property
    def is_disposable(self) -> bool:
        if not (self.draft or self.number is None):
            return False
        return not (self.deployments.exists() or self.recorded_configs.filter(revision=self).exists())

    @property
    def is_deployed(self) -> bool:
        return bool(self.site.deployment and self.site.deployment.revision_id == self.pk)


class RevisionFile(models.Model):
    class Role(models.TextChoices):
        UPLOAD = "upload"  # as the admin gave it
        CONFIG = "config"  # as TPV reads it

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="files")
    role = models.CharField(max_length=10, choices=Role)
    position = models.PositiveSmallIntegerField()
    name = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    upload = models.TextField(blank=True)
    url = models.TextField(blank=True)
    template_lines = models.JSONField(null=True)
    borrowed = DocumentsByNameField(Location, default=dict)  # by line
    saved = DocumentField(Saved, default=dict)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["revision", "role", "position"], name="one_file_per_position")]

    def __str__(self) -> str:
        return self.name

    @property
    def editable(self) -> str:
        """Return the upload to edit for a change to this file. One from a URL is not in the site's repository."""
        if self.role == self.Role.UPLOAD:
            return self.name
        return "" if self.url else self.upload

    def uploaded_line(self, line: int | None) -> int | None:
        """Return where a line of this file stands in its upload, which may be a template."""
        if line and line > len(self.template_lines or ()):  # as for an error at the end of the file
            return line
        return line_in_upload(self.template_lines, line)

    def as_upload(self) -> Upload:
        return Upload(name=self.name, text=self.text, saved=Saved(**self.saved))

    @property
    def text(self) -> str:
        return as_reader_may_see(Blob.text(self.blob_id), self)


class PrivateTexts(models.Model):
    """The secrets and people in a revision's files."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="private_texts")
    packed = models.BinaryField()


class Deployment(models.Model):
    site = models.ForeignKey("Site", models.CASCADE, related_name="deployments")
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="deployments")
    by = models.CharField(max_length=200)
    at = models.DateTimeField()
    until = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-at", "-id"]
        constraints = [
            models.UniqueConstraint(fields=["site"], condition=models.Q(until=None), name="one_deployed_at_a_time")
        ]

    def __str__(self) -> str:
        return f"{self.revision} from {self.at:%Y-%m-%d %H:%M}"
