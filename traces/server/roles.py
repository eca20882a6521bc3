"""What a signed-in person may do."""

from typing import Any

from django.contrib.auth.models import User
from django.db import models


class Role(models.IntegerChoices):
    """Each can do what those before it can. Editors are a Django group, and admins are superusers."""

    VIEWER = 1
    EDITOR = 2
    ADMIN = 3


EDITORS = "editors"


def role_of(user: Any) -> int:
    if not user.is_authenticated:
        return 0
    if not hasattr(user, "_role"):
        user._role = _stored_role(user)
    return int(user._role)


def _stored_role(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMIN
    is_editor = any(group.name == EDITORS for group in user.groups.all())
    return Role.EDITOR if is_editor else Role.VIEWER
