"""Remembers the answers to forms. A form is known by a `key`, which is worked out from it and never stored."""

import hashlib
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from traces.server.ciphers import cipher
from traces.server.models import SentForm

# For this long, and until its sender changes something else, an equal form is taken for a slip of the hand.
REPEAT = timedelta(minutes=1)
# A form that is unanswered after this long has lost its web server.
ABANDONED = timedelta(minutes=5)


def claim(key: bytes, user: User) -> tuple[SentForm, bool]:
    """Return the form's row, and whether it is for the caller to act on the form."""
    forget_old()
    return SentForm.objects.get_or_create(fingerprint=hashlib.sha256(key).hexdigest(), defaults={"user": user})


def forget_old() -> None:
    now = timezone.now()
    outlived_session = Q(sent_at__lt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE))
    SentForm.objects.filter(outlived_session | Q(answered_at=None, sent_at__lt=now - ABANDONED)).delete()
    _retire(Q(answered_at__lt=now - REPEAT))


def outdate_answers(username: str) -> None:
    """What this person's last form made may have been taken back, by anyone, so its answer is not given again."""
    _retire(Q(user__username=username, answered_at__isnull=False))


def forget(form: SentForm) -> None:
    SentForm.objects.filter(pk=form.pk).delete()


def remember(form: SentForm, key: bytes, answer: bytes, *, reloadable: bool) -> None:
    # Pin, Unpin, Back, Pin: the last is meant, though it equals the first.
    _retire(Q(user=form.user_id, answered_at__lt=form.sent_at))
    SentForm.objects.filter(pk=form.pk).update(
        answered_at=timezone.now(), sealed_answer=cipher(b"answer", key).encrypt(answer), reloadable=reloadable
    )


def answer_to(form: SentForm, key: bytes) -> bytes:
    return cipher(b"answer", key).decrypt(bytes(form.sealed_answer))


def _retire(which: Q) -> None:
    """Only a reload can send such a form again by accident."""
    SentForm.objects.filter(which, reloadable=False).delete()
    SentForm.objects.filter(which).exclude(sealed_answer=b"").update(sealed_answer=b"")
