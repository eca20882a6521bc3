"""The filters of the job list."""

from datetime import date
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet

from traces.server.days import end_of, start_of
from traces.server.jobs.actions import happenings, job_names
from traces.server.jobs.actions.happenings import HAPPENINGS
from traces.server.models import Site, StoredJob
from traces.server.web.fields import DateInput
from traces.server.web.filters import anywhere, job_id_in, search_filter


class JobFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        label="Search", method="search", widget=search_filter("Job id, tool, user, role or destination")
    )
    since = filters.DateFilter(method="from_day", label="From", widget=DateInput)
    until = filters.DateFilter(method="to_day", label="To", widget=DateInput)
    happened = filters.ChoiceFilter(
        label="What happened", choices=list(HAPPENINGS.items()), empty_label="anything", method="with_happening"
    )
    # Home's links set these.
    ran_on = filters.CharFilter("destination", widget=forms.HiddenInput)
    cause = filters.CharFilter(method="with_cause", widget=forms.HiddenInput)
    of_tool = filters.CharFilter(method="with_tool", widget=forms.HiddenInput)
    after = filters.IsoDateTimeFilter("time", "gte", widget=forms.HiddenInput)
    before = filters.IsoDateTimeFilter("time", "lt", widget=forms.HiddenInput)

    def __init__(self, *args: Any, site: Site | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.site = site

    def from_day(self, jobs: QuerySet[StoredJob], name: str, day: date) -> QuerySet[StoredJob]:
        return jobs.filter(time__gte=start_of(day))

    def to_day(self, jobs: QuerySet[StoredJob], name: str, day: date) -> QuerySet[StoredJob]:
        return jobs.filter(time__lt=end_of(day))

    @property
    def hidden(self) -> dict[str, Any]:
        """Return the hidden fields that are set."""
        self.is_valid()
        chosen = getattr(self.form, "cleaned_data", {})
        return {name: chosen[name] for name in ("ran_on", "cause", "of_tool", "after", "before") if chosen.get(name)}

    def with_happening(self, jobs: QuerySet[StoredJob], name: str, happening: str) -> QuerySet[StoredJob]:
        return jobs.filter(happenings.condition(happening, self.site))

    def with_cause(self, jobs: QuerySet[StoredJob], name: str, key: str) -> QuerySet[StoredJob]:
        return jobs.filter(happenings.of_cause("" if key == "unknown" else key))

    def with_tool(self, jobs: QuerySet[StoredJob], name: str, family: str) -> QuerySet[StoredJob]:
        return jobs.filter(happenings.of_tool(family))

    def search(self, jobs: QuerySet[StoredJob], name: str, text: str) -> QuerySet[StoredJob]:
        by_id = jobs.filter(galaxy_id=job_id_in(text))
        if by_id.exists():
            return by_id
        return jobs.filter(
            *(job_names.having(self.site, word) if self.site else anywhere(word) for word in text.split())
        )
