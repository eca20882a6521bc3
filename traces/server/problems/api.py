"""Problems in the API, and as figures for Prometheus."""

from collections.abc import Iterator

from django.db.models import Count, Sum
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from traces.server.api.answers import RowResource
from traces.server.api.views import PLAIN_TEXT, Resource
from traces.server.models import Site, SiteProblem
from traces.server.problems.actions import problems
from traces.server.recorder.actions import recorded_configs, waiting


class SiteProblemResource(RowResource):
    class Meta:
        model = SiteProblem
        fields = ["id", "url", "site", "kind", "title", "state", "has_returned", "tool", "jobs", "users"]
        fields += ["trend", "first_at", "last_at"]


class Problems(Resource):
    queryset = SiteProblem.objects.filter(is_present=True).select_related("site")
    serializer_class = SiteProblemResource


class _Figures(Collector):
    """What is not known has no sample, so that it never reads as zero."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        open_ones = GaugeMetricFamily("vortexui_problems", "Open problems.", labels=["site", "kind"])
        jobs = GaugeMetricFamily("vortexui_problem_jobs", "Jobs of the open problems.", labels=["site", "kind"])
        waits = GaugeMetricFamily("vortexui_waiting_jobs", "Jobs that TPV or a limit holds back.", labels=["site"])
        heard = GaugeMetricFamily("vortexui_last_record_seconds", "When the last record came.", labels=["site"])
        behind = GaugeMetricFamily("vortexui_undeployed_commits", "Commits after the deployed one.", labels=["site"])
        for site in Site.objects.filter(problem_search__done_at__isnull=False).select_related("recorder"):
            counted = problems.present(site).values("kind").annotate(Count("id"), Sum("jobs"))
            by_kind = {row["kind"]: row for row in counted}
            for kind in SiteProblem.Kind.values:
                open_ones.add_metric([site.slug, kind], by_kind[kind]["id__count"] if kind in by_kind else 0)
                jobs.add_metric([site.slug, kind], by_kind[kind]["jobs__sum"] if kind in by_kind else 0)
            if site.is_connected and site.recorder.heard_at:
                heard.add_metric([site.slug], site.recorder.heard_at.timestamp())
                if not (now := waiting.at(site)).is_stale:
                    waits.add_metric([site.slug], now.total)
            if (commits := recorded_configs.commits_to_deploy(site)) is not None:
                behind.add_metric([site.slug], commits.count())
        yield from (open_ones, jobs, waits, heard, behind)


class Metrics(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> object:  # type: ignore[override]
        """Prometheus asks for formats that the API's renderers do not offer."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses=PLAIN_TEXT)
    def get(self, request: Request) -> HttpResponse:
        """Every site's problems, waiting jobs and recorder, for Prometheus."""
        return HttpResponse(generate_latest(_Figures()), CONTENT_TYPE_LATEST)
