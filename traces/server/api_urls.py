from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from traces.server.configs.api import Revisions
from traces.server.deployments.api import Deployments
from traces.server.explain.api import AccessChecks, Tables
from traces.server.home.api import Sites
from traces.server.jobs.api import JobImports, Jobs, Replays
from traces.server.problems.api import Metrics, Problems
from traces.server.recorder.api import Records
from traces.server.sharing.api import Reviews, Shares, Sizings, Traces

app_name = "api"
router = SimpleRouter()
router.register("sites", Sites, "site")
router.register("revisions", Revisions, "revision")
router.register("traces", Traces, "trace")
router.register("reviews", Reviews, "review")
router.register("deployments", Deployments, "deployment")
router.register("shares", Shares, "share")
router.register("jobs", Jobs, "job")
router.register("job-imports", JobImports, "jobimport")
router.register("replays", Replays, "replay")
router.register("access-checks", AccessChecks, "accesscheck")
router.register("sizings", Sizings, "sizing")
router.register("tables", Tables, "table")
router.register("problems", Problems, "siteproblem")

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", TemplateView.as_view(template_name="api.html"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("records/", Records.as_view(), name="records"),
    path("metrics/", Metrics.as_view(), name="metrics"),
    *router.urls,
]
