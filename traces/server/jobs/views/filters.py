"""The filters of the job list."""

import re
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet

from traces.server.days import end_of, start_of
from traces.server.jobs.actions import happenings, job_names, newest
from traces.server.jobs.actions.happenings import HAPPENINGS
from traces.server.models import Site, StoredJob
from traces.server.web.fields import DateInput


def job_id_in(text: str) -> str:
    """Find an id such as `#102` or `job 102`."""
    return re.sub(r"^(job\s+)?#?", "", text.strip(), flags=re.IGNORECASE)


class JobFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        label="Search",
        method="search",
        widget=forms.SearchInput({"placeholder": "Job id, tool, user, role or destination"}),
    )
    since = filters.DateFilter(method="where", label="From", widget=DateInput)
    until = filters.DateFilter(method="where", label="To", widget=DateInput)
    happened = filters.ChoiceFilter(
        label="What happened", choices=list(HAPPENINGS.items()), empty_label="anything", method="where"
    )
    # The links of other pages set these.
    ran_on = filters.CharFilter(method="where", widget=forms.HiddenInput)
    cause = filters.CharFilter(method="where", widget=forms.HiddenInput)
    of_tool = filters.CharFilter(method="where", widget=forms.HiddenInput)
    after = filters.IsoDateTimeFilter("time", "gte", widget=forms.HiddenInput)
    before = filters.IsoDateTimeFilter("time", "lt", widget=forms.HiddenInput)

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.site = site
        self._lookups: list[list[newest.Lookup]] = []

    @property
    def hidden(self) -> dict[str, Any]:
        """Return the hidden fields that are set."""
        self.is_valid()
        chosen = getattr(self.form, "cleaned_data", {})
        return {name: chosen[name] for name in ("ran_on", "cause", "of_tool", "after", "before") if chosen.get(name)}

    @property
    def in_period(self) -> QuerySet[StoredJob]:
        """Return the site's jobs that pass the filters on time alone."""
        times = {name: self.data.get(name) for name in ("since", "until", "after", "before")}
        jobs: QuerySet[StoredJob] = JobFilter(times, self.site.jobs.all(), site=self.site).qs
        return jobs

    @property
    def lookups(self) -> list[newest.Lookup]:
        """Choose the lookups of one filter, once `qs` is read. A name beats a state, which has far more jobs."""
        usable = (lookups for lookups in self._lookups if 0 < len(lookups) <= newest.MOST_LOOKUPS)
        return min(usable, key=lambda lookups: (lookups[0][0] == "state", len(lookups)), default=[])

    def where(self, jobs: QuerySet[StoredJob], name: str, value: Any) -> QuerySet[StoredJob]:
        match name:
            case "since":
                return jobs.filter(time__gte=start_of(value))
            case "until":
                return jobs.filter(time__lt=end_of(value))
            case "ran_on":
                self._lookups.append([("destination", value)])
                return jobs.filter(destination=value)
            case "cause":
                return jobs.filter(happenings.of_cause("" if value == "unknown" else value))
            case "of_tool":
                self._lookups.append(job_names.of_tool(self.site, value))
                return jobs.filter(newest.any_of(self._lookups[-1]))
        self._lookups.append([("state", state) for state in happenings.STATES.get(value, [])])
        return jobs.filter(happenings.condition(value, self.site))

    def search(self, jobs: QuerySet[StoredJob], name: str, text: str) -> QuerySet[StoredJob]:
        by_id = jobs.filter(galaxy_id=job_id_in(text))
        if by_id.exists():
            return by_id
        for word in text.split():
            condition, lookups = job_names.having(self.site, word)
            self._lookups.append(lookups)
            jobs = jobs.filter(condition)
        return jobs
