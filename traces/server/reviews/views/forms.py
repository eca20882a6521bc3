"""The form that asks for a review."""

from typing import Any

from django import forms

from traces.server.models import Site
from traces.server.web.fields import DateInput, RevisionChoice


class ReviewForm(forms.Form):
    since = forms.DateField(label="Recorded jobs from", required=False, widget=DateInput)
    until = forms.DateField(label="Up to and including", required=False, widget=DateInput)
    probes = forms.BooleanField(
        label="Also compare the routing tables, which hold every job that could come", required=False, initial=True
    )

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= {"before": RevisionChoice(site), "after": RevisionChoice(site)}
