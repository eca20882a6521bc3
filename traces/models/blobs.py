import hashlib
import zlib
from typing import TypeVar

from django.db import models
from django.utils import timezone
from pydantic import BaseModel

D = TypeVar("D", bound=BaseModel)


def pack(document: BaseModel) -> bytes:
    return zlib.compress(document.model_dump_json().encode())


def unpack(shape: type[D], packed: bytes | memoryview) -> D:
    return shape.model_validate_json(zlib.decompress(packed))


class Blob(models.Model):
    """A text, compressed and stored once under its SHA-256."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    packed = models.BinaryField()
    # Clean-up spares a blob that was just stored again, since its new owner may not be committed yet.
    stored_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.sha256[:12]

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
