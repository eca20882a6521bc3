from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from traces.models import Site
from traces.services.accounts import Role
from traces.web.fields import DateInput, RevisionChoice, SizeField


class UploadForm(forms.Form):
    site = forms.CharField(
        max_length=60, help_text="A new name makes a new site.", widget=forms.TextInput({"list": "site-names"})
    )
    message = forms.CharField(max_length=500, required=False, help_text="What changed, as in a commit.")
    tpv = forms.CharField(
        label="TPV version",
        max_length=40,
        required=False,
        help_text="Only if the files pin none.",
        widget=forms.TextInput({"list": "tpv-versions", "autocomplete": "off"}),
    )


class ReviewForm(forms.Form):
    since = forms.DateField(label="Recorded jobs from", required=False, widget=DateInput)
    until = forms.DateField(label="Up to and including", required=False, widget=DateInput)
    probes = forms.BooleanField(
        label="Also try probes: made-up jobs around what the change touches", required=False, initial=True
    )

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= {"before": RevisionChoice(site), "after": RevisionChoice(site)}


class AccessForm(forms.Form):
    tool = forms.CharField(
        label="Tool id",
        required=False,
        max_length=500,
        help_text="Empty tries every tool that the config names, which takes longer.",
        widget=forms.TextInput({"list": "tool-ids", "autocomplete": "off"}),
    )
    size = SizeField(label="Input size in GB", initial=1, min_value=0, max_value=10**9)

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["revision"] = RevisionChoice(site)


class PasteForm(forms.Form):
    text = forms.CharField(
        label="TPV's output, or a Galaxy log",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 16, "spellcheck": "false"}),
    )
    file = forms.FileField(label="A file, instead or as well", required=False)


class ShareForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Expires",
        coerce=int,
        initial=30,
        choices=[(1, "after a day"), (7, "after a week"), (30, "after 30 days"), (0, "never")],
    )
    hide = forms.CharField(
        label="Hide more",
        required=False,
        max_length=5000,
        help_text="One text a line, such as a host name.",
        widget=forms.Textarea({"rows": 2}),
    )

    @property
    def hidden(self) -> list[str]:
        return [line.strip() for line in self.data.get("hide", "")[:5000].splitlines() if line.strip()]

    @property
    def ticked(self) -> list[str]:
        """Return the settings whose values are to be shown. Their boxes come from the document, and are no field."""
        names = self.data.getlist("show") if isinstance(self.data, MultiValueDict) else []
        return [name for name in names if "\0" not in name]

    @property
    def expires_at(self) -> datetime | None:
        return timezone.now() + timedelta(days=self.cleaned_data["days"]) if self.cleaned_data["days"] else None


class RetentionForm(forms.Form):
    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for kind in ("jobs", "traces", "reviews", "drafts"):
            name = f"keep_{kind}_days"
            widget = forms.NumberInput({"placeholder": "for ever"})
            self.fields[name] = forms.IntegerField(
                label=f"Days to keep {kind}",
                required=False,
                min_value=1,
                max_value=36500,
                initial=getattr(site, name),
                widget=widget,
            )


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
