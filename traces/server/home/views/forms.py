"""The forms of a site's settings."""

from typing import Any

from django import forms

from traces.server.models import Site
from traces.server.web.fields import ListField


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


class AccountsForm(forms.Form):
    test_accounts = ListField(label="Addresses or user names", required=False, help_text="With commas.")
