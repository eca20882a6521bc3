"""What requests may hold."""

from importlib import import_module
from typing import Any

from pydantic import ValidationError
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DictField, ListField

from traces.api.schema import holds
from traces.documents.base import complaints
from traces.documents.job import Job
from traces.documents.repository import Checkout
from traces.models import Revision, Site
from traces.services import sites

Body = serializers.Serializer[Any]


class RevisionField(serializers.PrimaryKeyRelatedField[Revision]):
    def __init__(self, **options: Any) -> None:
        super().__init__(queryset=Revision.objects.all(), pk_field=serializers.IntegerField(max_value=2**62), **options)


class SiteField(serializers.SlugRelatedField[Site]):
    def __init__(self) -> None:
        super().__init__("slug", queryset=Site.objects.all())

    def to_internal_value(self, data: Any) -> Site:
        return sites.existing(CharField(max_length=60).run_validation(data))


@holds(Job)
class JobField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return Job.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise serializers.ValidationError(complaints(error)) from error


@holds(Checkout)
class CheckoutField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            checkout = Checkout.model_validate(super().to_internal_value(data))
            CharField().run_validation(str(data).replace("\\x00", "\0"))  # no database stores NUL
            checkout.model_dump_json()
        except ValueError as error:
            raise serializers.ValidationError("It is not what `vortexui push` sends.") from error
        return checkout


class TextField(CharField):
    """A whole file. DRF's own check for surrogates looks at each character in Python."""

    def __init__(self) -> None:
        super().__init__(trim_whitespace=False, allow_blank=True)
        self.validators = []

    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise serializers.ValidationError("It holds a lone surrogate.") from error
        return text


class FileBody(Body):
    name = CharField()
    text = TextField()


class Names(DictField):
    child = CharField(allow_blank=True)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return {CharField().run_validation(key): value for key, value in super().to_internal_value(data).items()}


class _RevisionBody(Body):
    site = CharField(max_length=60, help_text="An unknown site is created.")
    message = CharField(max_length=500, default="", allow_blank=True)
    commit = CharField(max_length=64, default="", allow_blank=True)
    job_conf = CharField(default=None, allow_null=True, help_text="Which file, if several are job configurations.")
    dispatcher = CharField(default=None, allow_null=True)
    variable_files = ListField(child=CharField(), default=list, help_text="Later wins. By default found by name.")
    added_variable_files = ListField(child=CharField(), default=list, help_text="These beat the others.")
    tpv = CharField(default=None, allow_null=True, max_length=60, help_text="TPV's version. It beats the files' pin.")
    variables = Names(default=dict)
    sources = Names(default=dict, help_text="For a URL in the job_conf, the name of the file that stands for it.")


class RevisionBody(_RevisionBody):
    files = FileBody(many=True)
    checkout = CheckoutField(default=None, allow_null=True, help_text="From `vortexui push`, for a repository's files.")


class RevisionFormBody(_RevisionBody):
    files = ListField(
        child=serializers.FileField(allow_empty_file=True), help_text="Files, or zip and tar.gz archives."
    )
    playbook = CharField(default=None, help_text="For the archive of a repository, where there is a choice.")
    host = CharField(default=None)
    inventory = CharField(default=None)


class TraceBody(Body):
    revision = RevisionField()
    job = JobField()
    skip_rules = ListField(
        child=CharField(), default=None, allow_null=True, help_text="By default those that the site remembers."
    )
    plain = BooleanField(default=False)


class PasteBody(Body):
    site = SiteField()
    text = TextField()


class ShareBody(Body):
    expires_at = serializers.DateTimeField(default=None, allow_null=True)
    hide = ListField(
        child=CharField(max_length=500),
        default=list,
        max_length=100,
        help_text="Texts to hide besides secrets and people.",
    )
    show = ListField(
        child=CharField(max_length=500),
        default=list,
        max_length=500,
        help_text="Settings whose values are not withheld, such as `params.native_specification`.",
    )


class ReviewBody(Body):
    before = RevisionField(default=None, allow_null=True, help_text="By default the deployed revision.")
    after = RevisionField()
    since = serializers.DateField(default=None, allow_null=True)
    until = serializers.DateField(default=None, allow_null=True)
    probes = BooleanField(default=True)


class DeploymentBody(Body):
    revision = RevisionField()
    at = serializers.DateTimeField(
        default=None, allow_null=True, help_text="Adds a past deployment, or corrects the date of this revision's."
    )
    anyway = BooleanField(default=False, help_text="Also marks a draft that lacks changes which were deployed since.")


class ReplayBody(Body):
    site = SiteField()
    revision = RevisionField(
        default=None, allow_null=True, help_text="Without it, each job on the revision deployed at its time."
    )


class AccessBody(Body):
    revision = RevisionField()
    tool = CharField(
        max_length=500,
        default="",
        allow_blank=True,
        help_text="An id or a short name. Without it, every tool that the config names.",
    )
    as_typed = BooleanField(default=False, help_text="Take `tool` as the whole id.")
    size_gb = serializers.FloatField(default=1, min_value=0, max_value=10**9)


def __getattr__(name: str) -> Any:
    """Scripts may still import it from here."""
    if name == "JobImportBody":
        return getattr(import_module("traces.api.job_imports"), name)
    raise AttributeError(name)
