from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from traces.documents.tpv import Tpv
from traces.explain.access import GroupFacts
from traces.server.models.fields import DocumentField
from traces.server.models.jobs import JobImport, StoredJob
from traces.server.models.revisions import Deployment, Revision


class Site(models.Model):
    """One Galaxy server. It gives out its jobs and revisions, so those name it without importing it."""

    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=60)
    made_up = models.BooleanField(default=False)
    skip_rules = models.JSONField(default=list)
    # Names or patterns of config files, for which the admin has said whose they are.
    foreign_files = models.JSONField(default=list)
    own_files = models.JSONField(default=list)
    test_accounts = models.JSONField(default=list)  # addresses or user names, whose jobs a review never calls broken
    tpv = DocumentField(Tpv, default=dict)  # for new revisions that pin none; empty if the admin has not said
    may_fail = models.FloatField(null=True, blank=True)  # the share of first tries, for sizing; empty for the default
    # Empty means for ever.
    keep_jobs_days = models.PositiveIntegerField(null=True, blank=True)
    keep_traces_days = models.PositiveIntegerField(null=True, blank=True)
    keep_reviews_days = models.PositiveIntegerField(null=True, blank=True)
    keep_drafts_days = models.PositiveIntegerField(null=True, blank=True)
    # So that the number of a deleted draft is never given out again.
    last_number = models.PositiveIntegerField(default=0)

    jobs_edition = models.PositiveBigIntegerField(default=0)  # how often its jobs have changed

    class Meta:
        ordering = ["made_up", "name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("site", args=[self.slug])

    @cached_property
    def deployment(self) -> Deployment | None:
        return self.deployments.filter(until=None).select_related("revision").first()

    @cached_property
    def current(self) -> Revision | None:
        """Return the revision that a question is about unless the admin says otherwise."""
        if self.deployment:
            return self.deployment.revision
        return self.loaded_revisions.exclude(as_commit__is_off_branch=True).order_by("draft", "-number").first()

    @property
    def default_tpv(self) -> Tpv | None:
        return Tpv(**self.tpv) if self.tpv else None

    @property
    def is_connected(self) -> bool:
        """Return whether a record has ever come from its Galaxy."""
        return hasattr(self, "recorder") and self.recorder.heard_at is not None

    @property
    def imported_jobs(self) -> "models.QuerySet[StoredJob]":
        """Return the jobs, without those of an import that has not ended."""
        return self.jobs.filter(JobImport.ended())

    @property
    def recorded_jobs(self) -> "models.QuerySet[StoredJob]":
        """Return the jobs that replays and reviews take: without the jobs that TPV did not route."""
        return self.imported_jobs.filter(unrouted="")

    @property
    def comparable_jobs(self) -> "models.QuerySet[StoredJob]":
        """Return the jobs of which it is known how mapping ended."""
        return self.recorded_jobs.exclude(destination="", failure="")

    @property
    def loaded_revisions(self) -> "models.QuerySet[Revision]":
        return self.revisions.exclude(number=None).order_by("-number")


def path_to_site(model: Any) -> str | None:
    """Return the lookup that leads from a row to the site that it belongs to, if it belongs to one."""
    links = {field.name: field.related_model for field in model._meta.fields if field.is_relation and not field.null}
    if "site" in links:
        return "site"
    return next((f"{name}__{path}" for name, target in links.items() if (path := path_to_site(target))), None)


def rows_of(site: Site, model: Any) -> "models.QuerySet[Any]":
    rows: models.QuerySet[Any] = model.objects.filter(**{str(path_to_site(model)): site})
    return rows


class GroupAssumption(models.Model):
    """Facts that the admin has set for one group."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="assumptions")
    group = models.CharField(max_length=510)
    facts = DocumentField(GroupFacts)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "group"], name="one_assumption_per_group")]


class TpvWheel(models.Model):
    """One that was given by hand. It is kept here so that workers on every machine have it."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="wheels")
    version = models.CharField(max_length=40)
    digest = models.CharField(max_length=64, blank=True)  # empty for a known release
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "version", "digest"], name="one_wheel_per_digest")]

    @property
    def tpv(self) -> Tpv:
        return Tpv(version=self.version, wheel=self.digest or None, source="chosen")


class ErasedName(models.Model):
    """The digest of an erased user's address or user name, by which their jobs are known if they are sent again."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="erased_names", db_index=False)
    digest = models.CharField(max_length=64)
    until = models.DateTimeField()  # jobs that they run later are stored

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "digest"], name="one_row_per_erased_name")]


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
