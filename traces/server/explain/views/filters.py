"""The filters of the trace list."""

import django_filters as filters
from django.db.models import QuerySet

from traces.documents.decision import OUTCOMES
from traces.server.models import StoredTrace
from traces.server.web.filters import anywhere, search_filter


class TraceFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(label="Search", method="search", widget=search_filter("Tool, user or destination"))
    outcome = filters.ChoiceFilter(choices=[(outcome, outcome) for outcome in OUTCOMES], empty_label="any")
    revision = filters.NumberFilter("revision__number", label="Revision", max_value=10**9)

    def search(self, traces: QuerySet[StoredTrace], name: str, text: str) -> QuerySet[StoredTrace]:
        return traces.filter(*map(anywhere, text.split()))
