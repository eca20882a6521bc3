"""The forms for an access check and for a pasted trace."""

from typing import Any

from django import forms

from traces.server.models import Site
from traces.server.web.fields import RevisionChoice, SizeField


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
