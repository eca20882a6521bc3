import hashlib
import zlib
from typing import TypeVar

from django.db import models
from django.utils import timezone
from pydantic import BaseModel

from traces.documents.records import Record
from traces.server.models import compression
from traces.storage import stored

D = TypeVar("D", bound=BaseModel)


def pack(document: BaseModel) -> bytes:
    compress = compression.compress_record if isinstance(document, Record) else zlib.compress
    return compress(stored.write(document).encode())


def unpack(shape: type[D], packed: bytes | memoryview) -> D:
    return stored.read(shape, compression.decompress(packed))


class Blob(models.Model):
    """A text, compressed and stored once under its SHA-256."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    packed = models.BinaryField()
    # Clean-up keeps a blob that was just stored again, since its new owner may not be committed yet.
    stored_at = models.DateTimeField(default=timezone.now)

    @classmethod
    def store(cls, text: str) -> str:
        data = text.encode()
        digest = hashlib.sha256(data).hexdigest()
        if not cls.objects.filter(pk=digest).update(stored_at=timezone.now()):
            Blob.objects.bulk_create([Blob(sha256=digest, packed=zlib.compress(data))], ignore_conflicts=True)
        return digest

    @classmethod
    def text(cls, digest: str | None) -> str:
        return zlib.decompress(cls.objects.get(pk=digest or "").packed).decode()

    @classmethod
    def store_document(cls, document: BaseModel) -> str:
        return cls.store(stored.write(document))

    @classmethod
    def document(cls, shape: type[D], digest: str | None) -> D:
        return unpack(shape, cls.objects.get(pk=digest or "").packed)
