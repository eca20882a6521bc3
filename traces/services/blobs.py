"""Deletes stored files at once, where waiting for clean-up would let them into a backup."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef

from traces.models import Blob, Site
from traces.workflows import parallel

_HOLDERS = [field for field in Blob._meta.get_fields(include_hidden=True) if isinstance(field, ManyToOneRel)]


def of_site(site: Site) -> set[str]:
    digests: set[str] = set()
    for holder in _HOLDERS:
        model = holder.field.model
        path = "site" if hasattr(model, "site") else "revision__site"
        digests.update(model._default_manager.filter(**{path: site}).values_list(holder.field.name, flat=True))
    return set(filter(None, digests))


@transaction.atomic
def delete_if_unused(digests: Iterable[str | None]) -> None:
    for chunk in parallel.chunks(sorted(filter(None, digests)), 500):
        # An upload that stores the same text holds this lock until it has referred to it.
        unused = Blob.objects.filter(pk__in=chunk)
        list(unused.select_for_update().values_list("pk"))
        for holder in _HOLDERS:
            rows = holder.field.model._default_manager.filter(**{holder.field.name: OuterRef("pk")})
            unused = unused.exclude(Exists(rows))
        unused.only("pk").delete()
