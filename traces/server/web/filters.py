"""List filters. They live in the URL."""

import re

from django import forms
from django.db.models import Q


def search_filter(hint: str) -> forms.SearchInput:
    return forms.SearchInput({"placeholder": hint})


def anywhere(text: str) -> Q:
    fields = ("tool_id", "email", "username", "destination")
    return Q(*(Q(**{f"{field}__icontains": text}) for field in fields), _connector=Q.OR)


def job_id_in(text: str) -> str:
    """Find an id such as `#102` or `job 102`."""
    return re.sub(r"^(job\s+)?#?", "", text.strip(), flags=re.IGNORECASE)
