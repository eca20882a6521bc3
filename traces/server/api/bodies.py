"""What requests may hold."""

from typing import Any

from rest_framework import serializers
from rest_framework.serializers import CharField

from traces.documents.base import bad_input
from traces.server import sites
from traces.server.models import Revision, Site

Body = serializers.Serializer[Any]


class RevisionField(serializers.PrimaryKeyRelatedField[Revision]):
    def __init__(self, **options: Any) -> None:
        super().__init__(queryset=Revision.objects.all(), pk_field=serializers.IntegerField(max_value=2**62), **options)

    def to_internal_value(self, data: Any) -> Revision:
        revision = super().to_internal_value(data)
        if revision.number is None:
            raise bad_input("This revision has not been loaded.")
        return revision


class SiteField(serializers.SlugRelatedField[Site]):
    def __init__(self) -> None:
        super().__init__("slug", queryset=Site.objects.all())

    def to_internal_value(self, data: Any) -> Site:
        return sites.existing(CharField(max_length=60).run_validation(data))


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
