"""Searches every column of every row that a site has. A new table or column is searched without being listed."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.apps import apps
from django.db import models
from django.db.models import Q, QuerySet

from traces.redaction import walk
from traces.server.configs.actions import blobs
from traces.server.models import Blob, Event, Run, Site, TpvWheel, compression
from traces.server.models.results import run_owners
from traces.server.models.sites import path_to_site, rows_of

_TEXT_COLUMNS = (models.CharField, models.TextField, models.JSONField, models.BinaryField)
# These name the people who work on the config, and not Galaxy's users.
_AUTHORS = ("author", "by", "who")


class Hit(NamedTuple):
    model: Any
    pk: Any
    column: str


def search(site: Site, may_hold: Callable[[str], bool], holds: Callable[[str], bool]) -> Iterator[Hit]:
    """Yield each cell with a text for which `holds` is true. `may_hold` is a quick test of the cell as it is stored."""
    for rows in _tables(site):
        fields = rows.model._meta.concrete_fields
        columns = [field.name for field in fields if isinstance(field, _TEXT_COLUMNS) and field.name not in _AUTHORS]
        for pk, *cells in rows.order_by().values_list("pk", *columns).iterator():
            for column, cell in zip(columns, cells, strict=True):
                if cell and may_hold(text := _as_text(cell)) and any(map(holds, _texts_in(text))):
                    yield Hit(rows.model, pk, column)


def _tables(site: Site) -> Iterator[QuerySet[Any]]:
    for model in apps.get_app_config("traces").get_models():
        if model is not TpvWheel and path_to_site(model):
            yield rows_of(site, model)
    digests = sorted(blobs.of_site(site))
    yield from (Blob.objects.filter(pk__in=digests[start : start + 500]) for start in range(0, len(digests), 500))
    yield Event.objects.filter(site=site.name)
    for owner in run_owners():
        owned = rows_of(site, owner).values("run")
        yield Run.objects.filter(Q(pk__in=owned) | Q(parent__in=owned))


def _as_text(cell: Any) -> str:
    if isinstance(cell, bytes | memoryview):
        with suppress(zlib.error):
            cell = compression.decompress(cell)
        return bytes(cell).decode(errors="replace")
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def _texts_in(text: str) -> list[str]:
    with suppress(ValueError):
        return [node for node, _ in walk.nodes(json.loads(text)) if isinstance(node, str)]
    return [text]
