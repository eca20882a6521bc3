from django import forms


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
