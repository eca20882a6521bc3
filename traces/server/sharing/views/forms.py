"""The form that makes a share link."""

from datetime import datetime, timedelta

from django import forms
from django.utils import timezone
from django.utils.datastructures import MultiValueDict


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
