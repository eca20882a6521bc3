"""Encrypts what the database must keep and a copy of it must not give away."""

import base64
import hmac

from cryptography.fernet import Fernet
from django.conf import settings


def cipher(purpose: bytes, key: bytes | None = None) -> Fernet:
    """Derive a cipher for one purpose, by default from the secret key. A plain hash of the key does not open it."""
    return Fernet(base64.urlsafe_b64encode(hmac.digest(key or settings.SECRET_KEY.encode(), purpose, "sha256")))
