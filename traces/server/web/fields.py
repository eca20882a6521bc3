"""Form fields that take values as admins type them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.text import capfirst

from traces.documents.base import InputError
from traces.documents.sizes import gigabytes
from traces.server.models import Revision, Site


class RevisionChoice(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, empty_label: str | None = None, **options: Any) -> None:
        super().__init__(queryset=None, empty_label=empty_label, **options)

    def label_from_instance(self, revision: Revision) -> str:
        name = f"{revision}{' (deployed)' if revision.is_deployed else ''}"
        return f"{name}: {revision.message:.50}" if revision.message else name


class SiteForm(forms.Form):
    """Its `RevisionChoice` fields offer the revisions of one site."""

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field, RevisionChoice):
                field.queryset = site.loaded_revisions


class SizeField(forms.FloatField):
    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        text = "" if value is None else str(value).strip()
        try:
            return super().to_python(gigabytes(text)) if text else None
        except ValueError as error:
            raise forms.ValidationError(f"{capfirst(str(error))}.") from error


class ListField(forms.CharField):
    """Its `max_length` counts items."""

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {}

    def to_python(self, value: Any) -> Any:
        return [part.strip() for part in re.split("[,\n]", super().to_python(value) or "") if part.strip()]

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class JsonField(forms.JSONField):
    def __init__(self, example: str, **options: Any) -> None:
        widget = forms.Textarea(attrs={"rows": 2, "placeholder": example, "spellcheck": "false"})
        super().__init__(required=False, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(value) if value else ""


class DateInput(forms.DateInput):
    input_type = "date"


@contextmanager
def errors_on(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """If an action refuses what the form gave it, the form shows why."""
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))
