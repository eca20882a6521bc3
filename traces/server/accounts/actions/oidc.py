"""The account and role of someone whom the OpenID Connect provider has vouched for."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from traces.documents.base import bad_input
from traces.server.accounts.actions import accounts
from traces.server.models import OidcIdentity
from traces.server.roles import Role, role_of

BY = "the sign-in provider"


def role_in(claims: Mapping[str, Any]) -> Role | None:
    """A dot in the claim's name goes one level down, as in Keycloak's `realm_access.roles`."""
    given: Any = claims
    for part in [name] if (name := settings.OIDC_ROLE_CLAIM) in claims else name.split("."):
        given = given.get(part) if isinstance(given, Mapping) else None
    values = given if isinstance(given, list) else [given]
    roles = (role for role in Role if any(value in values for value in settings.OIDC_ROLES[role.name]))
    return max(roles, default=None)


def account_for(claims: Mapping[str, Any]) -> User:
    """People are known by their subject. A name opens no account, since many providers let anyone choose theirs."""
    subject = accounts.digest(f"{settings.OIDC_ISSUER} {claims['sub']}")
    user = User.objects.filter(oidc_identity__subject=subject).first()
    if not (role := role_in(claims)):
        if user:
            accounts.end_access(user, by=BY)
        raise bad_input(f"The provider's claim `{settings.OIDC_ROLE_CLAIM}` gives you no role here. Ask an admin.")
    if not user:
        name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
        return _create(name.replace("\0", "")[:150], subject, role)
    if not user.is_active:
        raise bad_input("Your account is switched off.")
    if role != role_of(User.objects.get(pk=user.pk)):
        accounts.change(user, role, active=True, by=BY)
    return user


@transaction.atomic
def _create(name: str, subject: str, role: Role) -> User:
    if User.objects.filter(username__iexact=User.normalize_username(name)).exists():
        raise bad_input("Another account has your name. An admin has to remove it first.")
    user = accounts.create(name, None, role, by=BY)
    OidcIdentity.objects.create(user=user, subject=subject)
    return user
