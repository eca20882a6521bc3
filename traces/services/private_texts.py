"""What each revision gives away. It is worked out once, and goes when the revision does."""

from collections.abc import Iterable
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from traces.documents.config import Config
from traces.documents.files import ConfigFile, Upload
from traces.documents.private import Private
from traces.documents.routing import Routing
from traces.models import Blob, PrivateTexts, Revision, pack, unpack
from traces.workflows import hiding


def store(revision: Revision, private: Private) -> None:
    PrivateTexts.objects.update_or_create(revision=revision, defaults={"packed": pack(private)})


def of(revisions: Iterable[Revision] | QuerySet[Revision]) -> Private:
    wanted: Any = revisions if isinstance(revisions, QuerySet) else [revision.pk for revision in revisions]
    catch_up(Revision.objects.filter(pk__in=wanted))
    found = Private()
    for packed in {bytes(row.packed) for row in PrivateTexts.objects.filter(revision__in=wanted)}:
        found.merge(unpack(Private, packed))
    return found


def lasting(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    """Those that clean-up never takes, so that what is hidden for their sake stays hidden."""
    return revisions.filter(Q(draft=False) | Q(deployments__isnull=False)).exclude(number=None).distinct()


def catch_up(revisions: QuerySet[Revision]) -> None:
    """For revisions that the first release stored."""
    for revision in revisions.filter(private_texts=None).exclude(number=None):
        try:
            with transaction.atomic():
                PrivateTexts.objects.create(revision=revision, packed=pack(_worked_out(revision)))
        except IntegrityError:
            continue  # another request was faster


def _worked_out(revision: Revision) -> Private:
    rows = [(file, Blob.text(file.blob_id)) for file in revision.files.all()]
    uploads = [Upload(name=file.name, text=text) for file, text in rows if file.role == "upload"]
    files = [ConfigFile(name=file.name, text=text, upload=file.upload) for file, text in rows if file.role == "config"]
    config = Config.model_validate_json(Blob.text(revision.config_id))
    routing = Routing.model_validate_json(Blob.text(revision.routing_id)) if revision.routing_id else None
    return hiding.private_in(config.with_others, files, routing, uploads, revision.options.get("variables", {}))
