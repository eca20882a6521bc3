from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from traces.api import job_imports, records, site_tools, views

app_name = "api"
router = SimpleRouter()
router.register("sites", site_tools.Sites, "site")
router.register("revisions", views.Revisions, "revision")
router.register("traces", views.Traces, "trace")
router.register("reviews", views.Reviews, "review")
router.register("deployments", views.Deployments, "deployment")
router.register("shares", views.Shares, "share")
router.register("jobs", views.Jobs, "job")
router.register("job-imports", job_imports.JobImports, "jobimport")
router.register("replays", views.Replays, "replay")
router.register("access-checks", views.AccessChecks, "accesscheck")

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", TemplateView.as_view(template_name="api.html"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("records/", records.Records.as_view(), name="records"),
    *router.urls,
]
