from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import password_validation, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache

from traces.server.accounts.actions import accounts
from traces.server.models import Event
from traces.server.roles import Role, role_of
from traces.server.web.fields import errors_on
from traces.server.web.pages import button, id_in, page_of, requires, show, typed, username


class AccountForm(forms.Form):
    role = forms.TypedChoiceField(coerce=int, choices=Role.choices)
    active = forms.BooleanField(label="Can sign in", required=False)
    password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        validators=[password_validation.validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class NewAccountForm(AccountForm):
    username = forms.CharField(label="Name", max_length=150, validators=[User.username_validator])
    field_order = ["username", "password", "role"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["active"]
        self.fields["password"].required = True
        self.fields["password"].label = "Password"

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("An account has this name already.")
        return name


def _revoke(request: HttpRequest, owner: User) -> None:
    """A token that is gone already, as on an old page, is no fault."""
    if token := owner.api_tokens.filter(pk=id_in(request.POST, "revoke") or 0).first():
        accounts.revoke_token(token, by=username(request))


@never_cache
def own_account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    action = request.POST.get("action")
    token = None
    form = PasswordChangeForm(user, request.POST if action == "password" else None)
    form.fields["old_password"].widget.attrs.pop("autofocus")
    form.fields["new_password1"].help_text = "At least 10 characters."
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        accounts.revoke_all_tokens(user, by=user.username)
        messages.success(request, "Your password is changed. Your other sessions and your tokens no longer work.")
        return redirect("account")
    if action == "token":
        token = accounts.issue_token(user, typed(request, "name", 100).strip() or "unnamed")
    elif "revoke" in request.POST:
        _revoke(request, user)
        return redirect("account")
    return show(
        request,
        "accounts/own.html",
        form=form,
        token=token,
        tokens=user.api_tokens.order_by("-id"),
        role=Role(role_of(user)).label,
    )


@requires(Role.ADMIN)
def people(request: HttpRequest) -> HttpResponse:
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        accounts.create(*(form.cleaned_data[name] for name in ("username", "password", "role")), by=username(request))
        return redirect("people")
    rows = [(user, Role(role_of(user)).label) for user in User.objects.prefetch_related("groups").order_by("username")]
    return show(request, "accounts/people.html", form=form, rows=rows)


@requires(Role.ADMIN)
def person(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    if "revoke" in request.POST:
        _revoke(request, user)
        return redirect("person", pk)
    form = AccountForm(request.POST or None, initial={"role": role_of(user), "active": user.is_active})
    if form.is_valid():
        with errors_on(form):
            accounts.change(user, by=username(request), **form.cleaned_data)
            if user == request.user and user.is_active:
                update_session_auth_hash(request, user)
            return redirect("people")
    return show(
        request,
        "accounts/person.html",
        form=form,
        person=user,
        tokens=user.api_tokens.order_by("-id"),
        signs_in_by_proxy=bool(settings.AUTH_HEADER),
    )


@button(Role.ADMIN)
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    accounts.remove(user, by=username(request))
    messages.success(request, f"{user.username} is removed.")
    return redirect("people")


@requires(Role.ADMIN)
def activity(request: HttpRequest) -> HttpResponse:
    return show(request, "accounts/activity.html", page=page_of(request, Event.objects.all()))
