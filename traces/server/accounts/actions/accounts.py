import hashlib
import secrets

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from traces.documents.base import bad_input
from traces.server import audit, sent_forms
from traces.server.models import ApiToken, RecorderToken
from traces.server.roles import EDITORS, Role


def any_exist() -> bool:
    return User.objects.exists()


def named(name: str) -> User | None:
    return User.objects.filter(username=name, is_active=True).first()


def is_switched_off(name: str) -> bool:
    return User.objects.filter(username=name, is_active=False).exists()


def first_admin() -> User | None:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()


@transaction.atomic
def create(name: str, password: str | None, role: int, *, by: str) -> User:
    user = User.objects.create_user(name, password=password)
    _give(user, role)
    audit.record(by, "added", f"the account {name} as {Role(role).label.lower()}")
    return user


@transaction.atomic
def change(user: User, role: int, *, active: bool, password: str = "", by: str) -> None:
    if not (active and role == Role.ADMIN):
        _check_not_last_admin(user)
    # On switching on too, for an account that an earlier version switched off.
    if password or active != user.is_active:
        end_access(user, by=by)
    user.is_active = active
    if password:
        user.set_password(password)
    _give(user, role)
    state = Role(role).label.lower() if active else "switched off"
    audit.record(by, "changed", f"the account {user.username}: {state}{', new password' if password else ''}")


@transaction.atomic
def remove(user: User, *, by: str) -> None:
    """What they made stays, since it holds their name and not their account."""
    _check_not_last_admin(user)
    _end_sessions(user)
    audit.record(by, "deleted", f"the account {user.username}")
    user.delete()


def end_access(user: User, *, by: str) -> None:
    _end_sessions(user)
    revoke_all_tokens(user, by=by)


def _check_not_last_admin(user: User) -> None:
    if list(User.objects.select_for_update().filter(is_superuser=True, is_active=True)) == [user]:
        raise bad_input("This is the last admin. Make another one first.")


def _end_sessions(user: User) -> None:
    for session in list(Session.objects.filter(expire_date__gt=timezone.now())):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _give(user: User, role: int) -> None:
    user.is_superuser = role == Role.ADMIN
    user.save()
    user.groups.set([Group.objects.get_or_create(name=EDITORS)[0]] if role == Role.EDITOR else [])


def digest(token: str) -> str:
    # A token is 256 random bits, so it needs no slow or salted hash.
    return hashlib.sha256(token.encode()).hexdigest()


def issue_token(user: User, name: str) -> str:
    token = f"vx_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=name, sha256=digest(token))
    audit.record(user.username, "added", f"the API token {name}")
    return token


def revoke_token(token: ApiToken, *, by: str = "") -> None:
    """The token is revoked by its owner, unless `by` names someone else."""
    owner = token.user.username
    token.delete()
    sent_forms.outdate_answers(owner)
    whose = "" if by in ("", owner) else f" of {owner}"
    audit.record(by or owner, "deleted", f"the API token {token.name}{whose}")


def revoke_all_tokens(user: User, *, by: str) -> None:
    for token in user.api_tokens.all():
        revoke_token(token, by=by)


def owner_of(token: str) -> User | None:
    found = ApiToken.objects.select_related("user").filter(sha256=digest(token), user__is_active=True).first()
    if not found:
        return None
    note_use(found)
    return found.user


def note_use(token: ApiToken | RecorderToken) -> None:
    """Note the use by the day, so that reading rarely writes."""
    today = timezone.localdate()
    if token.used_on != today:
        type(token).objects.filter(pk=token.pk).update(used_on=today)
