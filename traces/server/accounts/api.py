from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication, TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from traces.server import roles
from traces.server.accounts.actions import accounts
from traces.server.roles import Role


class HashedTokenAuthentication(TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[Any, None]:
        if user := accounts.owner_of(key):
            return user, None
        raise AuthenticationFailed("The token is unknown or has been revoked.")


class NoSessionScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """The session serves only the API page. A padlock would ask for its cookie, which no page can set."""

    target_class = SessionAuthentication
    name: list[str] = []
    priority = 1

    def get_security_requirement(self, auto_schema: Any) -> list[Any]:
        return []

    def get_security_definition(self, auto_schema: Any) -> list[Any]:
        return []


class HasRole(BasePermission):
    """Viewers read and editors write, except where a view's `roles` says otherwise for an action."""

    def has_permission(self, request: Request, view: Any) -> bool:
        usual = Role.VIEWER if request.method in ("GET", "HEAD", "OPTIONS") else Role.EDITOR
        needed = getattr(view, "roles", {}).get(getattr(view, "action", None), usual)
        self.message = f"This takes the {needed.label.lower()} role."
        return bool(roles.role_of(request.user) >= needed)
