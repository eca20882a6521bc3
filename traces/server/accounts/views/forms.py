"""The forms that create and change an account."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.models import User

from traces.server.roles import Role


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
