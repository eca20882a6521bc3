"""Which stored files are still referred to."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet

from traces.engine import parallel
from traces.server.models import Blob, Site
from traces.server.models.sites import rows_of

_HOLDERS = [field for field in Blob._meta.get_fields(include_hidden=True) if isinstance(field, ManyToOneRel)]


def of_site(site: Site) -> set[str]:
    digests: set[str] = set()
    for holder in _HOLDERS:
        digests.update(rows_of(site, holder.field.model).values_list(holder.field.name, flat=True))
    return set(filter(None, digests))


def unused(blobs: QuerySet[Blob], going: Sequence[QuerySet[Any]] = ()) -> QuerySet[Blob]:
    """Return the blobs that no row refers to, if the rows in `going` are taken as gone."""
    for holder in _HOLDERS:
        model = holder.field.model
        holding = model._default_manager.filter(**{holder.field.name: OuterRef("pk")})
        for rows in going:
            if rows.model is model:
                holding = holding.exclude(pk__in=rows)
        blobs = blobs.exclude(Exists(holding))
    return blobs


@transaction.atomic
def delete_if_unused(digests: Iterable[str | None]) -> None:
    """Delete blobs at once, where waiting for clean-up would let them into a backup."""
    for chunk in parallel.chunks(sorted(filter(None, digests)), 500):
        blobs = Blob.objects.filter(pk__in=chunk)
        # An upload that stores the same text holds this lock until it has referred to it.
        list(blobs.select_for_update().values_list("pk"))
        unused(blobs).only("pk").delete()
