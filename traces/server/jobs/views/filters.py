"""The filters of the job list."""

from collections.abc import Callable
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Q, QuerySet

from traces.server.days import end_of, start_of
from traces.server.jobs.actions import happenings, job_names
from traces.server.jobs.actions.happenings import HAPPENINGS
from traces.server.models import Site, StoredJob
from traces.server.web.fields import DateInput
from traces.server.web.filters import job_id_in, search_filter


class JobFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        label="Search", method="search", widget=search_filter("Job id, tool, user, role or destination")
    )
    since = filters.DateFilter(method="where", label="From", widget=DateInput)
    until = filters.DateFilter(method="where", label="To", widget=DateInput)
    happened = filters.ChoiceFilter(
        label="What happened", choices=list(HAPPENINGS.items()), empty_label="anything", method="where"
    )
    # The links of other pages set these.
    ran_on = filters.CharFilter("destination", widget=forms.HiddenInput)
    cause = filters.CharFilter(method="where", widget=forms.HiddenInput)
    of_tool = filters.CharFilter(method="where", widget=forms.HiddenInput)
    after = filters.IsoDateTimeFilter("time", "gte", widget=forms.HiddenInput)
    before = filters.IsoDateTimeFilter("time", "lt", widget=forms.HiddenInput)

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.site = site

    @property
    def hidden(self) -> dict[str, Any]:
        """Return the hidden fields that are set."""
        self.is_valid()
        chosen = getattr(self.form, "cleaned_data", {})
        return {name: chosen[name] for name in ("ran_on", "cause", "of_tool", "after", "before") if chosen.get(name)}

    def where(self, jobs: QuerySet[StoredJob], name: str, value: Any) -> QuerySet[StoredJob]:
        conditions: dict[str, Callable[[Any], Q]] = {
            "since": lambda day: Q(time__gte=start_of(day)),
            "until": lambda day: Q(time__lt=end_of(day)),
            "happened": lambda happening: happenings.condition(happening, self.site),
            "cause": lambda key: happenings.of_cause("" if key == "unknown" else key),
            "of_tool": lambda family: happenings.of_tool(self.site, family),
        }
        return jobs.filter(conditions[name](value))

    def search(self, jobs: QuerySet[StoredJob], name: str, text: str) -> QuerySet[StoredJob]:
        by_id = jobs.filter(galaxy_id=job_id_in(text))
        if by_id.exists():
            return by_id
        return jobs.filter(*(job_names.having(self.site, word) for word in text.split()))
