"""What each revision gives away. It is worked out once, and goes when the revision does."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.db import IntegrityError
from django.db.models import Count, Max, Q, QuerySet

from traces.documents.config import Config
from traces.documents.files import ConfigFile, Upload
from traces.documents.routing import Routing
from traces.redaction import discovery, spellings
from traces.redaction.private import Private
from traces.server.models import Blob, PrivateTexts, Revision, pack, unpack
from traces.server.models.stored import redacted_by
from traces.storage.upgrades import Outdated


def store(revision: Revision, private: Private) -> None:
    PrivateTexts.objects.update_or_create(revision=revision, defaults={"packed": pack(private)})


def of(revisions: Iterable[Revision] | QuerySet[Revision]) -> Private:
    wanted: Any = revisions if isinstance(revisions, QuerySet) else [revision.pk for revision in revisions]
    loaded = Revision.objects.filter(pk__in=wanted).exclude(number=None)
    holders: dict[bytes, list[int]] = {}  # most revisions give away the same
    for number, packed in loaded.values_list("pk", "private_texts__packed"):
        holders.setdefault(bytes(packed or b""), []).append(number)
    found = Private()
    for packed, numbers in holders.items():
        if private := _usable(packed):
            found.merge(private)
        else:
            for revision in Revision.objects.filter(pk__in=numbers):
                found.merge(_renewed(revision))
    return found


def telltale_secrets(site_id: int | None) -> frozenset[str]:
    """Return the secrets of a site's revisions, or of all, except those that any text could hold by accident."""
    state = _loaded(site_id).aggregate(Count("id"), Max("id"), Max("created_at"))
    return _telltale_secrets(site_id, *state.values())


def _loaded(site_id: int | None) -> QuerySet[Revision]:
    return Revision.objects.filter(Q(site=site_id) if site_id else Q()).exclude(number=None)


@lru_cache(maxsize=16)
def _telltale_secrets(site_id: int | None, *state: object) -> frozenset[str]:
    return frozenset(secret for secret in of(_loaded(site_id)).secrets if not spellings.is_common(secret))


def lasting(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    """Return the revisions that clean-up never takes, so that what is hidden for their sake stays hidden."""
    return revisions.filter(Q(draft=False) | Q(deployments__isnull=False)).exclude(number=None).distinct()


def _usable(packed: bytes) -> Private | None:
    try:
        return unpack(Private, packed) if packed else None
    except Outdated:
        return None


def _renewed(revision: Revision) -> Private:
    with redacted_by(lambda: None):
        private = _worked_out(revision)
    with suppress(IntegrityError):  # the revision was deleted meanwhile
        store(revision, private)
    return private


def _worked_out(revision: Revision) -> Private:
    rows = [(file, Blob.text(file.blob_id)) for file in revision.files.all()]
    uploads = [Upload(name=file.name, text=text) for file, text in rows if file.role == "upload"]
    files = [ConfigFile(name=file.name, text=text, upload=file.upload) for file, text in rows if file.role == "config"]
    config = Blob.document(Config, revision.config_id)
    routing = Blob.document(Routing, revision.routing_id) if revision.routing_id else None
    return discovery.private_in(config.with_others, files, routing, uploads, revision.options.get("variables", {}))
